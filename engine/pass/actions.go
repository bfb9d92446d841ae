package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/rules"
)

// MaxItems is the limit of forEach.
const MaxItems = 100_000

// takeEffect does what an action's verb was compiled into.
func (p *pass) takeEffect(s *step) {
	switch {
	case s.Child != nil:
		p.keepChildren(s)
	case s.Patch != nil && s.Patch.Operations:
		p.jsonPatch(s)
	case s.Patch != nil:
		p.patch(s)
	case s.Delete != nil:
		p.delete(s)
	case s.HTTP != nil:
		p.request(s)
	case s.Announce != nil:
		p.announce(s)
	case s.Wait != nil:
		p.wait(s)
	case s.Fail != nil:
		p.fail(s)
	default:
		panic("the verb " + s.Verb + " has no effect")
	}
}

// step is an action under way.
type step struct {
	*rules.Action
	// items holds those for which when is true.
	items []*env
	faults
	// unrendered says that some item could not be judged or rendered.
	unrendered bool
}

// each renders every item. One that fails stops no other.
func (s *step) each(render func(*env) error) {
	for _, item := range s.items {
		s.failed(item, render(item))
	}
}

func (s *step) failed(item *env, err error) {
	if err == nil {
		return
	}
	if s.ForEach != nil {
		err = prefix(fmt.Sprintf("item %d", item.index), err)
	}
	s.unrendered = true
	s.add(err)
}

func (p *pass) runActions(actions []*rules.Action) error {
	for _, action := range actions {
		if err := p.runAction(action); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) runAction(action *rules.Action) error {
	p.fresh = map[string]any{}
	s, err := p.expand(action)
	if err == nil {
		p.takeEffect(s)
		err = s.err()
	}
	p.fresh = nil
	p.traceStep(s, err)
	if err != nil {
		p.action = action.Name
	}
	return prefix(action.Name, err)
}

// expand finds the items of an action. Without forEach there is one.
func (p *pass) expand(action *rules.Action) (*step, error) {
	s := &step{Action: action}
	items := []*env{p.env()}
	if action.ForEach != nil {
		var err error
		if items, err = p.items(action); err != nil {
			return s, prefix("forEach", err)
		}
	}
	for _, item := range items {
		chosen, err := p.holds(action.When, item)
		if s.failed(item, prefix("when", err)); chosen {
			s.items = append(s.items, item)
		}
	}
	return s, nil
}

func (p *pass) items(action *rules.Action) ([]*env, error) {
	value, err := action.ForEach.Render(p.env())
	if err != nil {
		return nil, err
	}
	var list []any
	switch value := value.(type) {
	case nil:
	case []any:
		list = value
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			list = append(list, map[string]any{"key": key, "value": value[key]})
		}
	default:
		return nil, errors.New("it must give a list or a map")
	}
	if len(list) > MaxItems {
		return nil, fmt.Errorf("it gives %d items, and the limit is 100,000", len(list))
	}
	items := make([]*env, len(list))
	for i, item := range list {
		items[i] = &env{p: p, item: item, index: int64(i)}
	}
	return items, nil
}

// output gives actions.NAME.
func (p *pass) output(action *rules.Action) (any, error) {
	put(&p.read, action.Name, true)
	if known, ok := p.outputs[action.Name]; ok {
		return known.value, known.err
	}
	var values []any
	var err error
	switch {
	case action.Child != nil:
		values, err = p.liveChildren(action)
	case action.HTTP != nil:
		values, err = p.savedValues(action)
	}
	known := output{shape(action, values), prefix("actions."+action.Name, err)}
	put(&p.outputs, action.Name, known)
	return known.value, known.err
}

// shape gives a list under forEach, and otherwise the last value or nil.
func shape(action *rules.Action, values []any) any {
	switch {
	case action.ForEach != nil:
		return append([]any{}, values...)
	case len(values) == 0:
		return nil
	}
	return values[len(values)-1]
}

// outputChanged drops what is known of an action's output. If an expression has read it, the pass is to run again.
func (p *pass) outputChanged(action string) {
	delete(p.outputs, action)
	clear(p.fresh)
	p.again = p.again || p.read[action]
}
