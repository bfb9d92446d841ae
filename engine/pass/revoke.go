package pass

import (
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// pruneDespite prunes the forEach actions that rendered in full, if all that stopped the pass is a child that could not be written.
func (p *pass) pruneDespite(err error) error {
	if p.inventory == nil || !p.inventory.writeFailed || cutShort(err) || !p.mayPrune() {
		return err
	}
	// An action that was not reached may yet give something else.
	next := p.actions[p.action].place + 1
	if p.readFrom(next) {
		return err
	}
	wanted := map[object.Ref]bool{}
	for ref, c := range p.inventory.children {
		if c.rendered && c.Object == nil {
			wanted[anywhere(ref)] = true
		}
	}
	doomed := p.doomed(func(c *child) bool { return p.inventory.complete[c.mark.Action] })
	// A child may be on its way to one of those actions.
	for _, action := range p.rule.Actions[next:] {
		mayTake := func(c *child) bool { return MayWrite(action, ChildScope{Cluster: c.Cluster, Kind: c.Kind}) }
		if slices.ContainsFunc(doomed, mayTake) && !p.foresee(action, wanted) {
			doomed = slices.DeleteFunc(doomed, mayTake)
		}
	}
	var failures faults
	failures.add(err)
	failures.add(p.reclaim(slices.DeleteFunc(doomed, func(c *child) bool { return wanted[anywhere(c.Ref)] })))
	return failures.err()
}

// anywhere leaves out the cluster: two names may lead to one, so a child that was not found under one may be what another shows.
func anywhere(ref object.Ref) object.Ref {
	ref.Cluster = ""
	return ref.Unversioned()
}

// readFrom reports whether expressions have read the output of an action at or after a place.
func (p *pass) readFrom(place int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.read)), func(name string) bool { return p.actions[name].place >= place })
}

// foresee notes the children of an action that the pass has not reached, and reports whether those are sure to be all.
func (p *pass) foresee(action *rules.Action, wanted map[object.Ref]bool) bool {
	s, err := p.expand(action)
	s.each(func(e *env) error {
		d, err := p.draft(action, e)
		if err == nil {
			wanted[anywhere(d.ref)] = true
		}
		return err
	})
	return err == nil && !s.unrendered && (!action.Follows || !p.readFrom(p.actions[p.action].place))
}
