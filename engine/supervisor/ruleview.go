package supervisor

import (
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/rules"
)

// busyDelay is how long a rule must have a backlog without a break before it is shown as busy. A single event is
// handled sooner, and so causes no write of the status.
const busyDelay = 400 * time.Millisecond

// Views works out the status that is published of each rule. It is not safe for concurrent use.
type Views struct {
	set        *Set
	readsFiles bool
	byName     map[string]*ruleView
}

// NewViews returns the views of a set's rules. readsFiles says that the engine reads rules from files.
func NewViews(set *Set, readsFiles bool) *Views { return &Views{set: set, readsFiles: readsFiles} }

// Update returns the status of each rule, sorted by name. published returns what an earlier process has published.
func (v *Views) Update(published func(name string) status.Rule, now time.Time) (statuses []status.Rule) {
	supervisors := map[string]*supervisor{}
	v.set.each(func(s *supervisor) { supervisors[s.id.String()] = s })
	entries := v.set.env.Ledger.Entries()
	for name, s := range supervisors {
		if _, stored := v.set.env.Ledger.Entry(name); !stored && !s.desired.Load().Removed() {
			entries = append(entries, ledger.Entry{Name: name})
		}
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return strings.Compare(a.Name, b.Name) })

	views := make(map[string]*ruleView, len(entries))
	for _, entry := range entries {
		view := v.byName[entry.Name]
		if view == nil {
			view = newRuleView(published(entry.Name), v.readsFiles)
		}
		views[entry.Name] = view
		statuses = append(statuses, view.update(entry, supervisors[entry.Name], now))
	}
	v.byName = views
	return statuses
}

// Resuming reports whether, at the last update, the status of a running rule was still that of an earlier process.
func (v *Views) Resuming() bool {
	for _, view := range v.byName {
		if view.resuming && view.isStarting {
			return true
		}
	}
	return false
}

// ruleView works out the published status of one rule, from its ledger entry and its runner.
type ruleView struct {
	// last is the status of the last update. Before the first, it is what an earlier process has published.
	last status.Rule
	// earlier is the list of objects that an earlier process has published.
	earlier []status.Object
	// readsFiles is true if the engine has rules from files, whose libraries may become part of any rule's text.
	readsFiles bool
	// resuming is true until the first passes after a restart are over, or have written something. Until then the
	// earlier status stands, so that a restart on a settled cluster causes no write.
	resuming bool
	// isStarting is true if this process is to run the rule, and has not yet been through all its objects.
	isStarting bool

	// runner is the one that was active at the last update, and progress what it reported then.
	runner   *runner.Runner
	progress runner.Progress
	// hasCaughtUp is true once the runner has been without a backlog.
	hasCaughtUp bool
	// behindSince is when the present backlog was first seen, and idleSince when its absence was. One of them is zero.
	behindSince, idleSince time.Time
	// listedVersion is the Version of the progress from which last.Unreconciled was made, or -1.
	listedVersion int
}

func newRuleView(published status.Rule, readsFiles bool) *ruleView {
	return &ruleView{
		last: published, earlier: published.Unreconciled, readsFiles: readsFiles, resuming: published.Name != "",
	}
}

// update returns the rule's status. s is nil for a rule from a source that this process was not given.
func (v *ruleView) update(entry ledger.Entry, s *supervisor, now time.Time) status.Rule {
	next := status.RuleOf(entry)
	v.resuming = v.resuming && entry.GoodRevision == v.last.GoodRevision && next.State == v.last.State
	if entry.GoodRevision == v.last.GoodRevision && v.last.Name != "" {
		next.WritesSecrets = v.last.WritesSecrets
	}
	next.Texts = v.keptTexts(&next)
	if s != nil {
		v.addDesired(&next, s.desired.Load())
		if r := s.executor.activeRevision(); r != nil {
			v.addProgress(&next, r, now)
		}
	}
	// The ledger says Running from the last process on, while the watches of this one still sync.
	v.isStarting = s != nil && next.State == ledger.Running && !v.hasCaughtUp
	next.Busy = next.Busy || v.isStarting
	next.WritesSecrets = next.WritesSecrets || entry.Rollout.IsActive()
	if v.resuming {
		next.Busy, next.Unreconciled, next.Omitted = v.last.Busy, v.last.Unreconciled, v.last.Omitted
		next.Counts, next.NotReady = v.last.Counts, v.last.NotReady
	}
	v.last = next
	return next
}

// keptTexts returns the texts that are published already, and whose revisions still matter. The ledger's own text is
// never published, because nothing says where it came from.
func (v *ruleView) keptTexts(next *status.Rule) map[string]string {
	texts := map[string]string{}
	for _, revision := range next.Revisions() {
		if text, found := v.last.Texts[revision]; found {
			texts[revision] = text
		}
	}
	return texts
}

func (v *ruleView) addDesired(next *status.Rule, desired *ruleset.Desired) {
	switch {
	case desired.Removed():
		next.Busy = next.State != ledger.Removed
	case desired.Revision != next.Revision, next.State == ledger.Removed:
		next.Starting = desired.Revision
	}
	inOwnNamespace := desired.Origin == source.ConfigMaps || desired.Origin == ruleobject.Origin
	if desired.Rule != nil && inOwnNamespace && !v.readsFiles {
		next.Texts[desired.Revision] = desired.Rule.Text
	}
}

// addProgress adds what the active revision knows about the rule's objects.
func (v *ruleView) addProgress(next *status.Rule, r *activation, now time.Time) {
	if r.runner != v.runner {
		v.runner, v.hasCaughtUp, v.listedVersion = r.runner, false, -1
		v.behindSince, v.idleSince = time.Time{}, time.Time{}
	}
	if r.rule.Revision == next.GoodRevision {
		next.WritesSecrets = slices.ContainsFunc(r.rule.AllActions(), func(a *rules.Action) bool {
			return a.SecretPaths != nil
		})
	}
	syncing := r.cache.Syncing()
	progress := r.runner.Progress()
	next.Busy = v.isBusy(progress, syncing, now) || next.Busy
	// An object that waited for a watch to sync is tried again shortly, so the first idle moment is not the end.
	isIdle := !v.idleSince.IsZero() && now.Sub(v.idleSince) >= busyDelay
	v.resuming = v.resuming && !progress.Wrote && !isIdle
	if v.resuming {
		return
	}
	next.Counts, next.NotReady = countsOf(progress), v.last.NotReady
	next.Unreconciled, next.Omitted, next.Failure = v.last.Unreconciled, v.last.Omitted, v.last.Failure
	if progress.Version != v.listedVersion {
		v.listedVersion = progress.Version
		next.Unreconciled, next.Omitted = status.Summarize(r.runner.Unreconciled(), v.earlier)
		next.NotReady = status.SummarizeNotReady(r.runner.NotReady())
		next.Failure = ledger.StoredMessage(r.runner.FirstFailure())
	}
}

// isBusy reports whether the runner has not yet been through all its objects, or has had a backlog for busyDelay.
func (v *ruleView) isBusy(progress runner.Progress, syncing bool, now time.Time) bool {
	behind := progress.Behind > 0 || syncing
	hadBreak := progress.CaughtUp != v.progress.CaughtUp && !syncing
	v.progress = progress
	if !behind {
		v.hasCaughtUp, v.behindSince = true, time.Time{}
		if v.idleSince.IsZero() {
			v.idleSince = now
		}
		return false
	}
	v.idleSince = time.Time{}
	if hadBreak || v.behindSince.IsZero() {
		v.hasCaughtUp, v.behindSince = v.hasCaughtUp || hadBreak, now
	}
	return !v.hasCaughtUp || now.Sub(v.behindSince) >= busyDelay
}
