package pass

import (
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
)

// baseline is what the last complete pass of an object read. If a later pass wants to
// delete a child, the difference from the baseline says why. It is the part of State that belongs to the causeFinder.
type baseline struct {
	// known is false until a pass has been complete since the engine started.
	known  bool
	inputs []input
	// carriedCause is a changed input whose effect outlasts a change back: a pass since the
	// baseline has made children from it, or may have copied it into the object, as into its status.
	carriedCause string
	// parent is the watched object in that pass, and beforeEdit its version before the last change of its spec.
	// To save memory, both are nil if nothing but a change of the object's spec or status can cause a delete.
	parent     *object.Object
	beforeEdit *earlierSpec
}

// earlierSpec is a version of the watched object, and the time at which an edit of its spec was found.
type earlierSpec struct {
	object   *object.Object
	editedAt time.Time
}

// finish updates the baseline at the end of a pass of a matching object. prunedAll is true if the pass made
// all the deletes that it wanted, and causesAnother if it changed something that its own expressions read.
func (f *causeFinder) finish(report Report, prunedAll, causesAnother bool) {
	base := &f.State.baseline
	// If the status could not be written, a later pass may yet copy a changed input there.
	done := prunedAll && !report.ChildrenHidden && !report.Reason.Interrupted() && !report.Retry.Transient
	stoppedAt := f.actions[report.Action].Action
	onlyWaited := report.Reason.IsWait() && !report.Wrote && stoppedAt != nil && stoppedAt.Wait != nil
	switch {
	case done && !causesAnother:
		f.replaceBaseline()
	case !base.known && !f.inventory.load().hadChildren:
		// A new object has no children that an earlier change could have made unwanted.
		f.replaceBaseline()
	case !base.known && base.parent == nil && onlyWaited && f.specOnly:
		// The first pass found nothing new to do, so an earlier process has seen the edit for which it waits.
		f.replaceBaseline()
	case base.known:
		f.carryCause(causesAnother)
		f.extendBaseline()
	case base.parent == nil:
		// The earlier inputs are unknown, but a later edit of the object can still be recognised.
		base.parent = f.parent
	}
}

// carryCause remembers a changed input that has had an effect in a pass which does not replace the baseline.
func (f *causeFinder) carryCause(causesAnother bool) {
	gainsChild := func(c Change) bool { return c.Effect == Created || c.Effect == Adopted }
	if !causesAnother && !slices.ContainsFunc(f.changes, gainsChild) {
		return
	}
	// The clock cannot change back, so a later pass that reads it finds that cause by itself.
	if cause := f.changedInput(); causesAnother || cause != clockInput {
		f.State.baseline.carriedCause = cause
	}
}

// extendBaseline keeps the baseline useful for an object whose passes are never complete. It adds the inputs that
// are read for the first time, and the present items of look-ups once no child of an earlier item is left.
func (f *causeFinder) extendBaseline() {
	base := &f.State.baseline
	for _, in := range f.eval.inputs {
		if i := slices.IndexFunc(base.inputs, in.isSame); i < 0 {
			base.inputs = append(base.inputs, in)
		} else if len(in.found) > 0 && !f.mayHavePrunesLeft() {
			base.inputs[i].found = in.found
		}
	}
}

func (f *causeFinder) mayHavePrunesLeft() bool {
	for _, c := range f.inventory.load().children {
		if f.inventory.isUnwanted(c) && !isTerminating(c.Object) && c.mark.Reclaim == marks.Delete {
			return true
		}
	}
	return len(f.inventory.unsynced) > 0
}

func (f *causeFinder) replaceBaseline() {
	last, inputs := f.State.baseline, f.eval.inputs
	next := baseline{known: true, inputs: inputs}
	if len(inputs) > 0 || !f.specOnly {
		next.parent, next.beforeEdit = f.parent, last.beforeEdit
		// An edit may take several passes to lead to a delete, as when a new version must first become ready.
		if last.parent != nil && object.Differs(last.parent, f.parent, fields.Of(fields.Path{"spec"})) {
			next.beforeEdit = &earlierSpec{object: last.parent, editedAt: f.Now}
		}
	}
	f.State.baseline = next
}
