package expression

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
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

// healthFields lists the fields that ready() and failed() read. It includes all of status, because an
// empty status must be distinguished from one that a controller has written.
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

// health computes the state of an object. It modifies u.
func (m *machine) health(u *unstructured.Unstructured, wanted health) (health, error) {
	if u.GetKind() == "" || u.GetAPIVersion() == "" {
		return 0, errors.New("the value has no apiVersion and kind, so it is not an object")
	}
	if IsStandIn(u.Object) {
		return standInHealth(u.Object), nil
	}
	if u.GroupVersionKind().GroupKind() == (schema.GroupKind{Kind: "Pod"}) {
		return m.podHealth(u, wanted)
	}
	if status.GetLegacyConditionsFn(u) != nil {
		return m.builtinHealth(u)
	}
	return m.reportedHealth(u), nil
}

// stuckReasons are the reasons for which a container waits after the kubelet has tried to run it and could not.
var stuckReasons = sets.New(
	"CrashLoopBackOff", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
	"CreateContainerConfigError", "CreateContainerError",
)

// podHealth corrects kstatus, which calls a failed Pod Current and knows only the crash loop of a main container.
func (m *machine) podHealth(u *unstructured.Unstructured, wanted health) (health, error) {
	phase := textAt(u.Object, "status", "phase")
	switch {
	case phase == "Failed":
		return healthFailed, nil
	case phase == "Unknown", u.GetDeletionTimestamp() != nil:
		return healthPending, nil
	case phase != "Succeeded" && m.hasStuckContainer(u):
		return healthFailed, nil
	}
	// kstatus uses the wall clock to give a new Pod time to be scheduled. Removing the creation time disables that, so
	// that the grace period can be applied below with the clock of the pass, which also enqueues the object at its end.
	gracePeriodEnd := u.GetCreationTimestamp().Add(status.ScheduleWindow)
	u.SetCreationTimestamp(metav1.Time{})
	h, err := computeStatus(u)
	if h == healthFailed && phase == "Pending" && wanted == healthFailed && !m.hasPassed(gracePeriodEnd) {
		return healthPending, nil
	}
	return h, err
}

func (m *machine) hasStuckContainer(pod *unstructured.Unstructured) bool {
	containers := slices.Concat(
		listAt(pod.Object, "status", "initContainerStatuses"),
		listAt(pod.Object, "status", "containerStatuses"),
	)
	m.charge(len(containers))
	return slices.ContainsFunc(containers, func(container any) bool {
		return stuckReasons.Has(textAt(container, "state", "waiting", "reason"))
	})
}

// builtinHealth judges the other kinds for which kstatus has rules. It corrects the cases in which kstatus calls an
// object Current although a rule that waits for it cannot go on.
func (m *machine) builtinHealth(u *unstructured.Unstructured) (health, error) {
	h, err := computeStatus(u)
	if u.GetKind() == "PersistentVolumeClaim" && textAt(u.Object, "status", "phase") == "Lost" {
		return healthFailed, err
	}
	if h != healthReady {
		return h, err
	}
	switch u.GetKind() {
	case "Job":
		return readyIf(m.condition(u.Object, "Complete")["status"] == "True"), nil
	case "Service":
		return readyIf(textAt(u.Object, "spec", "type") != "LoadBalancer" || hasAddress(u)), nil
	case "StatefulSet": // kstatus does not count the Pods of one whose update strategy is OnDelete.
		return readyIf(hasReadyReplicas(u)), nil
	}
	return healthReady, nil
}

// computeStatus calls kstatus, and turns its panic on a malformed container status into an error.
func computeStatus(u *unstructured.Unstructured) (h health, err error) {
	errMalformed := errors.New("the object's status does not follow the Kubernetes conventions")
	defer func() {
		if recover() != nil {
			h, err = healthPending, errMalformed
		}
	}()
	result, err := status.Compute(u)
	switch {
	case err != nil:
		return healthPending, errMalformed
	case result.Status == status.FailedStatus:
		return healthFailed, nil
	}
	return readyIf(result.Status == status.CurrentStatus), nil
}

func readyIf(ready bool) health {
	if ready {
		return healthReady
	}
	return healthPending
}

// hasAddress reports whether a Service or an Ingress has been given a load balancer.
func hasAddress(u *unstructured.Unstructured) bool {
	return len(listAt(u.Object, "status", "loadBalancer", "ingress")) > 0
}

func hasReadyReplicas(u *unstructured.Unstructured) bool {
	ready, _ := jsonvalue.AsInt(fields.Path{"status", "readyReplicas"}.Get(u.Object))
	wanted, _ := jsonvalue.AsInt(fields.Path{"spec", "replicas"}.Get(u.Object))
	return ready >= wanted
}

// textAt returns the string at a path, or "" if there is anything else.
func textAt(value any, path ...string) string {
	text, _ := fields.Path(path).Get(value).(string)
	return text
}

// listAt returns the list at a path, or nil if there is anything else.
func listAt(value any, path ...string) []any {
	list, _ := fields.Path(path).Get(value).([]any)
	return list
}
