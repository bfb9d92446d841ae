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
	return entries, ev.memory.Refusal()
}

func putAt(into map[string]any, path []string, value any) {
	if len(path) > 1 {
		inner := merge.CopyMap(into[path[0]])
		putAt(inner, path[1:], value)
		value = inner
	}
	into[path[0]] = value
}
