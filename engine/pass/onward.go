package pass

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// Remaining is what a tried pass would do if nothing stopped it, judged on what is known now. It prunes nothing.
type Remaining struct {
	// Changes also holds a deletion of each object that a delete may reach, where its targets cannot be told.
	Changes []Change
	// Rendered holds the children that these actions rendered.
	Rendered map[object.Ref]bool
	// Unknown holds, by the name of a delete, why not even the objects that it may reach are known.
	Unknown map[string]error
}

// onward runs the actions that a pass did not reach, and the hooks that the rule's own timer would start.
func (p *pass) onward(t *Explanation, stop error) (o Remaining) {
	// The real pass would leave the object alone too, unless only this one could not decide.
	if reason, _ := classify(stop); reason == Skipped || !p.matched && !p.finalizing && (p.decided || !t.Transient) {
		return o
	}
	var actions []*rules.Action
	for _, step := range t.Actions {
		if step.Outcome == NotReached || step.Action.Name == p.action && step.Action.Delete != nil && t.Transient {
			actions = append(actions, step.Action)
		}
	}
	if !p.finalizing && (p.rule.Every > 0 || p.rule.Schedule != nil) {
		actions = append(actions, p.rule.Hooks[rules.Generic]...)
	}
	p.trace, p.changes = nil, nil
	for _, action := range actions {
		err := stop
		if p.object != nil {
			err = p.guarded(func() error { return p.runAction(action) })
		}
		if err != nil && action.Delete != nil {
			if err := p.noteReach(action, stop); err != nil {
				put(&o.Unknown, action.Name, err)
			}
		}
	}
	for _, c := range t.Unrendered {
		if p.stock().children[c.Ref.Unversioned()].rendered {
			put(&o.Rendered, c.Ref, true)
		}
	}
	o.Changes = p.changes
	return o
}

// noteReach notes the deletion of every object from which a delete picks its targets.
func (p *pass) noteReach(action *rules.Action, stop error) error {
	if p.object == nil {
		return stop
	}
	for _, root := range action.Reaches {
		value, err := p.value, error(nil)
		if root.Member != "" {
			value, err = p.env().Member(root.Variable, root.Member)
		}
		if isTransient(err) {
			return err
		}
		for _, item := range asList(value) {
			if target := p.viewed(item); target != nil && target.Deleting.IsZero() {
				p.note(Change{Effect: Deleted, Action: action.Name, Ref: target.Ref})
			}
		}
	}
	return nil
}
