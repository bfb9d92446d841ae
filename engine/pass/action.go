package pass

import (
	"windvane.dev/windvane/rules"
)

// actionRunner runs actions. Each verb has been compiled into one effect, which it hands to the part that does it.
type actionRunner struct {
	*passContext
	eval      *evaluator
	writer    *writer
	inventory *inventory
	explainer *explainer
	children  *childWriter
	patcher   *patcher
	reverter  *reverter
	requester *requester
	// stoppedAt names the last action that returned an error.
	stoppedAt string
	// childrenByItem holds the children of some actions in loops, by the action's name and the item's id.
	childrenByItem map[string]map[string][]*child
}

// run runs the next action of a list. In a loop, only the last action returns the errors of the items.
func (r *actionRunner) run(action *rules.Action) error {
	return r.runWith(action, expansion{state: &r.eval.groups, conditional: true})
}

// runAlone runs an action out of its turn, for the items that it has not yet succeeded for in this pass.
func (r *actionRunner) runAlone(action *rules.Action) error {
	isDue := func(id string) bool { return !r.eval.hasPassed(action, id) }
	return r.runWith(action, expansion{state: &groupState{}, conditional: true, only: isDue})
}

func (r *actionRunner) runWith(action *rules.Action, x expansion) error {
	r.eval.actionVars = map[string]any{}
	run, err := r.eval.expandWith(action, x)
	cutShort := err != nil
	if err == nil {
		r.runEffect(run)
		// What follows must not count on an action that has been cut short.
		if r.memory.Refusal() != nil {
			cutShort = r.interrupted(&run.errs)
		}
		err = run.errs.err()
	}
	r.eval.actionVars = nil
	r.explainer.noteAction(run, err, r.eval.env())
	r.memory.EndAction()
	if run.loop != nil && x.only == nil && !cutShort && !skipsStatus(err) {
		return r.afterLoopAction(run, err)
	}
	if err != nil {
		r.stoppedAt = action.Name
	}
	return prefix(action.Name, err)
}

func (r *actionRunner) runEffect(run *actionRun) {
	switch {
	case run.Child != nil:
		r.children.run(run)
	case run.Patch != nil && run.Patch.Operations:
		r.patcher.jsonPatch(run)
	case run.Patch != nil && run.Patch.Revert:
		r.patcher.eachPartial(run, r.reverter.patch)
	case run.Patch != nil:
		r.patcher.eachPartial(run, r.patcher.patch)
	case run.Delete != nil:
		r.patcher.delete(run)
	case run.HTTP != nil:
		r.accountForSaved(run.Action)
		r.requester.run(run)
	case run.Announce != nil:
		r.announce(run)
	case run.Wait != nil:
		r.wait(run)
	case run.Fail != nil:
		run.each(run.fail)
	default:
		panic("the verb " + run.Verb + " has no effect")
	}
}

// accountForSaved counts what the GETs of earlier passes have saved.
// Otherwise a long forEach would get a little further with each pass, and keep more each time.
func (r *actionRunner) accountForSaved(action *rules.Action) {
	if action.Repeats() && action.HTTP.IsRead() {
		values, _ := r.requester.savedValues(action, "") // The action itself reports the error.
		r.memory.KeepValue(values)
	}
}

// results returns what expressions see of an action: its children, or what its requests have saved. If an env is for
// an item of the action's loop, it returns those of that item.
func (r *actionRunner) results(action *rules.Action, e *env) ([]any, error) {
	switch {
	case action.Child != nil && e.groupItem != nil:
		return r.itemChildren(action, e)
	case action.Child != nil:
		if _, ran := r.inventory.load().byAction[action.Name]; !ran {
			if err := r.inventory.unsyncedFor(action); err != nil {
				return nil, err
			}
		}
		return r.expose(r.childrenOf(action))
	case action.HTTP != nil:
		return r.requester.savedValues(action, e.itemID())
	}
	return nil, nil
}

// fail ends the pass as Failed, with no retry.
func (run *actionRun) fail(e *env) error {
	message, err := run.Fail.RenderText(e)
	if err != nil {
		return err
	}
	return stopf(Failed, "%s", message)
}

// expose returns those of some children that exist, as expressions see them.
func (r *actionRunner) expose(children []*child) (values []any, _ error) {
	for _, c := range children {
		if c.made != nil {
			values = append(values, standIn(c.made))
		} else if c.isMine() {
			value, err := r.eval.exposeChild(c.Object)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
	}
	return values, nil
}

// childrenOf returns the children of an action. Until it has run, those are the ones whose marks name it. If there are
// none, they are those of the action that it was before it moved into a group or out of one.
func (r *actionRunner) childrenOf(action *rules.Action) []*child {
	if children, ran := r.inventory.load().byAction[action.Name]; ran {
		return children
	}
	var own, inherited []*child
	for _, c := range r.inventory.sorted() {
		switch {
		case !r.isParentUID(c.mark.Parent.UID), c.mark.Shared:
		case c.mark.Action == action.Name:
			own = append(own, c)
		case r.actionOf(c) == action:
			inherited = append(inherited, c)
		}
	}
	if own == nil {
		own = inherited
	}
	return r.children.once.withDeleted(action, own)
}
