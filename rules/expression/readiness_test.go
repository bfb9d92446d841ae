package expression

import (
	"fmt"
	"strings"
	"testing"
)

// conditionList turns "Ready=True Synced=False" into the conditions of a status.
func conditionList(pairs string) string {
	var items []string
	for pair := range strings.FieldsSeq(pairs) {
		name, status, _ := strings.Cut(pair, "=")
		items = append(items, fmt.Sprintf("{type: %s, status: %q}", name, status))
	}
	return "conditions: [" + strings.Join(items, ", ") + "]"
}

func TestReadinessOfCommonKinds(t *testing.T) {
	const (
		ready, failed, neither = "[true,false]", "[false,true]", "[false,false]"

		site    = "example.com/v1 Site"
		rollout = "argoproj.io/v1alpha1 Rollout"
		app     = "argoproj.io/v1alpha1 Application"
		gateway = "gateway.networking.k8s.io/v1 Gateway"
		route   = "gateway.networking.k8s.io/v1 HTTPRoute"
		address = "loadBalancer: {ingress: [{hostname: lb.example}]}"
	)
	waiting := func(list, reason string) string {
		return "phase: Pending, " + list + ": [{name: a, state: {waiting: {reason: " + reason + "}}}]"
	}
	parent := func(pairs string) string { return "{controllerName: a.example/b, " + conditionList(pairs) + "}" }
	for _, c := range []struct{ kind, spec, status, want string }{
		{"v1 Pod", "", waiting("initContainerStatuses", "CrashLoopBackOff"), failed},
		{"v1 Pod", "", waiting("containerStatuses", "ImagePullBackOff"), failed},
		{"v1 Pod", "", waiting("containerStatuses", "CreateContainerConfigError"), failed},
		{"v1 Pod", "", waiting("containerStatuses", "PodInitializing"), neither},
		{"v1 Pod", "", waiting("containerStatuses", "ErrImagePull"), neither},
		{"v1 Service", "type: LoadBalancer, clusterIP: 10.0.0.1", "loadBalancer: {}", neither},
		{"v1 Service", "type: LoadBalancer, clusterIP: 10.0.0.1", address, ready},
		{"v1 Service", "type: ClusterIP", "loadBalancer: {}", ready},
		{"networking.k8s.io/v1 Ingress", "", "loadBalancer: {}", neither},
		{"networking.k8s.io/v1 Ingress", "", address, ready},
		{"apps/v1 StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", "readyReplicas: 1", neither},
		{"apps/v1 StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", "readyReplicas: 2", ready},
		{"v1 ReplicationController", "replicas: 2", "replicas: 2", neither},
		{"v1 PersistentVolumeClaim", "", "phase: Lost", failed},
		{"v1 PersistentVolume", "", "phase: Failed", failed},
		{"v1 PersistentVolume", "", "phase: Available", ready},
		{"v1 Namespace", "", "phase: Active", ready},
		{"v1 Node", "", conditionList("MemoryPressure=False Ready=True"), ready},
		{"autoscaling/v2 HorizontalPodAutoscaler", "", conditionList("AbleToScale=False"), neither},
		{"autoscaling/v2 HorizontalPodAutoscaler", "", conditionList("AbleToScale=True ScalingActive=False"), neither},
		{"autoscaling/v2 HorizontalPodAutoscaler", "", conditionList("AbleToScale=True ScalingActive=True"), ready},
		{"apiregistration.k8s.io/v1 APIService", "", conditionList("Available=False"), neither},
		{"flowcontrol.apiserver.k8s.io/v1 PriorityLevelConfiguration", "", "", ready},
		{"certificates.k8s.io/v1 CertificateSigningRequest", "", conditionList("Approved=True"), neither},
		{"certificates.k8s.io/v1 CertificateSigningRequest", "", conditionList("Denied=True"), failed},
		{"certificates.k8s.io/v1 CertificateSigningRequest", "", "certificate: AA==", ready},
		{"snapshot.storage.k8s.io/v1 VolumeSnapshot", "", "readyToUse: false", neither},
		{"snapshot.storage.k8s.io/v1 VolumeSnapshot", "", "readyToUse: true", ready},
		{"snapshot.storage.k8s.io/v1 VolumeSnapshot", "", "error: {message: full}", failed},

		{rollout, "", "observedGeneration: '2', phase: Healthy", ready},
		{rollout, "", "observedGeneration: 5d8f7c, phase: Healthy", ready},
		{rollout, "", "observedGeneration: '1', phase: Healthy", neither},
		{rollout, "", "observedGeneration: '2', phase: Paused, " + conditionList("Available=True"), neither},
		{rollout, "", "observedGeneration: '2', phase: Degraded", failed},
		{rollout, "", "observedGeneration: '2', " + conditionList("Available=True Healthy=True"), ready},
		{rollout, "", "", neither},
		{app, "", "", neither},
		{app, "", "health: {status: Healthy}, sync: {status: Synced}", ready},
		{app, "", "health: {status: Healthy}, sync: {status: OutOfSync}", neither},
		{app, "", "health: {status: Degraded}, sync: {status: Synced}", failed},
		{"argoproj.io/v1alpha1 Workflow", "", "phase: Running", neither},
		{"argoproj.io/v1alpha1 Workflow", "", "phase: Succeeded", ready},

		{gateway, "", conditionList("Accepted=True Programmed=False"), neither},
		{gateway, "", conditionList("Accepted=True"), neither},
		{gateway, "", conditionList("Accepted=True Programmed=True"), ready},
		{gateway, "", "conditions: [{type: Programmed, status: 'True', observedGeneration: 1}]", neither},
		{route, "", "parents: []", neither},
		{route, "", "parents: [" + parent("Accepted=True ResolvedRefs=True") + "]", ready},
		{
			route, "", "parents: [" + parent("Accepted=True") + ", " + parent("Accepted=True ResolvedRefs=False") + "]",
			neither,
		},
		{"gateway.envoyproxy.io/v1alpha1 SecurityPolicy", "", "ancestors: [" + parent("Accepted=False") + "]", neither},

		{"networking.istio.io/v1 VirtualService", "", "", ready},
		{"monitoring.coreos.com/v1 ServiceMonitor", "", "", ready},
		{"monitoring.coreos.com/v1 Prometheus", "", "", neither},
		{"monitoring.coreos.com/v1 Prometheus", "", conditionList("Available=Degraded Reconciled=True"), neither},
		{"source.toolkit.fluxcd.io/v1 HelmRepository", "type: oci", "", ready},
		{"source.toolkit.fluxcd.io/v1 HelmRepository", "", "observedGeneration: -1", neither},
		{"tekton.dev/v1 PipelineRun", "", conditionList("Succeeded=Unknown"), neither},
		{"tekton.dev/v1 PipelineRun", "", conditionList("Succeeded=False"), failed},
		{"velero.io/v1 Backup", "", "phase: InProgress", neither},
		{"velero.io/v1 Backup", "", "phase: PartiallyFailed", failed},
		{"velero.io/v1 Backup", "", "phase: Completed", ready},

		{site, "", conditionList("Ready=True Synced=False"), neither},
		{site, "", "phase: Pending, " + conditionList("Ready=True Available=False"), ready},
		{site, "", conditionList("Ready=True Reconciling=True"), neither},
		{site, "", conditionList("Available=True Degraded=True"), neither},
		{site, "", conditionList("Available=True Progressing=False Degraded=False"), ready},
		{site, "", "state: error", failed},
		{site, "", "ready: false", neither},
		{site, "replicas: 3", "readyReplicas: 2", neither},
		{site, "", "parents: [a], conditions: {a: b}, phase: 1", ready},
	} {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		values := fmt.Sprintf("object: {apiVersion: %s, kind: %s, metadata: {generation: 2}, spec: {%s}, status: {%s}}",
			apiVersion, kind, c.spec, c.status)
		const both = `[ready(object), failed(object)]`
		if got := outcome(t, both, record(t, values)); got != c.want {
			t.Errorf("%s: got %s, want %s", values, got, c.want)
		}
		if _, err := checkProjection(t, compile(t, both), decode(t, values).(map[string]any), nil); err != nil {
			t.Error(err)
		}
	}
}
