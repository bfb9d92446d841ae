package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

const (
	// maxItems is the most items that a forEach may have.
	maxItems = 100_000
	// bytesPerItem is what the engine itself holds for one item of a forEach or one target, while the action runs.
	bytesPerItem = 256
)

// actionRun is one action in one pass.
type actionRun struct {
	*rules.Action
	// items holds the items for which the action's when is true. An action without forEach has at most one.
	items []*env
	errs  errorList
	// incomplete is true if the when or the template of some item failed,
	// so that it is not known what the action asks for as a whole.
	incomplete bool

	// skippedBy is the group around the action whose when is false, if any.
	skippedBy *rules.ActionGroup
	// loop is set for an action in a group with forEach. heldBack is then true if an item has stopped before it, and
	// blamed counts those of errs that belong to one item.
	loop     *loopRun
	heldBack bool
	blamed   int
}

// each calls render for every item. An item that fails stops no other, unless the pass is interrupted.
func (run *actionRun) each(render func(*env) error) {
	for _, item := range run.items {
		if item.eval.interrupted(&run.errs) {
			run.incomplete = true
			return
		}
		run.noteItemError(item, render(item))
	}
}

func (run *actionRun) noteItemError(item *env, err error) {
	if err == nil {
		return
	}
	if run.ForEach != nil {
		err = prefix(fmt.Sprintf("item %d", item.index), err)
	}
	run.incomplete = true
	run.errs.add(run.blame(item, err))
}

// expansion says how to find the items of an action.
type expansion struct {
	state *groupState
	// conditional is false to ignore the when of the action and of its groups.
	conditional bool
	// only, if set, selects the items of the action's loop by their ids.
	only func(id string) bool
}

// expand finds the items for which an action runs. It evaluates the groups around the action anew.
func (ev *evaluator) expand(action *rules.Action) (*actionRun, error) {
	return ev.expandWith(action, expansion{state: &groupState{}, conditional: true})
}

func (ev *evaluator) expandWith(action *rules.Action, x expansion) (*actionRun, error) {
	run := &actionRun{Action: action}
	if action.Group != nil {
		return run, ev.expandGroup(run, x)
	}
	return run, ev.addItems(run, ev.env(), x.conditional)
}

// addItems evaluates the forEach of an action in an env, and adds the items for which the action's when is true.
func (ev *evaluator) addItems(run *actionRun, outer *env, conditional bool) error {
	items, err := ev.items(run.Action, outer)
	when := run.When
	if !conditional {
		when = nil
	}
	for _, item := range items {
		if ev.interrupted(&run.errs) {
			run.incomplete = true
			break
		}
		chosen, err := holds(when, item)
		run.noteItemError(item, prefix("when", err))
		if chosen {
			run.items = append(run.items, item)
		}
	}
	return prefix("forEach", err)
}

func (ev *evaluator) items(action *rules.Action, outer *env) ([]*env, error) {
	if action.ForEach == nil {
		return []*env{outer}, nil
	}
	values, _, err := ev.itemValues(action.ForEach, outer)
	items := make([]*env, len(values))
	for i, item := range values {
		items[i] = &env{eval: ev, item: item, index: int64(i), groupItem: outer.groupItem}
	}
	return items, err
}

// itemValues evaluates a forEach. Each entry of a map becomes an item with key and value.
func (ev *evaluator) itemValues(forEach *template.Template, e *env) (list []any, fromMap bool, _ error) {
	value, err := forEach.RenderInput(e)
	if err != nil {
		return nil, false, err
	}
	switch value := value.(type) {
	case nil:
	case []any:
		list = value
	case map[string]any:
		fromMap = true
		if err := ev.memory.Allocate(min(len(value), maxItems) * jsonvalue.MapBytes); err != nil {
			return nil, false, err
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			list = append(list, map[string]any{"key": key, "value": value[key]})
		}
	default:
		return nil, false, errors.New("it must give a list or a map")
	}
	if len(list) > maxItems {
		return nil, false, fmt.Errorf("it gives %d items, and the limit is 100,000", len(list))
	}
	if err := ev.memory.Allocate(len(list) * bytesPerItem); err != nil {
		return nil, false, err
	}
	return list, fromMap, nil
}
