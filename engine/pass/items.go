package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
)

// maxItems is the most items that a forEach may have.
const maxItems = 100_000

// actionRun is one action in one pass.
type actionRun struct {
	*rules.Action
	// items holds the items for which the action's when is true. An action without forEach has at most one.
	items []*env
	errs  errorList
	// incomplete is true if the when or the template of some item failed,
	// so that it is not known what the action asks for as a whole.
	incomplete bool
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
	run.errs.add(err)
}

// expand evaluates the forEach of an action, and keeps the items for which a condition is true.
func (ev *evaluator) expand(action *rules.Action, when *expression.Expression) (*actionRun, error) {
	run := &actionRun{Action: action}
	items, err := ev.items(action)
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
	return run, prefix("forEach", err)
}

func (ev *evaluator) items(action *rules.Action) ([]*env, error) {
	if action.ForEach == nil {
		return []*env{ev.env()}, nil
	}
	value, err := action.ForEach.RenderInput(ev.env())
	if err != nil {
		return nil, err
	}
	var list []any
	switch value := value.(type) {
	case nil:
	case []any:
		list = value
	case map[string]any:
		if err := ev.memory.allocate(min(len(value), maxItems) * jsonvalue.MapBytes); err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			list = append(list, map[string]any{"key": key, "value": value[key]})
		}
	default:
		return nil, errors.New("it must give a list or a map")
	}
	if len(list) > maxItems {
		return nil, fmt.Errorf("it gives %d items, and the limit is 100,000", len(list))
	}
	if err := ev.memory.allocate(len(list) * bytesPerItem); err != nil {
		return nil, err
	}
	items := make([]*env, len(list))
	for i, item := range list {
		items[i] = &env{eval: ev, item: item, index: int64(i)}
	}
	return items, nil
}
