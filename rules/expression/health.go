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

type health uint8

const (
	healthPending health = iota
	healthReady
	healthFailed
)

// healthFields is what kstatus reads. All of status is needed to tell an empty one from one that a controller wrote.
var healthFields = fields.Union(
	under(nil, []string{"apiVersion", "kind", "status"}),
	under(fields.Path{"metadata"}, []string{"generation", "creationTimestamp", "deletionTimestamp"}),
	under(fields.Path{"spec"}, []string{"replicas", "updateStrategy", "progressDeadlineSeconds", "type", "clusterIP"}),
)

func (m *machine) countHealth(objects []any, wanted health) (count int, err error) {
	for _, object := range objects {
		if object == nil {
			continue
		}
		m.spend(parseSteps)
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

func (m *machine) health(u *unstructured.Unstructured, wanted health) (health, error) {
	if u.GetKind() == "" || u.GetAPIVersion() == "" {
		return 0, errors.New("the value has no apiVersion and kind, so it is not an object")
	}
	state, _ := u.Object["status"].(map[string]any)
	kind := u.GroupVersionKind().GroupKind()
	pod := kind == schema.GroupKind{Kind: "Pod"}
	switch {
	case pod && state["phase"] == "Failed":
		return healthFailed, nil
	case pod && state["phase"] == "Unknown":
		return healthPending, nil
	}
	// kstatus reads the machine's clock to give a young Pod time to be scheduled. Without a creation time it does not.
	created := u.GetCreationTimestamp().Time
	u.SetCreationTimestamp(metav1.Time{})
	result, err := compute(u)
	switch {
	case err != nil:
		return 0, errors.New("the object's status does not follow the Kubernetes conventions")
	case result.Status == status.FailedStatus:
		if pod && state["phase"] == "Pending" && wanted == healthFailed && !m.reached(created.Add(status.ScheduleWindow)) {
			return healthPending, nil
		}
		return healthFailed, nil
	case result.Status != status.CurrentStatus,
		kind == schema.GroupKind{Group: "batch", Kind: "Job"} && m.condition(u.Object, "Complete")["status"] != "True",
		status.GetLegacyConditionsFn(u) == nil && m.unconfirmed(u, state):
		return healthPending, nil
	}
	return healthReady, nil
}

// compute is status.Compute, which panics on a malformed container status.
func compute(u *unstructured.Unstructured) (result *status.Result, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("malformed status")
		}
	}()
	return status.Compute(u)
}

// unconfirmed reports whether the controller of an object has yet to say that it is ready as it is now.
func (m *machine) unconfirmed(u *unstructured.Unstructured, state map[string]any) bool {
	if ready := m.condition(u.Object, "Ready"); ready != nil {
		observed, _ := jsonvalue.AsInt(ready["observedGeneration"])
		return ready["status"] != "True" || observed > 0 && observed < u.GetGeneration()
	}
	// The group of a custom resource always has a dot.
	return len(state) == 0 && strings.Contains(u.GroupVersionKind().Group, ".") && m.env.HasStatus(u.GetAPIVersion(), u.GetKind())
}
