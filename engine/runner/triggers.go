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
func evalTrigger(triggers rules.Triggers, event rules.Event, old, current *object.Object, now time.Time) (bool, error) {
	trigger := triggers[event]
	if trigger == nil {
		return true, nil
	}
	passes, err := trigger.Bool(expression.NewEnv(expression.Values{"object": valueOf(current), "old": valueOf(old)}, now))
	if err != nil {
		return false, fmt.Errorf("triggers.%s: %w", event, err)
	}
	return passes, nil
}

// startsPass reports whether an event passes its trigger. It does if the trigger fails,
// since a needless pass is harmless.
func startsPass(triggers rules.Triggers, event rules.Event, old, current *object.Object, now time.Time) bool {
	passes, err := evalTrigger(triggers, event, old, current, now)
	return passes || err != nil
}

// valueOf returns an object as expressions see it. For a nil object it returns nil, and not a nil map.
func valueOf(o *object.Object) any {
	if value := o.Value(); value != nil {
		return value
	}
	return nil
}
