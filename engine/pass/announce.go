package pass

import (
	"fmt"

	"windvane.dev/windvane/rules"
)

const (
	normal  = "Normal"
	warning = "Warning"
)

// announce records an Event or logs a line. Outside a hook it says only what the action did not say in the last pass.
func (p *pass) announce(s *step) {
	before, said := p.memory.recall().said[s.Name], map[string]bool{}
	s.each(func(e *env) error {
		event, err := p.renderEvent(s.Announce, e)
		if err != nil {
			return err
		}
		text := event.Type + "\x00" + event.Reason + "\x00" + event.Message
		if !said[text] && !before[text] {
			if err := p.say(s.Action, event); err != nil {
				return err
			}
		}
		said[text] = true
		return nil
	})
	if p.hook != nil || len(said) == 0 && len(before) == 0 {
		return
	}
	if s.unrendered {
		for text := range before {
			said[text] = true
		}
	}
	put(&p.memory.rare().said, s.Name, said)
}

func (p *pass) renderEvent(spec *rules.Announce, e *env) (event Event, err error) {
	event.Type = normal
	if spec.Type != nil {
		if event.Type, err = spec.Type.RenderText(e); err != nil {
			return event, prefix("type", err)
		}
	}
	if event.Type != normal && event.Type != warning {
		return event, fmt.Errorf("the type is %q, and must be Normal or Warning", event.Type)
	}
	if spec.Reason != nil {
		if event.Reason, err = spec.Reason.RenderText(e); err != nil {
			return event, prefix("reason", err)
		}
	}
	event.Message, err = spec.Message.RenderText(e)
	event.Reason, event.Message = p.secrets.redact(event.Reason), p.secrets.redact(event.Message)
	return event, err
}

func (p *pass) say(action *rules.Action, event Event) error {
	if action.Announce.Log || p.object == nil {
		p.note(Change{Effect: Logged, Action: action.Name, Ref: p.ref, Detail: event.Message})
		return nil
	}
	if err := p.admitWrite(); err != nil {
		return err
	}
	event.Message = shorten(event.Message)
	if err := p.world.Event(p.ctx, p.object, event); err != nil {
		return err
	}
	p.note(Change{Effect: Emitted, Action: action.Name, Ref: p.ref, Detail: event.Reason + ": " + event.Message, Event: event})
	return nil
}

// emitWarning tells of trouble in an Event. The log has it too, so a refusal is of no account.
func (p *pass) emitWarning(reason, message string) {
	message = shorten(p.secrets.redact(message))
	if reason != string(Failed) && reason != string(Conflict) {
		p.note(Change{Effect: Warned, Ref: p.ref, Detail: message})
	}
	if p.object != nil && !p.dry {
		_ = p.world.Event(p.ctx, p.object, Event{Type: warning, Reason: reason, Message: message, Own: true})
	}
}
