package engine

import (
	"context"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/supervisor"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// ruleSync watches the sources of rules, and passes what they declare on to the supervisors.
type ruleSync struct {
	supervisors *supervisor.Set
	ledger      *ledger.Ledger
	objects     ruleobject.Sources
	log         *slog.Logger
	// onSynced is called once the supervisors have been given a set of rules.
	onSynced func(*ruleset.Set)
	// loader caches compiled rules, so that an edit compiles only the rules that it changed.
	loader rules.InstanceLoader
	// compiled holds the rules of the last sync.
	compiled sets.Set[*rules.Rule]
	// reported holds the problems that the last sync found, so that each is logged once for as long as it lasts.
	reported sets.Set[string]
}

// run syncs whenever a source changes or resync is notified, until ctx is done.
func (s *ruleSync) run(ctx context.Context, sources []source.Source, resync <-chan struct{}) {
	type update struct {
		source   int
		snapshot source.Snapshot
	}
	updates := make(chan update)
	var watches sync.WaitGroup
	defer watches.Wait()
	for i, src := range sources {
		watches.Go(func() {
			err := src.Watch(ctx, func(snapshot source.Snapshot) {
				select {
				case updates <- update{source: i, snapshot: snapshot}:
				case <-ctx.Done():
				}
			})
			if err != nil {
				s.log.Error("cannot watch a source of rules", "error", err)
			}
		})
	}
	snapshots := make([]source.Snapshot, len(sources))
	synced := sets.New[int]()
	for {
		select {
		case <-ctx.Done():
			return
		case u := <-updates:
			snapshots[u.source] = u.snapshot
			synced.Insert(u.source)
		case <-resync:
		}
		// Wait until every source has been read once. Otherwise a rule that has moved to an unread source would be
		// taken as removed.
		if synced.Len() == len(sources) {
			set := ruleset.Load(&s.loader, snapshots)
			s.logCompiled(set)
			s.reportProblems(set, s.supervisors.Sync(set))
			s.onSynced(set)
			set.PublishLibraries(s.objects)
		}
	}
}

// logCompiled logs each rule that this sync has had to compile.
func (s *ruleSync) logCompiled(set *ruleset.Set) {
	for _, rule := range set.Loaded.Rules {
		if !s.compiled.Has(rule) {
			s.log.Debug("compiled", "rule", rule.Name, "revision", rule.Revision)
		}
	}
	s.compiled = sets.New(set.Loaded.Rules...)
}

// reportProblems logs each new problem with the sources, unless some rule's status already shows it.
func (s *ruleSync) reportProblems(set *ruleset.Set, desired map[rules.ID]*ruleset.Desired) {
	current := sets.New[string]()
	for _, d := range desired {
		current.Insert(d.LoadError)
	}
	isNew := func(problem string) bool {
		seen := current.Has(problem) || s.reported.Has(problem)
		current.Insert(problem)
		return !seen
	}
	for _, snapshot := range set.Snapshots {
		if snapshot.Err != nil && isNew(snapshot.Err.Error()) {
			s.log.Error(snapshot.Err.Error())
		}
	}
	for _, err := range set.Loaded.Unreadable {
		if isNew(err.Error()) {
			s.log.Error(err.Error())
			event := world.Event{Type: corev1.EventTypeWarning, Reason: ledger.Invalid, Message: err.Error()}
			s.supervisors.RecordEvent(set.Locations[err.File], event)
		}
	}
	for _, entry := range s.ledger.Entries() {
		if desired[rules.ID{Name: entry.Name}] == nil && isNew("foreign "+entry.Name) {
			s.log.Warn("not run, as it came from "+entry.Origin+", which this run was not given; "+
				"its finalizers and its last state stay", "rule", entry.Name)
		}
	}
	// An engine that serves objects usually starts before there are any.
	if len(desired) == 0 && len(s.objects) == 0 && isNew("no rules") {
		s.log.Warn("the sources hold no rule")
	}
	s.reported = current
}
