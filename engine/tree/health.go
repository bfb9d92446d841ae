package tree

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/trial"
)

// Readiness is what ready() and failed() in a rule say of an object.
type Readiness string

// These are the values of Readiness. Unknown means that the object's status could not be read or understood.
const (
	Ready       Readiness = "Ready"
	NotReady    Readiness = "NotReady"
	Failed      Readiness = "Failed"
	Terminating Readiness = "Terminating"
	Unknown     Readiness = "Unknown"
)

// Health is the readiness of an object, and unless it is Ready, the reason and message that its status gives.
type Health struct {
	Readiness Readiness `json:"readiness"`
	Reason    string    `json:"reason,omitempty"`
	Message   string    `json:"message,omitempty"`
}

// Why returns the reason and the message as one text.
func (h Health) Why() string {
	if h.Reason == "" || h.Message == "" {
		return h.Reason + h.Message
	}
	return h.Reason + ": " + h.Message
}

// Projection returns the fields that a tree needs of its objects. They include no data of a Secret.
func Projection() object.Projection {
	judged := newJudge().verdict.Reads(fields.All())[expression.Root{Variable: "object"}]
	return object.Projection{Fields: fields.Union(judged, fields.Of(fields.Path{"spec", "selector"}))}
}

// judge finds the Health of objects with the functions that rules use, so that a tree shows what a wait sees.
type judge struct{ verdict *expression.Expression }

func newJudge() judge {
	source := `ready(object) ? "Ready" : failed(object) ? "Failed" : "NotReady"`
	verdict, err := expression.Compile(source, &expression.Scope{Variables: []string{"object"}})
	if err != nil {
		panic(err) // The source is a constant.
	}
	return judge{verdict: verdict}
}

func (j judge) health(o *object.Object, resource object.Resource, now time.Time) Health {
	if !o.Deleting.IsZero() {
		health := Health{Readiness: Terminating}
		if len(o.Finalizers) > 0 {
			health.Message = "it waits for the finalizers " + strings.Join(o.Finalizers, ", ")
		}
		return health
	}
	value := o.Value()
	statusless := map[schema.GroupVersionKind]bool{o.Kind: !resource.HasStatus}
	verdict, err := j.verdict.Eval(trial.Env(expression.Values{"object": value}, now, statusless))
	if err != nil {
		return Health{Readiness: Unknown, Message: err.Error()}
	}
	text, _ := verdict.(string)
	health := Health{Readiness: Readiness(text)}
	if health.Readiness != Ready {
		health.Reason, health.Message = whyNotReady(&unstructured.Unstructured{Object: value})
	}
	return health
}

// whyNotReady returns the most specific reason and message in the status of an object that is not ready.
func whyNotReady(u *unstructured.Unstructured) (reason, message string) {
	state := u.Object["status"]
	for _, container := range slices.Concat(listAt(state, "initContainerStatuses"), listAt(state, "containerStatuses")) {
		if waiting := (fields.Path{"state", "waiting"}).Get(container); waiting != nil {
			return object.TextAt(waiting, "reason"), object.TextAt(waiting, "message")
		}
	}
	if condition := worstCondition(listAt(state, "conditions")); condition != nil {
		return cmp.Or(object.TextAt(condition, "reason"), object.TextAt(condition, "type")),
			object.TextAt(condition, "message")
	}
	// ready() has just given such an object to kstatus, so its status is well formed.
	if u.GetKind() != "Pod" && status.GetLegacyConditionsFn(u) != nil {
		if result, err := status.Compute(u); err == nil && result.Status != status.CurrentStatus {
			return "", result.Message
		}
	}
	if entries, _ := state.(map[string]any); len(entries) == 0 {
		return "", "it has no status yet"
	}
	return object.TextAt(state, "phase"), object.TextAt(state, "message")
}

// worstCondition returns the condition that says best what is wrong, or nil if none says so.
func worstCondition(conditions []any) any {
	for _, bad := range []string{
		"Stalled=True", "Failed=True", "ReplicaFailure=True", "PodScheduled=False", "Ready=False", "Ready=Unknown",
		"Progressing=False", "Available=False", "Synced=False", "Degraded=True", "Reconciling=True",
	} {
		for _, condition := range conditions {
			if object.TextAt(condition, "type")+"="+object.TextAt(condition, "status") == bad {
				return condition
			}
		}
	}
	return nil
}

func listAt(value any, key string) []any {
	list, _ := fields.Path{key}.Get(value).([]any)
	return list
}

// mayHaveStatus reports whether the readiness of a resource's objects can depend on more than their metadata. A custom
// resource, whose group has a dot, can have a status without the subresource.
func mayHaveStatus(resource object.Resource) bool {
	group := resource.Kind.Group
	return resource.HasStatus || strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

func created(o *object.Object) time.Time {
	text, _ := o.Text(fields.Path{"metadata", "creationTimestamp"})
	moment, _ := time.Parse(time.RFC3339, text) // The API server sets it, and a zero time is not shown.
	return moment
}
