package engine

import (
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/rules"
)

// objectSources holds the sources of Rule and Library objects. It is empty without --rule-objects.
type objectSources []*ruleobject.Source

func newObjectSources(config *Config, pool *clusters.Pool) (sources objectSources) {
	if config.RuleObjects {
		sources = append(sources, ruleobject.NewSource(pool, nil))
	}
	if config.Tenants != nil {
		sources = append(sources, ruleobject.NewSource(pool, config.Tenants))
	}
	return sources
}

func isObjectOrigin(origin string) bool {
	return origin == ruleobject.Origin || origin == ruleobject.TenantOrigin
}

// ruleObjectID returns the ID of the rule that a Rule object declares, and false for any other location.
func (l location) ruleObjectID() (rules.ID, bool) {
	id := rules.ID{Name: l.holder.Name}
	if l.origin == ruleobject.TenantOrigin {
		id = rules.TenantID(l.holder.Namespace, l.holder.Name)
	}
	return id, l.holder.Kind.Kind == "Rule"
}

// publish sets the status of the object at a location. It does nothing for a file or a ConfigMap.
func (sources objectSources) publish(at location, status ruleobject.Status) {
	for _, source := range sources {
		if source.Origin() == at.origin {
			source.Statuses.Publish(at.holder, status)
		}
	}
}

// publishLibraries sets the status of each Library object.
func (sources objectSources) publishLibraries(set *ruleSet) {
	byFile := map[string][]*rules.Error{}
	for _, err := range set.unreadableObjects {
		byFile[err.File] = append(byFile[err.File], err)
	}
	for _, invalid := range set.loaded.InvalidLibraries {
		byFile[invalid.Position.File] = invalid.Errors
	}
	for file, at := range set.locations {
		if at.holder.Kind.Kind != "Library" {
			continue
		}
		status := ruleobject.Status{State: ruleobject.Valid}
		if errs := byFile[file]; errs != nil {
			status = ruleobject.Status{
				State: ledger.Invalid, Message: summarize(errs), Errors: ruleobject.FieldErrors(file, errs),
			}
		}
		sources.publish(at, status)
	}
}

// objectSink is the statusSink that shows a rule's status in its Rule object. It belongs to the supervisor's goroutine.
type objectSink struct {
	sources objectSources
	ledger  ledgerStore
	// lintErrors is what the check against the cluster last found, in lintRevision.
	lintErrors   []*rules.Error
	lintRevision string
}

func (s *objectSink) noteLint(rule *rules.Rule, errs []*rules.Error) {
	s.lintRevision, s.lintErrors = rule.Revision, errs
}

func (s *objectSink) writeStatus(_ *leaderTerm, rule rules.ID, update statusUpdate) error {
	// If the object of a removed rule still exists, its source says why it is not served.
	if !isObjectOrigin(update.origin) || update.status.state == ledger.Removed {
		return nil
	}
	errs := update.errors
	if errs == nil && update.revision == s.lintRevision {
		errs = s.lintErrors
	}
	entry, _ := s.ledger.Entry(rule.String())
	s.sources.publish(update.location, ruleobject.Status{
		State:           update.status.state,
		Message:         update.status.message,
		Revision:        update.revision,
		RunningRevision: entry.GoodRevision,
		Errors:          ruleobject.FieldErrors(update.file, errs),
		Counts: &ruleobject.Counts{
			Objects:  update.counts.objects,
			Children: update.counts.children,
			Waiting:  update.counts.waiting,
			Stalled:  update.counts.stalled,
			Failing:  update.counts.failures.Count,
			Failure:  update.counts.failures.First,
		},
	})
	return nil
}
