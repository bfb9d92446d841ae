package supervisor

import (
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout"
)

// recordFirstRuns stores the time from which objects are new to a watch with existing: false, unless it is stored
// already. That is the time at which the API server has just stored the revision.
func (s *supervisor) recordFirstRuns(term *LeaderTerm, state rollout.State) error {
	if _, missing := s.entry.last.FirstRuns.With(0, state.Running()...); !missing {
		return nil
	}
	now := s.ledger.WrittenAt(s.entry.name)
	err := s.entry.update(term, func(entry *ledger.Entry) {
		entry.FirstRuns, _ = entry.FirstRuns.With(now, state.Running()...)
	})
	if err != nil {
		return err
	}
	// A creationTimestamp has whole seconds. Once this one is over, whatever is made while the rule runs is newer.
	select {
	case <-s.options.Clock.After(time.Second):
	case <-term.WorkCtx.Done():
	}
	return nil
}
