package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// A child with once: true has a receipt on its parent. The receipt is written as pending before the child is created,
// and is completed afterwards. So whenever the engine dies, it never creates the child a second time.

// maxPastReceipts is how many receipts an object keeps of once children that the rule has gone on from.
const maxPastReceipts = 100

// onceRecorder keeps the receipts of the children with once: true.
type onceRecorder struct {
	*passContext
	eval      *evaluator
	inventory *inventory
	receipts  *receiptStore
	explainer *explainer
}

// onceState is the part of State about the children with once: true.
type onceState struct {
	// attempted holds the IDs of the pending receipts that this process has written. Had such a child been created,
	// its watch would have shown it.
	attempted map[string]bool
	// gone holds the last state of the children that have been deleted since the last pass.
	gone []*object.Object
}

// NoteGoneChild records the last state of a deleted child. A Job may be gone before any pass has seen it finish.
func (s *State) NoteGoneChild(last *object.Object) { s.once.gone = append(s.once.gone, last) }

func indexOfMade(receipts *marks.Receipts, child object.Ref) int {
	id := marks.MadeID(child)
	return slices.IndexFunc(receipts.Made, func(made marks.Made) bool { return made.ID == id })
}

// receiptFor returns the receipt of a desired child, or nil if there is none for its key.
func (o *onceRecorder) receiptFor(d *desiredChild) *marks.Made {
	receipts := o.receipts.receipts
	i := indexOfMade(receipts, d.ref)
	if i < 0 || o.signer.HasKey() && keysDiffer(receipts.Made[i].Key, d.mark.Key) {
		return nil
	}
	return &receipts.Made[i]
}

// keysDiffer reports whether the key option has changed its value. Adding or removing the option is no change.
func keysDiffer(a, b string) bool { return a != "" && b != "" && a != b }

// wasMadeAndDeleted reports whether a once child has been made before, and is gone or on its way out.
func (o *onceRecorder) wasMadeAndDeleted(d *desiredChild, c *child) bool {
	if !d.action.Child.Once || c.Object != nil && !isTerminating(c.Object) {
		return false
	}
	made := o.receiptFor(d)
	if made == nil || made.Pending {
		return false
	}
	made.Action, made.Item = d.mark.Action, d.mark.Item
	if o.signer.HasKey() {
		made.Key = d.mark.Key
	} else if d.mark.Key != "" {
		o.note(Change{Effect: MayUpdate, Action: d.action.Name, Ref: d.ref, Detail: "it is made if its key has changed"})
	}
	c.made, c.mark.Item = new(*made), d.mark.Item
	o.explainer.madeBefore++
	return true
}

// create writes a pending receipt, and then calls send to create the child. If that certainly had no effect, it takes
// the receipt back.
func (o *onceRecorder) create(d *desiredChild, c *child, send func(*desiredChild, *child) error) error {
	receipts, id := o.receipts.receipts, marks.MadeID(d.ref)
	if made := o.receiptFor(d); made != nil && made.Pending && !o.State.once.attempted[id] && !o.Requested {
		return stopf(Failed, "the engine stopped while it created %s, which may have run and been deleted since; "+
			"to create it now, set the annotation %s to a new value", d.ref, marks.RequestedAt)
	}
	lazymap.Put(&o.State.once.attempted, id, true)
	before := slices.Clone(receipts.Made)
	made := o.ensureReceipt(d.ref, d.mark)
	made.Pending, made.Outcome = true, ""
	if err := o.receipts.save(); err != nil {
		receipts.Made = before
		return err
	}
	err := send(d, c)
	switch {
	case c.Object != nil:
		o.noteExistence(c)
		o.receipts.remember(*receipts)
	case createdNothing(err):
		receipts.Made = before
		_ = o.receipts.saveAnswers() // If this fails, a later pass writes what has been remembered.
	}
	return err
}

// createdNothing reports whether a create that returned no object is known not to have made one.
func createdNothing(err error) bool {
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		return refusal.Status().Code/100 == 4
	}
	// The rest are a terminating namespace, and a request that the engine has not sent.
	return err == nil || errors.As(err, new(*stopError)) || errors.Is(err, context.Canceled)
}

// ensureReceipt returns the receipt of a child, which it adds if there is none, in step with the child's mark.
func (o *onceRecorder) ensureReceipt(ref object.Ref, mark marks.Child) *marks.Made {
	receipts := o.receipts.receipts
	i := indexOfMade(receipts, ref)
	if i < 0 {
		i = len(receipts.Made)
		receipts.Made = append(receipts.Made, marks.Made{ID: marks.MadeID(ref)})
		if o.secrets.Name(ref, o.rule.Named[mark.Action]) == "" {
			receipts.Made[i].Namespace, receipts.Made[i].Name = ref.Namespace, ref.Name
		}
	}
	made := &receipts.Made[i]
	made.APIVersion, made.Kind = ref.Kind.ToAPIVersionAndKind()
	made.Action, made.Item, made.Key = mark.Action, mark.Item, mark.Key
	return made
}

// noteExistence completes the receipt of a child that exists or has existed, and notes its outcome.
func (o *onceRecorder) noteExistence(c *child) {
	made := o.ensureReceipt(c.Ref, c.mark)
	made.Pending = false
	delete(o.State.once.attempted, made.ID)
	value := c.Value()
	if value == nil {
		return
	}
	// An object that is being deleted is never ready, but here only counts how it has ended.
	value = merge.Patch(value, map[string]any{"metadata": map[string]any{"deletionTimestamp": nil}})
	// A status that cannot be judged is an error only where the rule itself asks ready() about it.
	outcome, _ := o.actionOf(c).Child.Outcome.Eval(&env{eval: o.eval, item: value})
	text, _ := outcome.(string)
	made.Outcome = cmp.Or(text, made.Outcome)
}

// recordOutcomes brings the receipts up to date before the first action, which may read them or stop the pass.
func (o *onceRecorder) recordOutcomes() error {
	if !o.hasOnce {
		return nil
	}
	receipts, err := o.receipts.load()
	if err != nil {
		return err
	}
	before := slices.Clone(receipts.Made)
	isOnce := func(c *child) bool { return c.signed && o.isParentUID(c.mark.Parent.UID) && o.actionOf(c).IsOnce() }
	for _, last := range o.State.once.gone {
		c, i := o.inventory.readChild(last), indexOfMade(receipts, last.Ref)
		// The receipt may already be that of a replacement.
		if isOnce(c) && i >= 0 && receipts.Made[i].Key == c.mark.Key {
			o.noteExistence(c)
		}
	}
	o.State.once.gone = nil
	for _, c := range o.inventory.sorted() {
		// A child without a receipt gets one from its action, which knows whether its name is a secret.
		if c.isMine() && isOnce(c) && indexOfMade(receipts, c.Ref) >= 0 {
			o.noteExistence(c)
		}
	}
	if slices.Equal(before, receipts.Made) {
		return nil
	}
	return o.receipts.saveAnswers()
}

// recordMade writes the receipts of an action that has just run.
func (o *onceRecorder) recordMade(run *actionRun, desired []*desiredChild, children []*child) error {
	receipts := o.receipts.receipts
	for _, c := range children {
		if c.isMine() && c.made == nil && o.actionOf(c).IsOnce() {
			o.noteExistence(c)
		}
	}
	rendered := map[string]bool{}
	for _, d := range desired {
		rendered[marks.MadeID(d.ref)] = true
	}
	// While its when is false, an action keeps its child's outcome, which that when may read.
	goesOn := !run.incomplete && (len(desired) > 0 || run.Repeats())
	past := 0
	for i := len(receipts.Made) - 1; i >= 0; i-- {
		made := &receipts.Made[i]
		made.Past = !rendered[made.ID] && (made.Past || goesOn && made.Action == run.Name)
		if made.Past || !o.rule.Named[made.Action].IsOnce() {
			if past++; past > maxPastReceipts {
				receipts.Made = slices.Delete(receipts.Made, i, i+1)
			}
		}
	}
	return o.receipts.saveAnswers()
}

// withDeleted adds to the existing children of an action that has not run yet those that have been made and deleted.
func (o *onceRecorder) withDeleted(action *rules.Action, existing []*child) []*child {
	if !action.IsOnce() {
		return existing
	}
	receipts, err := o.receipts.load()
	if err != nil {
		return existing // The pass has stopped at this error before its first action.
	}
	children := slices.DeleteFunc(existing, func(c *child) bool { return c.Object == nil || isTerminating(c.Object) })
	exists := map[string]bool{}
	for _, c := range children {
		exists[marks.MadeID(c.Ref)] = true
	}
	isOfAction := func(made marks.Made) bool {
		return made.Action == action.Name || o.rule.Successor(made.Action, (*rules.Action).IsOnce) == action
	}
	for _, made := range receipts.Made {
		if !exists[made.ID] && !made.Pending && !made.Past && isOfAction(made) {
			children = append(children, &child{made: &made, mark: marks.Child{Item: made.Item}})
		}
	}
	return children
}

// standIn returns what expressions see of a once child that is gone.
func standIn(made *marks.Made) map[string]any {
	metadata := map[string]any{}
	for key, value := range map[string]string{"namespace": made.Namespace, "name": made.Name} {
		if value != "" {
			metadata[key] = value
		}
	}
	status := map[string]any{expression.OutcomeField: cmp.Or(made.Outcome, expression.OutcomeUnknown)}
	return map[string]any{"apiVersion": made.APIVersion, "kind": made.Kind, "metadata": metadata, "status": status}
}
