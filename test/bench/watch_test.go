package bench

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const restartsRule = `
watch: {apiVersion: v1, kind: Pod}
match: >-
  object.metadata.labels.tier == "web" && object.status.phase == "Running" &&
  any(object.status.containerStatuses, .restartCount >= 1000)
actions:
  - log: ${object.metadata.name} keeps restarting on ${object.spec.nodeName}
`

// BenchmarkWatch lets the informer and the engine sync in sequence, and then sends both the same updates. Every update
// changes a field that they read.
func BenchmarkWatch(b *testing.B) {
	workload(b, func() {
		l, informer, count := newLab(b), baseline(b, "informer"), size(10000)
		l.each(count, l.createPod)
		pod, err := l.Get("Pod/" + nameOf(0)).MarshalJSON()
		l.Must(err)

		var ours, theirs struct{ sync, cpu, peak samples }
		for run := range *runs {
			typed, log := l.launch(informer)
			l.awaitOutput(log, "synced")
			theirs.sync.add(l.usage(typed).cpuSeconds)
			e := l.start(restartsRule)
			ours.sync.add(l.usage(e.Process()).cpuSeconds)

			l.each(count, func(i int) error { return l.setRestarts(i, run+1) })
			// Watch events are ordered, so a contender that reports this update has seen all the earlier ones.
			l.Must(l.setRestarts(0, 1000))
			l.awaitOutput(log, "keeps restarting")
			e.AwaitLog("keeps restarting")
			l.idle(e)

			engine, rival := l.usage(e.Process()), l.usage(typed)
			ours.cpu.add(engine.cpuSeconds)
			ours.peak.add(engine.peakMiB)
			theirs.cpu.add(rival.cpuSeconds)
			theirs.peak.add(rival.peakMiB)
			e.Kill()
			typed.Kill()
			l.Must(l.setRestarts(0, 0))
		}
		rows := results.section("Watch %d Pods of %.1f KB, update each", count, float64(len(pod))/1000)
		rows.charted().versus("CPU", "s", ours.cpu, "typed informer", theirs.cpu, 0.5)
		rows.versus("CPU, to sync alone", "s", ours.sync, "typed informer", theirs.sync, noTarget)
		rows.charted().versus("peak memory", "MiB", ours.peak, "typed informer", theirs.peak, 0.33)
	})
}

func (l lab) setRestarts(i, restarts int) error {
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/status/containerStatuses/0/restartCount", "value": %d}]`,
		restarts)
	_, err := l.Cluster.Client().CoreV1().Pods(l.Namespace).
		Patch(l.Context(), nameOf(i), types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// createPod makes a running Pod with two containers, as a Deployment and a kubelet would.
func (l lab) createPod(i int) error {
	pods := l.Cluster.Client().CoreV1().Pods(l.Namespace)
	pod, err := pods.Create(l.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: nameOf(i),
			Labels: map[string]string{
				"tier":              "web",
				"app":               fmt.Sprint("app-", i/10),
				"pod-template-hash": fmt.Sprintf("%010x", i/10),
			},
			Annotations: map[string]string{
				"prometheus.io/scrape": "true",
				"checksum/config":      fmt.Sprintf("%064x", i/10),
			},
		},
		Spec: corev1.PodSpec{
			NodeName:   fmt.Sprint("node-", i%100),
			Containers: []corev1.Container{container("web", 8080), container("proxy", 9090)},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, condition := range []corev1.PodConditionType{
		corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type:               condition,
			Status:             corev1.ConditionTrue,
			LastTransitionTime: now,
		})
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Image: c.Image, ImageID: c.Image + "@sha256:" + strings.Repeat("5a", 32),
			ContainerID: fmt.Sprintf("containerd://%064x", i),
			State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	_, err = pods.UpdateStatus(l.Context(), pod, metav1.UpdateOptions{})
	return err
}

func container(name string, port int32) corev1.Container {
	amounts := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("100m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}
	c := corev1.Container{
		Name: name, Image: "registry.example/shop/" + name + ":1.4.2",
		Ports:     []corev1.ContainerPort{{ContainerPort: port}},
		Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(port)},
			},
		},
	}
	for n := range 7 {
		c.Env = append(c.Env, corev1.EnvVar{
			Name:  fmt.Sprint("SETTING_", n),
			Value: fmt.Sprint("https://service.example/setting/", n),
		})
	}
	return c
}
