package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// hiccup is how long a watch may fail, for no lasting reason, before the rule's state shows it.
const hiccup = 5 * time.Second

// standing is a rule's state. While it is pending, the last one stands.
type standing struct {
	state, message string
	pending        bool
}

func stateOf(err error) string {
	if _, denied := errors.AsType[*kube.DeniedError](err); denied {
		return ledger.Forbidden
	}
	if errors.As(err, new(invalidError)) {
		return ledger.Invalid
	}
	return ledger.Waiting
}

func standingOf(err error) standing { return standing{state: stateOf(err), message: err.Error()} }

// standing gives the state of a revision as far as its watches and writes decide it.
func (r *revision) standing(s *supervisor) standing {
	health := r.world.Health()
	_, unserved := errors.AsType[*kube.NotServedError](health.Blocked)
	if health.Blocked == nil {
		r.failingSince = time.Time{}
	} else if r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	switch {
	case r.rule.Suspend && !health.Pending:
		return standing{state: ledger.Suspended}
	case health.Blocked != nil:
		// A CRD that the rule has just made is not served at once.
		passing := stateOf(health.Blocked) == ledger.Waiting && (!unserved || r.rule.Definition != nil)
		if left := hiccup - time.Since(r.failingSince); passing && left > 0 {
			s.again(left)
			return standing{pending: true}
		}
		return standingOf(health.Blocked)
	case health.Pending:
		return standing{pending: true}
	case health.Denied != nil:
		return standing{state: ledger.Forbidden, message: health.Denied.Error()}
	case health.Unwatched != nil:
		return standing{state: ledger.Running, message: "what an earlier revision made may be left: " + health.Unwatched.Error()}
	}
	return standing{state: ledger.Running}
}

// publish tells of the rule's state in the log, in metrics, in the ledger and on its ConfigMap.
func (s *supervisor) publish(t *tenure, w *wish, now standing) {
	if now.pending {
		s.counted.Store(false)
		return
	}
	if t == nil && s.entry.Revision == w.revision && s.entry.State != "" {
		now = standing{state: s.entry.State, message: s.entry.Message} // The leader knows more.
	} else if t == nil && now.state == ledger.Running {
		return // Only a leader can admit it.
	}
	s.show(now)
	if t == nil {
		return
	}
	before := s.entry
	counted := s.count()
	err := s.update(t, func(entry *ledger.Entry) {
		entry.Origin, entry.Source, entry.Revision, entry.RemovedAt = w.origin, w.file, w.revision, time.Time{}
		entry.State, entry.Message, entry.Objects, entry.Children = now.state, now.message, counted.objects, counted.children
		entry.Failing, entry.Failure = counted.failures.Count, counted.failures.First
	})
	if err != nil {
		s.log.Debug("cannot store the rule's state", "error", err)
		s.again(retryTime)
	} else if before.State != s.entry.State || before.Message != s.entry.Message || before.Revision != s.entry.Revision || !before.RemovedAt.IsZero() {
		s.announce(w.configMap, now.event(s.name, w.revision))
	}
}

func (s *supervisor) show(now standing) {
	if now == s.shown {
		return
	}
	s.shown = now
	s.Metrics.SetState(s.name, now.state)
	level, text := slog.LevelInfo, now.state
	if now.message != "" {
		level, text = slog.LevelWarn, text+": "+now.message
	}
	s.log.Log(context.Background(), level, text)
	if s.StateChanged != nil {
		s.StateChanged(s.name, now.state, now.message)
	}
}

func (now standing) event(rule, revision string) world.Event {
	event := world.Event{Type: "Normal", Reason: now.state, Message: fmt.Sprintf("rule %s is %s at revision %s", rule, now.state, revision)}
	if now.message != "" {
		event.Type, event.Message = "Warning", fmt.Sprintf("rule %s is %s: %s", rule, now.state, now.message)
	}
	return event
}

// announce puts an Event on the ConfigMap that a rule came from, if it came from one.
func (e *engine) announce(configMap *object.Object, event world.Event) {
	if t := e.tenure.Load(); t != nil && configMap != nil {
		if err := e.clusters.Event(t.lost, configMap, event); err != nil {
			e.Log.Debug("cannot record an Event", "error", err)
		}
	}
}
