package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Loss is an existing object that a revision would delete, evict, replace or finalize.
type Loss struct {
	// Ref names the object for display. It holds no Secret value.
	Ref    object.Ref
	Action string
	// Risk says why the object may be lost. It is empty if the dry run has shown that it is.
	Risk string
}

// Losses holds losses by the unversioned reference of their object.
type Losses map[object.Ref]Loss

// Losses returns the objects that one dry run loses or cannot show to survive. It fails if even those cannot be
// listed. It calls the result's SimulateRemaining, which adds writes to the recorder.
func (e *Edit) Losses(result pass.Result, recorder *Recorder) (Losses, error) {
	run := result.Explanation
	a := assessment{
		edit: e, run: run, recorder: recorder, lost: Losses{},
		parentDeleted: run.Decided && (run.Object == nil || !run.Object.Deleting.IsZero()),
	}
	a.addChanges(result.Changes, "")
	if run.Finalizing && !a.parentDeleted {
		a.add(run.Object.Ref, "", "")
	}

	// The running revision stops where this pass did. So an action beyond the stop counts only if the edit changes
	// that action, or may let the pass get further.
	mayAdvance := e.mayAdvance(result)
	counts := func(action string) bool { return mayAdvance || e.changesAction(action) }
	remaining := run.SimulateRemaining()
	counted := slices.DeleteFunc(remaining.Changes, func(c pass.Change) bool { return !counts(c.Action) })
	a.addChanges(counted, "once its action runs")
	for _, action := range slices.Sorted(maps.Keys(remaining.Unknown)) {
		if counts(action) {
			cause := fmt.Errorf("%s: %s", action, run.Redact(remaining.Unknown[action].Error()))
			return a.lost, e.cannotTell(&world.UnavailableError{Err: cause})
		}
	}
	if recorder.readErr != nil && slices.ContainsFunc(e.next.AllActions(), recreates) {
		return a.lost, e.cannotTell(recorder.readErr)
	}
	for _, child := range run.Unrendered {
		if risk := a.riskTo(child, remaining.Rendered[child.Ref]); risk != "" && !a.parentDeleted {
			a.add(child.Ref, child.Action, risk)
		}
	}
	return a.lost, nil
}

// Undecided returns the children that a dry run without the key cannot show to survive the edit.
func (e *Edit) Undecided(result pass.Result) Losses {
	lost := Losses{}
	for _, c := range result.Changes {
		if c.Effect == pass.MayReplace && e.changesAction(c.Action) {
			shown := redact.Ref(c.Ref, result.Explanation.Redact)
			lost[c.Ref.Unversioned()] = Loss{Ref: shown, Action: c.Action, Risk: c.Detail}
		}
	}
	return lost
}

// mayAdvance reports whether the edit may take a pass beyond the action at which its dry run stopped.
func (e *Edit) mayAdvance(result pass.Result) bool {
	stopChanged := result.Action != "" && e.changesAction(result.Action)
	responseChanged := result.Explanation.Unknown && e.changesAny(sendsRequest)
	return stopChanged || responseChanged || e.changesSelection() || e.changesTimers() ||
		slices.ContainsFunc(result.Changes, mayEndWait)
}

// mayEndWait reports whether a change is a write to an object that a wait could be watching.
func mayEndWait(change pass.Change) bool {
	switch change.Effect {
	case pass.Created, pass.Updated, pass.Adopted, pass.Patched, pass.Deleted, pass.Evicted, pass.Replaced, pass.Pruned:
		return true
	default:
		return false
	}
}

// assessment collects the losses of one dry run.
type assessment struct {
	edit     *Edit
	run      *pass.Explanation
	recorder *Recorder
	// parentDeleted is true if the parent is gone or terminating. Whoever deleted it has asked for its children to
	// go, so pruning them is no loss.
	parentDeleted bool
	lost          Losses
}

// addChanges adds the objects that some changes remove or may replace. risk is empty if the changes are certain.
func (a *assessment) addChanges(changes []pass.Change, risk string) {
	for _, c := range changes {
		switch c.Effect {
		case pass.Deleted, pass.Evicted, pass.Replaced, pass.Pruned:
			created, _ := a.recorder.history(c.Ref)
			requested := c.Effect == pass.Pruned && a.parentDeleted
			if !created && !requested {
				a.add(c.Ref, c.Action, risk)
			}
		case pass.Updated:
			if !recreates(a.edit.newActions[c.Action]) {
				continue
			}
			if _, specChanged := a.recorder.history(c.Ref); specChanged {
				a.add(c.Ref, c.Action, "it is replaced if the server refuses the change as immutable")
			}
		}
	}
}

// riskTo says why a child that the pass stopped before may be lost, or returns "" if it is safe. renderedLater is
// true if one of the remaining actions renders it.
func (a *assessment) riskTo(child pass.UnrenderedChild, renderedLater bool) string {
	e := a.edit
	name, moved := e.actionOf(child)
	action := e.newActions[name]
	if child.Prunable {
		switch {
		case a.run.Finalizing:
			return "its parent is finalized"
		case !a.run.Decided && e.changesSelection():
			return "it is not known whether its parent still matches"
		case e.changesChildSet(name) && (!moved || !renderedLater):
			return "its action has changed, and the pass stops before it prunes"
		case action != nil && action.Follows && a.run.Unknown && e.changesAny(sendsRequest):
			return "an HTTP answer decides whether it stays"
		}
	}
	if !renderedLater && mayReplace(action) && e.changesAction(name) {
		return "its action has changed, and may replace it"
	}
	return ""
}

// actionOf returns the name that a child's action has in the new revision, and whether the edit moves that action. The
// child's mark may be older than an earlier move, if no pass has reached the action since.
func (e *Edit) actionOf(child pass.UnrenderedChild) (name string, moved bool) {
	name = child.Action
	scope := world.ChildScope{Cluster: child.Ref.Cluster, Kind: child.Ref.Kind}
	if e.previous != nil {
		fits := func(action *rules.Action) bool { return pass.MayWrite(action, scope) }
		if action := e.previous.Successor(name, fits); action != nil {
			name = action.Name
		}
	}
	return cmp.Or(e.moves[name], name), e.moves[name] != ""
}

// add records a loss. A certain loss takes the place of a risk to the same object.
func (a *assessment) add(ref object.Ref, action, risk string) {
	earlier, known := a.lost[ref.Unversioned()]
	if !known || earlier.Risk != "" && risk == "" {
		a.lost[ref.Unversioned()] = Loss{Ref: redact.Ref(ref, a.run.Redact), Action: action, Risk: risk}
	}
}
