package supervisor

import (
	"slices"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/rules"
)

// start stores an admitted state in the ledger, and then activates its revisions. The ledger is written first, so that
// no finalizer or child can exist that it does not account for.
func (s *supervisor) start(term *LeaderTerm, t transition) error {
	state := t.to
	// An approval covers the first start of a revision. At a later one, inputs may have changed that nobody has seen.
	deletesApproved := t.from.MovesBack(state) && t.moveBackApproved
	if t.approved && t.isNewText() && state.Progress == nil {
		deletesApproved = true
	} else if t.approved && t.isNewText() {
		state.Progress = new(*state.Progress)
		state.Progress.Approved = true
	}

	before, inherited := s.entry.lastOrFormer(state.Settings), s.entry.withFormer(state.Settings)
	after := s.withState(before, state)
	s.addToHistory(term, before, after, state.Settings.Formerly)
	at := s.desired.Load().Location
	lastRollout := max(before.LastRollout, s.rollouts.unrecorded, state.Progress.Serial())
	err := s.entry.update(term, func(entry *ledger.Entry) {
		entry.Inherit(inherited)
		if entry.Text == "" {
			entry.HeldDeletes = inherited.HeldDeletes
		}
		for _, r := range t.revisions {
			entry.Inherit(ledger.Entry{ChildScopes: r.cache.StaticChildScopes()})
			// A suspended rule adds no finalizer, and nobody has checked that the engine could take its finalizer off.
			if !state.Settings.Suspend {
				entry.Inherit(ledger.Entry{Finalizers: r.cache.FinalizerScopes()})
			}
		}
		entry.LastRollout = lastRollout
		entry.Text, entry.GoodRevision, entry.GoodSince = after.Text, after.GoodRevision, after.GoodSince
		entry.Rollout, entry.CandidateText = after.Rollout, after.CandidateText
		storeLocation(entry, at)
	})
	if err != nil {
		return err
	}
	s.rollouts.unrecorded = 0
	if err := s.recordFirstRuns(term, state); err != nil {
		return err
	}
	// The supervisor of the rule's former name can delete its entry now that it has been copied.
	s.peers.requeue(rules.ID{Name: state.Settings.Formerly})
	for _, r := range t.revisions {
		r.moveBack = admission{}
	}
	active := s.executor.activate(term, state, t.revisions, deletesApproved)
	now := s.options.Clock.Now()
	active.nextScopeCleanup = now.Add(scopeCleanupInterval)
	// The counts are incomplete until the first passes have finished.
	s.status.counts.updatedAt = now
	return nil
}

// withState returns an entry with the texts and the rollout of a state. A text whose revision is unchanged stays.
func (s *supervisor) withState(entry ledger.Entry, state rollout.State) ledger.Entry {
	if entry.GoodRevision != state.Stable.Revision {
		entry.Text, entry.GoodRevision, entry.GoodSince = state.Stable.Text, state.Stable.Revision, s.options.Now()
	}
	if state.Progress == nil {
		entry.CandidateText = ""
	} else if entry.Rollout == nil || entry.Rollout.Candidate != state.Candidate.Revision {
		entry.CandidateText = state.Candidate.Text
	}
	entry.Rollout = state.Progress
	return entry
}

// addToHistory stores the revisions that are leaving the rule's entry. The engine never reads them, so a failure does
// not keep the new revision from starting.
func (s *supervisor) addToHistory(term *LeaderTerm, before, after ledger.Entry, formerly string) {
	var leaving []ledger.Revision
	for _, old := range before.Revisions() {
		if slices.ContainsFunc(after.Revisions(), func(r ledger.Revision) bool { return r.Revision == old.Revision }) {
			continue
		}
		// A candidate gives way to the same text with other settings, or else is given up.
		continues := after.Rollout != nil && before.Rollout != nil && after.Rollout.ID == before.Rollout.ID
		if old.Fate == ledger.Stable || continues {
			old.Fate = ledger.Replaced
		} else {
			old.Fate = ledger.Aborted
		}
		leaving = append(leaving, old)
	}
	if len(leaving) == 0 {
		return
	}
	if err := s.ledger.AddToHistory(term.WriteCtx, s.entry.name, formerly, leaving); err != nil {
		s.log.Warn("cannot add to the rule's history", "error", err)
	}
}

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
