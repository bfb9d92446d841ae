package plan

import (
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// verdict gathers what one pass loses.
type verdict struct {
	*edit
	result   pass.Result
	recorder *recorder
	lost     losses
}

// judge gives what a tried pass loses, or cannot show that it keeps. It takes the pass onward.
func (e *edit) judge(result pass.Result, r *recorder) (losses, error) {
	v, t := verdict{e, result, r, losses{}}, result.Explanation
	// Whoever deleted an object has asked for its children to go.
	going := t.Decided && (t.Object == nil || !t.Object.Deleting.IsZero())
	stirred := v.addChanges(result.Changes, "", going)
	if t.Finalizing && !going {
		v.add(t.Object.Ref, "", "")
	}

	// Past a stop, only what the edit brings about counts: the running revision is at the same stop.
	stirred = stirred || e.reselects() || result.Action != "" && e.rewrites(result.Action) || t.Unknown && e.rewritesAny(sends) ||
		e.next.Every != e.previous.Every || (e.next.Schedule == nil) != (e.previous.Schedule == nil)
	onward := t.SimulateRemaining()
	v.addChanges(slices.DeleteFunc(onward.Changes, func(c pass.Change) bool { return !stirred && !e.rewrites(c.Action) }), "once its action runs", going)
	for _, name := range slices.Sorted(maps.Keys(onward.Unknown)) {
		if stirred || e.rewrites(name) {
			return v.lost, e.cannotTell(&world.UnavailableError{Err: fmt.Errorf("%s: %s", name, t.Redact(onward.Unknown[name].Error()))})
		}
	}
	if r.failure != nil && slices.ContainsFunc(e.next.AllActions(), func(a *rules.Action) bool { return a.Child != nil && a.Child.Recreate }) {
		return v.lost, e.cannotTell(r.failure)
	}
	for _, c := range t.Unrendered {
		if doubt := v.doubt(c, onward.Rendered[c.Ref]); doubt != "" && !going {
			v.add(c.Ref, c.Action, doubt)
		}
	}
	return v.lost, nil
}

// addChanges takes in the changes that lose an object, and reports whether any is one that a wait may be for.
func (v verdict) addChanges(changes []pass.Change, doubt string, going bool) (stirred bool) {
	made, altered := map[object.Ref]bool{}, map[object.Ref]bool{}
	for _, w := range v.recorder.writes {
		if _, met := made[w.ref]; !met {
			made[w.ref] = w.before == nil
		}
		altered[w.ref] = altered[w.ref] || w.before != nil && w.after != nil && reshaped(w.before, w.after)
	}
	for _, c := range changes {
		switch c.Effect {
		case pass.Deleted, pass.Evicted, pass.Replaced, pass.Pruned:
			if !made[c.Ref] && (c.Effect != pass.Pruned || !going) {
				v.add(c.Ref, c.Action, doubt)
			}
		case pass.Updated:
			if action := v.is[c.Action]; renews(action) && action.Child.Recreate && altered[c.Ref] {
				v.add(c.Ref, c.Action, "it is replaced if the server refuses the change as immutable")
			}
		case pass.Created, pass.Adopted, pass.Patched:
		default:
			continue
		}
		stirred = true
	}
	return stirred
}

// doubt says why a child that the pass did not get to may be lost, if it may.
func (v verdict) doubt(c pass.UnrenderedChild, rendered bool) string {
	t, action := v.result.Explanation, v.is[c.Action]
	switch {
	case c.Prunable && t.Finalizing:
		return "its parent is finalized"
	case c.Prunable && !t.Decided && v.reselects():
		return "it is not known whether its parent still matches"
	case c.Prunable && v.reshapes(c.Action):
		return "its action has changed, and the pass stops before it prunes"
	case c.Prunable && action != nil && action.Follows && t.Unknown && v.rewritesAny(sends):
		return "an HTTP answer decides whether it stays"
	case !rendered && renews(action) && v.rewrites(c.Action):
		return "its action has changed, and may replace it"
	}
	return ""
}

func (v verdict) add(ref object.Ref, action, doubt string) {
	if known, met := v.lost[ref.Unversioned()]; !met || known.doubt != "" && doubt == "" {
		v.lost[ref.Unversioned()] = loss{nameOf(ref, v.result.Explanation.Redact), action, doubt}
	}
}
