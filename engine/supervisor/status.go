package supervisor

import (
	"context"
	"errors"
	"log/slog"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/rules"
)

// ruleStatus is the state of a rule or of one of its revisions, such as ledger.Running, with an optional message.
type ruleStatus struct {
	state, message string
	// pending means that the state is not known yet, for example while watches sync. The previous status stays visible.
	pending bool
}

// isWarning reports whether the message tells of a problem. That of a rollout only says how far it has come.
func (s ruleStatus) isWarning() bool { return s.message != "" && s.state != ledger.RollingOut }

// statusOf returns the status of a rule that an error keeps from running.
func statusOf(err error) ruleStatus {
	state := ledger.Waiting
	if errors.As(err, new(*kube.DeniedError)) {
		state = ledger.Forbidden
	} else if errors.As(err, new(*crd.InvalidError)) || errors.As(err, new(*kube.NotWatchableError)) {
		state = ledger.Invalid
	}
	return ruleStatus{state: state, message: err.Error()}
}

// statusReporter publishes the status of one rule. It belongs to the supervisor's goroutine.
type statusReporter struct {
	id      rules.ID
	options *Options
	log     *slog.Logger
	entry   *ruleEntry
	requeue *requeuer
	counts  *countThrottle
	// sinks are written in order. The ledger comes first, so the others show nothing that has not been stored.
	sinks []statusSink
	// shown is the status that the log and the metrics last showed.
	shown ruleStatus
}

// report publishes the status of the desired revision. Every replica shows it in its log and metrics, and the leader
// also writes it to the sinks.
func (s *statusReporter) report(
	term *LeaderTerm, desired *ruleset.Desired, status ruleStatus, held *deleteguard.Hold, rollout *progress.Rollout,
) {
	stored := s.entry.last
	switch {
	case status.pending:
		// The previous status stays visible.
	case term != nil:
		s.show(status)
		sameStatus := stored.State == status.state && stored.Message == ledger.StoredMessage(status.message)
		err := s.write(term, statusUpdate{
			Location:   desired.Location,
			status:     status,
			revision:   desired.Revision,
			text:       desired.Text(),
			held:       held,
			rollout:    rollout,
			counts:     s.counts.next(stored.Counts),
			transition: !sameStatus || stored.Revision != desired.Revision || !stored.RemovedAt.IsZero(),
		})
		if err != nil {
			s.requeue.retry("cannot store the rule's state", err)
		}
	case stored.Revision == desired.Revision && stored.State != "":
		// A standby does not run the admission checks, so it prefers what the leader has stored about this revision.
		s.show(ruleStatus{state: stored.State, message: stored.Message})
	case status.state != ledger.Running:
		// Until the leader has admitted the revision, a standby can tell that it is broken but not that it runs.
		s.show(status)
	}
}

// reportRemoved tells the sinks that the rule has been found missing from its source.
func (s *statusReporter) reportRemoved(term *LeaderTerm, desired *ruleset.Desired) error {
	return s.write(term, statusUpdate{
		Location:   desired.Location,
		status:     ruleStatus{state: ledger.Removed},
		revision:   s.entry.last.Revision,
		transition: true,
	})
}

func (s *statusReporter) write(term *LeaderTerm, update statusUpdate) error {
	for _, sink := range s.sinks {
		if err := sink.writeStatus(term, s.id, update); err != nil {
			return err
		}
	}
	return nil
}

// show reports a change of status within this process: in the log, in the metrics and to Options.StateChanged.
func (s *statusReporter) show(status ruleStatus) {
	if status == s.shown {
		return
	}
	s.shown = status
	s.options.Metrics.SetState(s.id.String(), status.state)
	level, text := slog.LevelInfo, status.state
	if status.message != "" {
		text += ": " + status.message
	}
	if status.isWarning() {
		level = slog.LevelWarn
	}
	s.log.Log(context.Background(), level, text)
	if s.options.StateChanged != nil {
		s.options.StateChanged(s.id.String(), status.state, status.message)
	}
}
