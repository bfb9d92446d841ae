package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
)

const (
	// MaxObjects is how many unreconciled objects of one rule are published.
	MaxObjects = 1000
	// maxMessage is the length in bytes at which an object's message is cut.
	maxMessage = 512
	ellipsis   = "…"
)

// Ref returns the reference to the object.
func (o Object) Ref() object.Ref {
	return object.Ref{Kind: schema.FromAPIVersionAndKind(o.APIVersion, o.Kind), Namespace: o.Namespace, Name: o.Name}
}

// stopsAs reports whether an object's passes stop at the same action, for the same reason or in the same wait.
func (o *Object) stopsAs(u *runner.Unreconciled) bool {
	reason := pass.Reason(o.Reason)
	return o.Action == u.Action && (reason == u.Reason || reason.IsWait() && u.Reason.IsWait())
}

// Summarize returns the first MaxObjects of some objects: failures, then stalled ones, then the rest, and in each group
// the oldest first. It modifies all. earlier is the list that an earlier process published, from which an object that
// has not moved on since keeps its time.
func Summarize(all []runner.Unreconciled, earlier []Object) (listed []Object, omitted int) {
	known := make(map[object.Ref]*Object, len(earlier))
	for i := range earlier {
		known[earlier[i].Ref()] = &earlier[i]
	}
	for i := range all {
		u := &all[i]
		if o := known[u.Ref]; u.MayBeOlder && o != nil && o.stopsAs(u) {
			u.Since = pass.Earliest(u.Since, o.Since)
		}
		u.Since = u.Since.UTC().Truncate(time.Second)
	}
	slices.SortFunc(all, func(a, b runner.Unreconciled) int {
		if order := cmp.Or(cmp.Compare(rank(a.Reason), rank(b.Reason)), a.Since.Compare(b.Since)); order != 0 {
			return order
		}
		return a.Ref.Compare(b.Ref)
	})
	for i := range min(len(all), MaxObjects) {
		u := &all[i]
		listed = append(listed, Object{
			APIVersion: u.Ref.Kind.GroupVersion().String(), Kind: u.Ref.Kind.Kind, Namespace: u.Ref.Namespace,
			Name: u.Ref.Name, Reason: string(u.Reason), Action: u.Action, Message: shorten(u.Message), Since: u.Since,
		})
	}
	return listed, len(all) - len(listed)
}

// SummarizeNotReady returns the summary of some objects, each of which has not been ready since a time. It leaves out
// the messages of their conditions, which are for those who may read the objects.
func SummarizeNotReady(since map[object.Ref]time.Time) NotReady {
	all := make([]runner.Unreconciled, 0, len(since))
	for ref, moment := range since {
		all = append(all, runner.Unreconciled{
			Ref: ref, Reason: "NotReady", Message: "its Ready condition is not True", Since: moment,
		})
	}
	listed, _ := Summarize(all, nil)
	return NotReady{Count: len(all), Objects: listed}
}

func rank(reason pass.Reason) int {
	switch {
	case reason.IsFailure():
		return 0
	case reason == pass.Stalled:
		return 1
	}
	return 2
}

func shorten(message string) string {
	message = strings.ToValidUTF8(message, "\uFFFD")
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len(ellipsis)], "") + ellipsis
}
