package runner

import (
	"fmt"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// evalTrigger evaluates the trigger for a kind of event, like a predicate in controller-runtime.
// An event with no trigger passes.
func (r *Runner) evalTrigger(
	triggers rules.Triggers, event rules.Event, old, current *object.Object, now time.Time,
) (bool, error) {
	trigger := triggers[event]
	if trigger == nil {
		return true, nil
	}
	values := expression.Values{"object": r.valueOf(current), "old": r.valueOf(old)}
	passes, err := trigger.Bool(expression.NewEnv(values, now))
	if err != nil {
		return false, fmt.Errorf("triggers.%s: %w", event, err)
	}
	return passes, nil
}

// startsPass reports whether an event passes its trigger. It does if the trigger fails,
// since a needless pass is harmless.
func (r *Runner) startsPass(
	triggers rules.Triggers, event rules.Event, old, current *object.Object, now time.Time,
) bool {
	passes, err := r.evalTrigger(triggers, event, old, current, now)
	return passes || err != nil
}

// valueOf returns an object as expressions see it. For a nil object it returns nil, and not a nil map.
func (r *Runner) valueOf(o *object.Object) any {
	value := o.Value()
	if value == nil {
		return nil
	}
	if o.Cluster == "" {
		r.rule.SetDefaultsIn(value, o.Kind, r.triggerReads)
	}
	return value
}
