package pass

import (
	"slices"

	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// itemResult returns actions.NAME as the expressions of the action's own loop see it: for the item that an env is for.
func (ev *evaluator) itemResult(action *rules.Action, e *env) (any, error) {
	// A cluster that hides the children of another item must not stop this one.
	if _, err := ev.actionResult(action); err != nil && action.Child == nil {
		return nil, err
	}
	if value, known := ev.results[action.Name].byItem[e.itemID()]; known {
		return value, nil
	}
	values, err := ev.readResults(action, e)
	if err != nil {
		return nil, prefix("actions."+action.Name, err)
	}
	result := ev.results[action.Name]
	lazymap.Put(&result.byItem, e.itemID(), resultOf(values, action.ForEach != nil))
	ev.results[action.Name] = result
	return result.byItem[e.itemID()], nil
}

// itemChildren returns the existing children of an action for one item of its loop, as expressions see them.
func (r *actionRunner) itemChildren(action *rules.Action, e *env) ([]any, error) {
	if r.childrenByItem[action.Name] == nil {
		byItem := map[string][]*child{}
		for _, c := range r.childrenOf(action) {
			byItem[c.mark.Item] = append(byItem[c.mark.Item], c)
		}
		lazymap.Put(&r.childrenByItem, action.Name, byItem)
	}
	children := r.childrenByItem[action.Name][e.itemID()]
	if r.eval.hasPassed(action, e.itemID()) {
		children = slices.DeleteFunc(slices.Clone(children), func(c *child) bool { return !c.rendered })
	} else if err := r.unsyncedForItem(action, e); err != nil {
		return nil, err
	}
	return r.expose(children)
}

// unsyncedForItem returns the error of a watch that may hide children of an action for one item of its loop, or nil.
func (r *actionRunner) unsyncedForItem(action *rules.Action, e *env) error {
	for _, scope := range r.inventory.load().unsynced {
		if !MayWrite(action, scope.ChildScope) {
			continue
		}
		// Under the action's own forEach, the cluster may differ for each of its items.
		cluster, err := r.eval.cluster(action.Cluster, e)
		if err != nil || cluster == scope.Cluster || action.ForEach != nil {
			return scope.Err
		}
	}
	return nil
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
	return r.children.withDeleted(action, own)
}

// actionOf returns the action that a child's mark names, or else the one that has taken its place, or nil.
func (r *Reconciler) actionOf(c *child) *rules.Action {
	if action := r.rule.Named[c.mark.Action]; action != nil || c.Object == nil {
		return action
	}
	return r.rule.Successor(c.mark.Action, func(action *rules.Action) bool { return MayWrite(action, scopeOf(c.Ref)) })
}

// entries returns actions.GROUP for a loop: for each item its value, its result, and the results of the actions.
func (ev *evaluator) entries(group *rules.ActionGroup) (any, error) {
	entries := []any{}
	if skipping, err := ev.skippedBy(&ev.groups, group.Parent, nil, nil); skipping != nil || err != nil {
		return entries, err
	}
	loop, err := ev.loop(&ev.groups, group, true)
	if err != nil {
		return nil, err
	}
	for _, it := range loop.items {
		entry := map[string]any{rules.EntryItem: it.value}
		if it.isStopped() || loop.ended {
			entry[rules.EntryResult] = ev.describe(it.errs.err())
		}
		for _, action := range group.Actions {
			if !action.HasResult() {
				continue
			}
			// A result that cannot be read is nil, so that the status of the other items is still written.
			value, _ := ev.itemResult(action, ev.envOf(it))
			putAt(entry, group.PathOf(action), value)
		}
		entries = append(entries, entry)
	}
	return entries, ev.memory.refusal()
}

func putAt(into map[string]any, path []string, value any) {
	if len(path) > 1 {
		inner := merge.CopyMap(into[path[0]])
		putAt(inner, path[1:], value)
		value = inner
	}
	into[path[0]] = value
}

// describe returns the outcome of a pass or an item, where nil is success, as expressions see it in result.
func (c *passContext) describe(outcome error) map[string]any {
	message := ""
	if outcome != nil {
		message = c.message(outcome)
	}
	return map[string]any{"ok": outcome == nil, "reason": string(c.reasonOf(outcome)), "message": message}
}
