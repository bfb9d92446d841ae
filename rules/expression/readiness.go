package expression

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// health is the state of an object as ready() and failed() see it.
type health uint8

const (
	healthPending health = iota
	healthReady
	healthFailed
)

// healthFields lists the fields that kstatus reads. It includes all of status, because an empty status must be
// distinguished from one that a controller has written.
var healthFields = fields.Union(
	keysUnder(nil, []string{"apiVersion", "kind", "status"}),
	keysUnder(fields.Path{"metadata"}, []string{"generation", "creationTimestamp", "deletionTimestamp"}),
	keysUnder(fields.Path{"spec"}, []string{"replicas", "updateStrategy", "progressDeadlineSeconds", "type", "clusterIP"}),
)

// countHealth returns how many of the objects are in the wanted state. It skips nil.
func (m *machine) countHealth(objects []any, wanted health) (count int, err error) {
	for _, object := range objects {
		if object == nil {
			continue
		}
		m.charge(parseSteps)
		h, err := m.health(&unstructured.Unstructured{Object: healthFields.Project(object).(map[string]any)}, wanted)
		if err != nil {
			return 0, err
		}
		if h == wanted {
			count++
		}
	}
	return count, nil
}

// health computes the state of an object with kstatus, and corrects the cases in which kstatus is too optimistic for a
// rule that waits: it calls a failed Pod, a running Job and a custom resource with no status Current. It modifies u.
func (m *machine) health(u *unstructured.Unstructured, wanted health) (health, error) {
	if u.GetKind() == "" || u.GetAPIVersion() == "" {
		return 0, errors.New("the value has no apiVersion and kind, so it is not an object")
	}
	phase := podPhase(u)
	switch phase {
	case "Failed":
		return healthFailed, nil
	case "Unknown":
		return healthPending, nil
	}
	// kstatus uses the wall clock to give a new Pod time to be scheduled. Removing the creation time disables that, so
	// that the grace period can be applied below with the clock of the pass, which also enqueues the object at its end.
	gracePeriodEnd := u.GetCreationTimestamp().Add(status.ScheduleWindow)
	u.SetCreationTimestamp(metav1.Time{})
	result, err := computeStatus(u)
	switch {
	case err != nil:
		return 0, errors.New("the object's status does not follow the Kubernetes conventions")
	case result.Status == status.FailedStatus:
		if phase == "Pending" && wanted == healthFailed && !m.hasPassed(gracePeriodEnd) {
			return healthPending, nil
		}
		return healthFailed, nil
	case result.Status != status.CurrentStatus, m.isIncompleteJob(u), m.awaitsController(u):
		return healthPending, nil
	}
	return healthReady, nil
}

// podPhase returns the status.phase of a Pod, and "" for any other kind.
func podPhase(u *unstructured.Unstructured) string {
	if u.GroupVersionKind().GroupKind() != (schema.GroupKind{Kind: "Pod"}) {
		return ""
	}
	phase, _ := fields.Path{"status", "phase"}.Get(u.Object).(string)
	return phase
}

func (m *machine) isIncompleteJob(u *unstructured.Unstructured) bool {
	isJob := u.GroupVersionKind().GroupKind() == schema.GroupKind{Group: "batch", Kind: "Job"}
	return isJob && m.condition(u.Object, "Complete")["status"] != "True"
}

// computeStatus calls kstatus, and turns its panic on a malformed container status into an error.
func computeStatus(u *unstructured.Unstructured) (result *status.Result, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("malformed status")
		}
	}()
	return status.Compute(u)
}

// awaitsController reports whether an object's controller has not yet reported the current generation as ready. It is
// false for the built-in kinds for which kstatus has specific rules.
func (m *machine) awaitsController(u *unstructured.Unstructured) bool {
	if status.GetLegacyConditionsFn(u) != nil {
		return false
	}
	if ready := m.condition(u.Object, "Ready"); ready != nil {
		observed, _ := jsonvalue.AsInt(ready["observedGeneration"])
		return ready["status"] != "True" || (observed > 0 && observed < u.GetGeneration())
	}
	state, _ := u.Object["status"].(map[string]any)
	mayBeCustom := strings.Contains(u.GroupVersionKind().Group, ".") // The group of a CRD must contain a dot.
	return len(state) == 0 && mayBeCustom && m.env.HasStatus(u.GetAPIVersion(), u.GetKind())
}
