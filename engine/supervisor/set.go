package supervisor

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// Environment is what the supervisors of one engine share.
type Environment struct {
	Options     *Options
	Ledger      *ledger.Ledger
	Pool        *clusters.Pool
	Queue       *queue.Queue
	Checkpoints *replay.Checkpoints
	Objects     ruleobject.Sources
	// Term returns the current leader term, or nil on standby.
	Term func() *LeaderTerm
	// Go runs a function in a goroutine, with a context that lasts as long as the engine.
	Go func(func(context.Context))
}

// Set holds the supervisor of each rule. It is safe for concurrent use.
type Set struct {
	env       Environment
	events    holderEvents
	tenants   *tenantLimits
	readyOnce sync.Once

	mu   sync.RWMutex
	byID map[rules.ID]*supervisor
}

// NewSet returns a Set without supervisors.
func NewSet(env Environment) *Set {
	events := holderEvents{recorder: env.Pool, log: env.Pool.Log}
	return &Set{env: env, events: events, tenants: newTenantLimits(), byID: map[rules.ID]*supervisor{}}
}

// Sync hands each rule's desired state to its supervisor, starts the supervisors that are missing, and returns the
// desired states.
func (set *Set) Sync(loaded *ruleset.Set) map[rules.ID]*ruleset.Desired {
	defer set.checkReady()
	set.mu.Lock()
	defer set.mu.Unlock()
	supervised := map[rules.ID]ruleset.Location{}
	for id, s := range set.byID {
		supervised[id] = s.desired.Load().Location
	}
	desired := loaded.Desired(set.env.Ledger.Entries(), supervised)
	for id, d := range desired {
		if s := set.byID[id]; s == nil {
			set.byID[id] = set.start(id, d)
		} else if !s.desired.Swap(d).Equal(d) {
			s.requeue.now()
		}
	}
	return desired
}

// start creates a supervisor, and starts its goroutine.
func (set *Set) start(id rules.ID, desired *ruleset.Desired) *supervisor {
	env := set.env
	log := env.Pool.Log.With("rule", id.String())
	objectStatus := &objectSink{sources: env.Objects, ledger: env.Ledger}
	deps := dependencies{
		options:     env.Options,
		log:         log,
		ledger:      env.Ledger,
		cluster:     liveCluster{pool: env.Pool, log: log, onLint: objectStatus.noteLint},
		queue:       env.Queue,
		peers:       set,
		checkpoints: env.Checkpoints,
		namespaces:  env.Pool.Namespaces,
		term:        env.Term,
		sinks:       []statusSink{objectStatus, set.events},
	}
	if tenant := id.Tenant(); tenant != "" {
		deps = set.tenants.apply(tenant, deps)
	}
	s := newSupervisor(id, desired, deps)
	// Rules that are loaded together open their watches in one batch, so that each kind is listed only once.
	watchesOpened := env.Pool.BatchWatches()
	env.Go(func(ctx context.Context) { s.run(ctx, watchesOpened) })
	return s
}

// Process handles one work item of the queue.
func (set *Set) Process(term *LeaderTerm, key queue.Key) {
	if s := set.get(key.Rule); s != nil {
		s.executor.process(term, key)
	}
}

// RequeueAll makes every supervisor reconcile.
func (set *Set) RequeueAll() { set.each(func(s *supervisor) { s.requeue.now() }) }

// ResetTimers makes every object and every rollout set its timer again.
func (set *Set) ResetTimers() {
	set.each(func(s *supervisor) {
		s.executor.enqueueAll(true)
		s.requeue.now()
	})
}

// RecordEvent records an Event on the object that holds the text at a location, if there is one.
func (set *Set) RecordEvent(at ruleset.Location, event world.Event) {
	set.events.record(set.env.Term(), at, event)
}

// Gauges returns the metrics of all rules and of their caches.
func (set *Set) Gauges() metrics.Gauges {
	gauges := metrics.Gauges{Rules: map[string]metrics.RuleGauges{}}
	gauges.CacheObjects, gauges.Watches = set.env.Pool.Sizes()
	gauges.RequestLimits = set.env.Pool.RequestLimits()
	set.each(func(s *supervisor) { gauges.Rules[s.id.String()] = s.executor.gauges() })
	return gauges
}

// LogRemainingFinalizers tells the user at shutdown which finalizers will block deletions until an engine runs.
func (set *Set) LogRemainingFinalizers() {
	instance, namespace := set.env.Pool.Instance, set.env.Pool.Namespace
	set.each(func(s *supervisor) {
		if r := s.executor.activeRevision(); r != nil && r.rule.Finalizer != nil {
			s.log.Info(fmt.Sprintf("the finalizer %s stays on the rule's objects, whose deletion waits for an engine; "+
				"to take it off, run: windvane release --instance %s -n %s",
				pass.FinalizerName(instance, r.rule), instance, namespace))
		}
	})
}

// get returns a rule's supervisor, or nil.
func (set *Set) get(id rules.ID) *supervisor {
	set.mu.RLock()
	defer set.mu.RUnlock()
	return set.byID[id]
}

func (set *Set) each(visit func(*supervisor)) {
	set.mu.RLock()
	defer set.mu.RUnlock()
	for _, s := range set.byID {
		visit(s)
	}
}

func (set *Set) requeue(id rules.ID) {
	if s := set.get(id); s != nil {
		s.requeue.now()
	}
}

func (set *Set) isRunning(id rules.ID) bool {
	s := set.get(id)
	return s != nil && s.executor.activeRevision() != nil
}

func (set *Set) defines(kind schema.GroupVersionKind) (found bool) {
	set.each(func(s *supervisor) {
		if rule := s.desired.Load().Rule; rule != nil && !found {
			_, found = catalog.DefinedBy(rule)[kind]
		}
	})
	return found
}

func (set *Set) forgetIfRemoved(s *supervisor) bool {
	// The lock keeps sync from handing the rule back to a supervisor that is about to exit.
	set.mu.Lock()
	defer set.mu.Unlock()
	removed := s.desired.Load().Removed()
	if removed {
		delete(set.byID, s.id)
		s.options.Metrics.Forget(s.id.String())
	}
	return removed
}

func (set *Set) checkReady() {
	ready := true
	set.each(func(s *supervisor) { ready = ready && s.ready.Load() })
	if ready && set.env.Options.Ready != nil {
		set.readyOnce.Do(set.env.Options.Ready)
	}
}
