package expression

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// These are the words with which controllers commonly report on an object. Phases are in lower case.
var (
	failureConditions = []string{"Stalled", "Failed", "Denied", "InvalidSpec"}
	// An object that has no Ready condition needs all the successConditions that it has to be true.
	successConditions = []string{
		"Available", "Healthy", "Accepted", "Programmed", "ResolvedRefs", "Established", "Reconciled", "Synced",
		"Succeeded", "Complete", "AbleToScale",
	}
	failedPhases  = sets.New("failed", "partiallyfailed", "failedvalidation", "error", "errored", "degraded", "invalid")
	pendingPhases = sets.New(
		"new", "pending", "waiting", "initializing", "creating", "provisioning", "starting", "installing", "inprogress",
		"progressing", "reconciling", "updating", "upgrading", "applyingchanges", "paused", "notready", "unknown",
		"deleting", "terminating",
	)
)

// configurationKinds lists the API groups, and the kinds as Kind.group, that have a status subresource but get no
// status in a default installation.
var configurationKinds = sets.New(
	"flowcontrol.apiserver.k8s.io", "networking.istio.io", "security.istio.io", "telemetry.istio.io",
	"ServiceMonitor.monitoring.coreos.com", "PodMonitor.monitoring.coreos.com", "Probe.monitoring.coreos.com",
	"PrometheusRule.monitoring.coreos.com", "ScrapeConfig.monitoring.coreos.com",
	"AlertmanagerConfig.monitoring.coreos.com",
)

// reportedHealth judges a kind for which kstatus has no rules. A status of an unexpected shape is no error.
func (m *machine) reportedHealth(u *unstructured.Unstructured) health {
	state, _ := u.Object["status"].(map[string]any)
	if u.GetDeletionTimestamp() != nil || isStale(state, u) {
		return healthPending
	}
	conditions := m.conditionsOf(state, u)
	if conditions["Reconciling"] == "True" {
		return healthPending
	}
	if h, known := m.healthOfKind(u, conditions); known {
		return h
	}
	if len(state) == 0 {
		return readyIf(!m.expectsStatus(u))
	}
	return conventionalHealth(u, conditions)
}

// isStale reports whether a status or a condition describes another generation of an object.
// Argo Rollouts writes the number as a string.
func isStale(report any, u *unstructured.Unstructured) bool {
	value := fields.Path{"observedGeneration"}.Get(report)
	observed, isNumber := jsonvalue.AsInt(value)
	if text, isText := value.(string); isText {
		parsed, err := strconv.ParseInt(text, 10, 64)
		observed, isNumber = parsed, err == nil
	}
	return isNumber && u.GetGeneration() != 0 && observed != u.GetGeneration()
}

// conditionStatuses maps the type of each condition to its status.
type conditionStatuses map[string]string

// conditionsOf returns the conditions of a status. One that is about an earlier generation is Unknown.
func (m *machine) conditionsOf(state any, u *unstructured.Unstructured) conditionStatuses {
	list := listAt(state, "conditions")
	m.charge(len(list))
	statuses := conditionStatuses{}
	for _, condition := range list {
		status := cmp.Or(textAt(condition, "status"), "Unknown")
		// Some controllers leave the field at zero.
		observed, _ := jsonvalue.AsInt(fields.Path{"observedGeneration"}.Get(condition))
		if observed > 0 && observed < u.GetGeneration() {
			status = "Unknown"
		}
		statuses[textAt(condition, "type")] = status
	}
	return statuses
}

// allSucceeded reports whether each of the successConditions is true or absent.
func (c conditionStatuses) allSucceeded() bool {
	return !slices.ContainsFunc(successConditions, func(name string) bool { return c[name] != "" && c[name] != "True" })
}

// healthOfKind judges the kinds that follow no convention. It returns false for any other.
func (m *machine) healthOfKind(u *unstructured.Unstructured, conditions conditionStatuses) (_ health, known bool) {
	state := u.Object["status"]
	switch u.GroupVersionKind().GroupKind().String() {
	case "Ingress.networking.k8s.io":
		return readyIf(hasAddress(u)), true
	case "ReplicationController":
		return readyIf(hasReadyReplicas(u)), true
	case "HorizontalPodAutoscaler.autoscaling":
		// Scaling is disabled on purpose while the target has no replicas.
		active := m.condition(u.Object, "ScalingActive")
		return healthPending, active["status"] == "False" && active["reason"] != "ScalingDisabled"
	case "Gateway.gateway.networking.k8s.io":
		return readyIf(conditions["Programmed"] == "True" && conditions.allSucceeded()), true
	case "VolumeSnapshot.snapshot.storage.k8s.io":
		if (fields.Path{"error"}).Get(state) != nil {
			return healthFailed, true
		}
		return readyIf(fields.Path{"readyToUse"}.Get(state) == true), true
	case "CertificateSigningRequest.certificates.k8s.io":
		return readyIf(textAt(state, "certificate") != ""), !conditions.anyFailed()
	case "HelmRepository.source.toolkit.fluxcd.io":
		return healthReady, textAt(u.Object, "spec", "type") == "oci" // Flux does not reconcile those.
	case "Rollout.argoproj.io":
		phase := textAt(state, "phase")
		return phaseHealth(phase, "Healthy"), phase != ""
	case "Workflow.argoproj.io", "AnalysisRun.argoproj.io":
		return phaseHealth(textAt(state, "phase"), "Succeeded", "Successful"), true
	case "Application.argoproj.io":
		h := phaseHealth(textAt(state, "health", "status"), "Healthy")
		if h == healthReady {
			h = readyIf(textAt(state, "sync", "status") == "Synced")
		}
		return h, true
	}
	return m.attachmentHealth(u)
}

// phaseHealth judges a kind that is ready only in certain phases.
func phaseHealth(phase string, readyPhases ...string) health {
	if failedPhases.Has(strings.ToLower(phase)) {
		return healthFailed
	}
	return readyIf(slices.Contains(readyPhases, phase))
}

// attachmentHealth judges a route or a policy of the Gateway API, which has conditions for each Gateway that it is
// attached to. It returns false for any other object.
func (m *machine) attachmentHealth(u *unstructured.Unstructured) (_ health, known bool) {
	attachments := slices.Concat(listAt(u.Object, "status", "parents"), listAt(u.Object, "status", "ancestors"))
	if len(attachments) == 0 {
		return healthPending, u.GroupVersionKind().Group == "gateway.networking.k8s.io" &&
			strings.HasSuffix(u.GetKind(), "Route")
	}
	m.charge(len(attachments))
	if textAt(attachments[0], "controllerName") == "" {
		return healthPending, false
	}
	return readyIf(!slices.ContainsFunc(attachments, func(attachment any) bool {
		conditions := m.conditionsOf(attachment, u)
		return conditions["Accepted"] != "True" || !conditions.allSucceeded()
	})), true
}

// expectsStatus reports whether an object with no status is still waiting for its controller.
func (m *machine) expectsStatus(u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind().GroupKind()
	mayBeCustom := strings.Contains(kind.Group, ".") // The group of a CRD must contain a dot.
	return mayBeCustom && !configurationKinds.HasAny(kind.Group, kind.String()) &&
		m.env.HasStatus(u.GetAPIVersion(), u.GetKind())
}

// anyFailed reports whether a condition says that the object has failed. Tekton says so with Succeeded.
func (c conditionStatuses) anyFailed() bool {
	return c["Succeeded"] == "False" ||
		slices.ContainsFunc(failureConditions, func(name string) bool { return c[name] == "True" })
}

// conventionalHealth judges an object by its conditions, and then by the common fields of its status.
func conventionalHealth(u *unstructured.Unstructured, conditions conditionStatuses) health {
	state := u.Object["status"]
	phase := strings.ToLower(cmp.Or(textAt(state, "phase"), textAt(state, "state")))
	switch {
	case conditions["Stalled"] == "True":
		return healthFailed
	case conditions["Ready"] == "True":
		// Crossplane keeps Ready true while it cannot apply a change.
		return readyIf(conditions["Synced"] != "False")
	case conditions.anyFailed(), failedPhases.Has(phase):
		return healthFailed
	case conditions["Ready"] != "", conditions["Degraded"] == "True", !conditions.allSucceeded():
		return healthPending
	case pendingPhases.Has(phase), fields.Path{"ready"}.Get(state) == false:
		return healthPending
	}
	return readyIf(fields.Path{"readyReplicas"}.Get(state) == nil || hasReadyReplicas(u))
}
