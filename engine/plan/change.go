package plan

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
)

// Effect is what would happen to an object.
type Effect string

// The effects. Send is an HTTP request, and AtRisk an object that the pass cannot show it keeps.
const (
	Create   Effect = "create"
	Update   Effect = "update"
	Adopt    Effect = "adopt"
	Patch    Effect = "patch"
	Revert   Effect = "revert"
	Status   Effect = "status"
	Replace  Effect = "replace"
	Delete   Effect = "delete"
	Evict    Effect = "evict"
	Finalize Effect = "finalize"
	Send     Effect = "send"
	AtRisk   Effect = "at risk"
)

// Name is an object's reference in a report.
type Name struct {
	Cluster    string `json:"cluster,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func nameOf(ref object.Ref, redact func(string) string) Name {
	apiVersion, kind := ref.Kind.ToAPIVersionAndKind()
	return Name{redact(ref.Cluster), apiVersion, kind, redact(ref.Namespace), redact(ref.Name)}
}

func verbatim(text string) string { return text }

func (n Name) String() string {
	ref := object.Ref{Cluster: n.Cluster, Namespace: n.Namespace, Name: n.Name}
	ref.Kind.Kind = n.Kind
	return ref.String()
}

// Change is one thing that a pass would do. It holds no Secret value.
type Change struct {
	Effect Effect `json:"effect"`
	Object Name   `json:"object"`
	// Parent is the watched object whose pass it is.
	Parent Name    `json:"parent,omitzero"`
	Action string  `json:"action,omitempty"`
	Detail string  `json:"detail,omitempty"`
	Diff   []Field `json:"diff,omitempty"`

	ref object.Ref
}

// effectOf gives the effect of a change for which a recorder holds a write.
func effectOf(effect pass.Effect) (Effect, bool) {
	switch effect {
	case pass.Created:
		return Create, true
	case pass.Updated, pass.Recorded, pass.Released:
		return Update, true
	case pass.Adopted:
		return Adopt, true
	case pass.Patched:
		return Patch, true
	case pass.Reverted:
		return Revert, true
	case pass.StatusWritten:
		return Status, true
	case pass.Replaced:
		return Replace, true
	case pass.Pruned, pass.Deleted:
		return Delete, true
	case pass.Evicted:
		return Evict, true
	default:
		return "", false
	}
}

// changes describes what a pass of a runner that makes one write at a time has done to a recorder.
func (e *edit) changes(parent object.Ref, result pass.Result, r *recorder, signer *marks.Signer) (changes []Change) {
	t, writes := result.Explanation, r.writes
	replaced := map[object.Ref]int{}
	for _, done := range result.Changes {
		c := Change{Object: nameOf(done.Ref, t.Redact), Parent: nameOf(parent, verbatim), Action: done.Action, ref: done.Ref.Unversioned()}
		if done.Effect == pass.Sent && !e.is[done.Action].HTTP.IsRead() {
			c.Effect, c.Detail = Send, done.Detail
			changes = append(changes, c)
		}
		var written bool
		if c.Effect, written = effectOf(done.Effect); !written {
			continue
		}
		w := writes[0]
		if writes = writes[1:]; w.after != nil {
			c.Diff = diff(w.before, w.after, t.Object, e.maskFor(w.ref, makers(w, done.Action, signer), t.Redact))
		}
		switch at, again := replaced[w.ref]; {
		case c.Effect == Replace:
			replaced[w.ref] = len(changes)
		case c.Effect == Create && again:
			changes[at].Diff = c.Diff
			continue
		case c.Effect == Status && t.Unknown, done.Effect == pass.Recorded && c.Diff == nil:
			// That status would only tell of the dry run's own ignorance.
			continue
		case done.Effect == pass.Released && t.Finalizing:
			c.Effect = Finalize
		case c.Effect == Update && c.Diff == nil:
			c.Detail = "only the engine's own marks"
		}
		changes = append(changes, c)
	}
	return changes
}

// makers names the action of a write, and the one whose child the object has been. It is nil if that is not known.
func makers(w write, action string, signer *marks.Signer) []string {
	if w.old == nil {
		return []string{action}
	}
	if mark, _ := signer.ReadChild(w.old); mark != nil {
		return []string{action, mark.Action}
	}
	return nil
}
