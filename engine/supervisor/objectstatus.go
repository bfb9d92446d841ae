package supervisor

import (
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/rules"
)

// objectSink is the statusSink that shows a rule's status in its Rule object. It belongs to the supervisor's goroutine.
type objectSink struct {
	sources ruleobject.Sources
	ledger  ledgerStore
	// lintErrors is what the check against the cluster last found, in lintRevision.
	lintErrors   []*rules.Error
	lintRevision string
}

func (s *objectSink) noteLint(rule *rules.Rule, errs []*rules.Error) {
	s.lintRevision, s.lintErrors = rule.Revision, errs
}

func (s *objectSink) writeStatus(_ *LeaderTerm, rule rules.ID, update statusUpdate) error {
	// If the object of a removed rule still exists, its source says why it is not served.
	if !update.IsObject() || update.status.state == ledger.Removed {
		return nil
	}
	errs := update.Errors
	if errs == nil && update.revision == s.lintRevision {
		errs = s.lintErrors
	}
	entry, _ := s.ledger.Entry(rule.String())
	s.sources.Publish(update.Origin, update.Holder, ruleobject.Status{
		State:           update.status.state,
		Message:         update.status.message,
		Revision:        update.revision,
		RunningRevision: entry.GoodRevision,
		Errors:          ruleobject.FieldErrors(update.File, errs),
		Counts:          new(ruleobject.Counts(update.counts)),
	})
	return nil
}
