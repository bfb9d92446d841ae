package engine

import (
	"slices"
	"sync"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/rules"
)

// supervisorSet holds the supervisor of each rule. It is safe for concurrent use.
type supervisorSet struct {
	ledger ledgerStore
	// start creates a supervisor, and starts its goroutine.
	start func(rules.ID, *desiredRule) *supervisor
	// onReady, which may be nil, is called once every supervisor is ready.
	onReady   func()
	readyOnce sync.Once

	mu   sync.RWMutex
	byID map[rules.ID]*supervisor
}

func newSupervisorSet(
	ledger ledgerStore, onReady func(), start func(rules.ID, *desiredRule) *supervisor,
) *supervisorSet {
	return &supervisorSet{ledger: ledger, start: start, onReady: onReady, byID: map[rules.ID]*supervisor{}}
}

// sync hands each rule's desired state to its supervisor, starts the supervisors that are missing, and returns the
// desired states.
func (set *supervisorSet) sync(loaded *ruleSet) map[rules.ID]*desiredRule {
	defer set.checkReady()
	set.mu.Lock()
	defer set.mu.Unlock()
	known := map[rules.ID]location{}
	for _, entry := range set.ledger.Entries() {
		known[rules.ID{Name: entry.Name}] = location{origin: entry.Origin, file: entry.Source}
	}
	for id, s := range set.byID {
		known[id] = s.desired.Load().location
	}
	desired := loaded.desiredRules(known, func(name string) bool {
		entry, _ := set.ledger.Entry(name)
		return entry.Text != ""
	})
	set.refuseClashes(loaded, desired)
	for id, d := range desired {
		if s := set.byID[id]; s == nil {
			set.byID[id] = set.start(id, d)
		} else if !s.desired.Swap(d).equal(d) {
			s.requeue.now()
		}
	}
	return desired
}

// refuseClashes makes each rule invalid that defines the kind of another rule.
func (set *supervisorSet) refuseClashes(loaded *ruleSet, desired map[rules.ID]*desiredRule) {
	// Compiling the last good revisions is needed only if there may be a clash.
	defines := slices.ContainsFunc(loaded.loaded.Rules, func(rule *rules.Rule) bool { return rule.Definition != nil })
	if !defines {
		return
	}
	var running []*rules.Rule
	for _, entry := range set.ledger.Entries() {
		d := desired[rules.ID{Name: entry.Name}]
		switch {
		case d == nil, d.removed() && d.successor == "":
		case d.rule != nil && d.revision == entry.GoodRevision:
			running = append(running, d.rule)
		default:
			if rule := entry.Rule(); rule != nil {
				running = append(running, rule)
			}
		}
	}
	for name, clash := range crd.Clashes(loaded.loaded.Rules, running) {
		d := desired[rules.ID{Name: name}]
		d.rule, d.loadError = nil, clash.Error()
	}
}

// get returns a rule's supervisor, or nil.
func (set *supervisorSet) get(id rules.ID) *supervisor {
	set.mu.RLock()
	defer set.mu.RUnlock()
	return set.byID[id]
}

func (set *supervisorSet) each(visit func(*supervisor)) {
	set.mu.RLock()
	defer set.mu.RUnlock()
	for _, s := range set.byID {
		visit(s)
	}
}

func (set *supervisorSet) requeueAll() { set.each(func(s *supervisor) { s.requeue.now() }) }

func (set *supervisorSet) requeue(id rules.ID) {
	if s := set.get(id); s != nil {
		s.requeue.now()
	}
}

func (set *supervisorSet) isRunning(id rules.ID) bool {
	s := set.get(id)
	return s != nil && s.executor.activeRevision() != nil
}

func (set *supervisorSet) forgetIfRemoved(s *supervisor) bool {
	// The lock keeps sync from handing the rule back to a supervisor that is about to exit.
	set.mu.Lock()
	defer set.mu.Unlock()
	removed := s.desired.Load().removed()
	if removed {
		delete(set.byID, s.id)
		s.config.Metrics.Forget(s.id.String())
	}
	return removed
}

func (set *supervisorSet) checkReady() {
	ready := true
	set.each(func(s *supervisor) { ready = ready && s.ready.Load() })
	if ready && set.onReady != nil {
		set.readyOnce.Do(set.onReady)
	}
}
