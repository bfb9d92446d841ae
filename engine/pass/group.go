package pass

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// A group with forEach is called a loop here. Its actions run in order, each for all the items that no earlier action
// has stopped. So an action is still one actionRun, with one list of receipts and one batch of parallel writes.

// groupState holds what the when and forEach of groups have given, so that each is evaluated once for all its actions.
type groupState struct {
	chosen map[groupChoice]bool
	loops  map[*rules.ActionGroup]*loopRun
}

// groupChoice is a group with a when, and the item for which that is evaluated, if any.
type groupChoice struct {
	group *rules.ActionGroup
	item  *groupItem
}

// loopRun is one group with forEach in one pass.
type loopRun struct {
	// items holds the items for which the group's when is not false.
	items []*groupItem
	byID  map[string]*groupItem
	// errs collects the errors of all items, and stoppedAt names the first action that had one.
	errs      errorList
	stoppedAt string
	// ended is true once the last action has run.
	ended bool
}

// groupItem is one item of a loop.
type groupItem struct {
	loop  *rules.ActionGroup
	value any
	index int64
	// id is unique in the loop. Marks and receipts store it, to say which item they belong to.
	id string
	// keepsID is true if the item has the same id after an edit of its content.
	keepsID bool
	// passed is the position in the rule of the action after the last that succeeded for the item.
	passed int
	// errs holds the errors of the action at which the item has stopped.
	errs errorList
}

func (it *groupItem) isStopped() bool { return it.errs.count > 0 }

// itemID returns the id of the loop's item that an env is for, or "".
func (e *env) itemID() string {
	if e.groupItem == nil {
		return ""
	}
	return e.groupItem.id
}

// envOf returns the env of a loop's item, or that of the pass for nil.
func (ev *evaluator) envOf(it *groupItem) *env {
	if it == nil {
		return ev.env()
	}
	return &env{eval: ev, item: it.value, index: it.index, groupItem: it}
}

// loop returns the run of a loop, which it begins if need be. conditional is false to ignore every when.
func (ev *evaluator) loop(state *groupState, group *rules.ActionGroup, conditional bool) (*loopRun, error) {
	if loop := state.loops[group]; loop != nil {
		return loop, nil
	}
	defer ev.memory.KeepSince(ev.memory.Mark())
	values, fromMap, err := ev.itemValues(group.ForEach, ev.env())
	if err != nil {
		return nil, prefix(group.Name+".forEach", err)
	}
	loop := &loopRun{byID: make(map[string]*groupItem, len(values))}
	for _, it := range identifyItems(group, values, fromMap) {
		if err := ev.checkInterrupted(); err != nil {
			return nil, err
		}
		// An item whose when fails stays, so that the first action stops it with that error.
		if conditional {
			if chosen, err := ev.chooses(state, group, it); !chosen && err == nil {
				continue
			}
		}
		loop.items = append(loop.items, it)
		loop.byID[it.id] = it
	}
	lazymap.Put(&state.loops, group, loop)
	return loop, nil
}

// identifyItems gives each item an id: from its name if it has one that no other has, and otherwise from its content.
func identifyItems(group *rules.ActionGroup, values []any, fromMap bool) []*groupItem {
	items := make([]*groupItem, len(values))
	counts := map[string]int{}
	for i, value := range values {
		items[i] = &groupItem{loop: group, value: value, index: int64(i)}
		if name := nameOfItem(value, fromMap); name != nil {
			items[i].id = jsonvalue.Hash(name)
			counts[items[i].id]++
		}
	}
	taken := map[string]bool{}
	for _, it := range items {
		if it.keepsID = counts[it.id] == 1; !it.keepsID {
			// The cache may hold fields for other rules, which must not change the id.
			it.id = jsonvalue.Hash([]any{"content", group.ItemReads.Project(it.value)})
		}
		if taken[it.id] {
			it.id += "-" + strconv.FormatInt(it.index, 10)
		}
		taken[it.id] = true
	}
	return items
}

// nameOfItem returns what identifies an item: its key in a map, an object's name, a field name, or a scalar itself.
func nameOfItem(value any, fromMap bool) any {
	switch value := value.(type) {
	case []any:
		return nil
	case map[string]any:
		if fromMap {
			return value["key"]
		}
		if name := (fields.Path{"metadata", "name"}).Get(value); name != nil {
			return []any{value["kind"], fields.Path{"metadata", "namespace"}.Get(value), name}
		}
		return value["name"]
	}
	return value
}

// chooses evaluates the when of a group, for an item of a loop or for nil.
func (ev *evaluator) chooses(state *groupState, group *rules.ActionGroup, it *groupItem) (bool, error) {
	if group.When == nil {
		return true, nil
	}
	choice := groupChoice{group: group, item: it}
	if chosen, known := state.chosen[choice]; known {
		return chosen, nil
	}
	chosen, err := group.When.Bool(ev.envOf(it))
	if err == nil {
		lazymap.Put(&state.chosen, choice, chosen)
	}
	return chosen, prefix(group.Name+".when", err)
}

// skippedBy returns the outermost group whose when is false, from one group up to the one before outer, or nil.
func (ev *evaluator) skippedBy(
	state *groupState, group, outer *rules.ActionGroup, it *groupItem,
) (*rules.ActionGroup, error) {
	if group == outer {
		return nil, nil
	}
	if skipping, err := ev.skippedBy(state, group.Parent, outer, it); skipping != nil || err != nil {
		return skipping, err
	}
	if chosen, err := ev.chooses(state, group, it); !chosen {
		return group, err
	}
	return nil, nil
}

// expandGroup adds to the run of an action in a group the items that the groups around it choose.
func (ev *evaluator) expandGroup(run *actionRun, x expansion) (err error) {
	group := run.Group.Loop()
	outside := run.Group
	if group != nil {
		outside = group.Parent
	}
	if x.conditional {
		if run.skippedBy, err = ev.skippedBy(x.state, outside, nil, nil); run.skippedBy != nil || err != nil {
			return err
		}
	}
	if group == nil {
		return ev.addItems(run, ev.env(), x.conditional)
	}
	if run.loop, err = ev.loop(x.state, group, x.conditional); err != nil {
		return err
	}
	for _, it := range run.loop.items {
		switch {
		case it.isStopped():
			run.incomplete, run.heldBack = true, true
		case x.only != nil && !x.only(it.id):
		case len(run.items) > maxItems:
			return errors.New("with the items of its group, it has more than 100,000, which is the limit")
		default:
			if err := ev.addItemsOf(run, x, it); err != nil {
				run.incomplete = true
				run.errs.add(run.blame(ev.envOf(it), err))
			}
		}
	}
	return nil
}

// addItemsOf adds to the run of an action what it does for one item of its loop.
func (ev *evaluator) addItemsOf(run *actionRun, x expansion, it *groupItem) error {
	if x.conditional {
		if skipping, err := ev.skippedBy(x.state, run.Group, run.Group.Loop().Parent, it); skipping != nil || err != nil {
			return err
		}
	}
	return ev.addItems(run, ev.envOf(it), x.conditional)
}

// blame stops the loop's item that an env is for, if there is one, and an error. The caller must add the error that it
// returns to run.errs. Any other error there stops every item.
func (run *actionRun) blame(e *env, err error) error {
	if err == nil || e.groupItem == nil {
		return err
	}
	run.blamed++
	run.stop(e, err)
	return prefix(fmt.Sprintf("item %d", e.groupItem.index), err)
}

func (run *actionRun) stop(e *env, err error) {
	if e.groupItem != nil {
		e.groupItem.errs.add(prefix(run.Name, err))
	}
}

// afterLoopAction stops the items for which an action of a loop has failed. The others go on, so it returns the errors
// of the whole loop only after its last action.
func (r *actionRunner) afterLoopAction(run *actionRun, err error) error {
	loop := run.loop
	if run.errs.count > run.blamed {
		for _, e := range run.items {
			if !e.groupItem.isStopped() {
				run.stop(e, err)
			}
		}
	}
	if err != nil {
		loop.errs.addKeepingTransient(prefix(run.Name, err))
		loop.stoppedAt = cmp.Or(loop.stoppedAt, run.Name)
	}
	for _, it := range loop.items {
		if !it.isStopped() {
			it.passed = r.actions[run.Name].position + 1
		}
	}
	r.updateResults(run)

	actions := run.Group.Loop().Actions
	if loop.ended = run.Action == actions[len(actions)-1]; !loop.ended || loop.errs.count == 0 {
		return nil
	}
	r.stoppedAt = loop.stoppedAt
	return loop.errs.err()
}

// updateResults makes expressions see what an action of a loop has done for each item.
func (r *actionRunner) updateResults(run *actionRun) {
	delete(r.childrenByItem, run.Name)
	if run.Child != nil || r.eval.results[run.Name].err == nil {
		delete(r.eval.results, run.Name)
	}
	switch {
	case run.Child == nil:
	case run.loop.errs.count > 0:
		// The children of the stopped items are part of the action's result too.
		delete(r.inventory.byAction, run.Name)
	default:
		lazymap.Put(&r.children.completeActions, run.Name, true)
	}
}

// hasStoppedItems reports whether an action is in a loop of which an item has stopped in this pass.
func (ev *evaluator) hasStoppedItems(action *rules.Action) bool {
	loop := ev.groups.loops[action.Group.Loop()]
	return loop != nil && loop.errs.count > 0
}

// hasPassed reports whether an action of a loop has succeeded for the item with an id in this pass.
func (ev *evaluator) hasPassed(action *rules.Action, id string) bool {
	loop := ev.groups.loops[action.Group.Loop()]
	return loop != nil && loop.byID[id] != nil && loop.byID[id].passed > ev.actions[action.Name].position
}
