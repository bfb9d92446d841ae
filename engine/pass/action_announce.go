package pass

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// announce records an Event or logs a line for each item. It skips a text that the
// action also produced in the previous pass, so that a settled object causes no writes.
func (r *actionRunner) announce(run *actionRun) {
	previous := r.State.announced[run.Name]
	announced := map[string]bool{}
	run.each(func(e *env) error {
		event, err := r.renderEvent(run.Announce, e)
		if err != nil {
			return err
		}
		// Only a hash is remembered, because a text may be long and State lasts as long as the object.
		text := jsonvalue.Hash([]any{event.Type, event.Reason, event.Message})
		if !announced[text] && !previous[text] {
			if err := r.emit(run.Action, event); err != nil {
				return err
			}
		}
		announced[text] = true
		return nil
	})
	// A hook announces every event, so it remembers nothing.
	if r.hook != nil || len(announced) == 0 && len(previous) == 0 {
		return
	}
	if run.incomplete {
		// The texts of the items that failed may come again. Those of many earlier passes must not pile up.
		for text := range previous {
			if len(announced) < maxItems {
				announced[text] = true
			}
		}
	}
	lazymap.Put(&r.State.announced, run.Name, announced)
}

func (r *actionRunner) renderEvent(spec *rules.Announce, e *env) (event world.Event, err error) {
	event.Type = corev1.EventTypeNormal
	if spec.Type != nil {
		if event.Type, err = spec.Type.RenderText(e); err != nil {
			return event, prefix("type", err)
		}
	}
	if event.Type != corev1.EventTypeNormal && event.Type != corev1.EventTypeWarning {
		return event, fmt.Errorf("the type is %q, and must be Normal or Warning", event.Type)
	}
	if spec.Reason != nil {
		if event.Reason, err = spec.Reason.RenderText(e); err != nil {
			return event, prefix("reason", err)
		}
	}
	event.Message, err = spec.Message.RenderText(e)
	event.Reason, event.Message = r.secrets.Values(event.Reason), r.secrets.Values(event.Message)
	return event, err
}

// emit records an Event on the watched object. For a log action, or if there is no object, it logs the message.
func (r *actionRunner) emit(action *rules.Action, event world.Event) error {
	if action.Announce.Log || r.parent == nil {
		defer r.memory.KeepSince(r.memory.Mark())
		if err := r.memory.Allocate(len(event.Message)); err != nil {
			return err
		}
		r.note(Change{Effect: Logged, Action: action.Name, Ref: r.Ref, Detail: event.Message})
		return nil
	}
	if err := r.writer.checkRate(); err != nil {
		return err
	}
	event.Message = shorten(event.Message)
	if err := r.World.Event(r.ctx, r.parent, event); err != nil {
		return err
	}
	detail := event.Reason + ": " + event.Message
	r.note(Change{Effect: Emitted, Action: action.Name, Ref: r.Ref, Detail: detail, Event: event})
	return nil
}
