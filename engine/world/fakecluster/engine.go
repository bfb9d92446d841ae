package fakecluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/httpclient"
	"windvane.dev/windvane/rules"
)

const (
	instance = "test"
	// maxPasses is how many work items one object may have without the clock moving. More means an endless loop.
	maxPasses = 1000
	// maxTimers is how many timers one Advance may fire.
	maxTimers = 200_000
)

// Config says what an Engine runs, and where.
type Config struct {
	Rules []*rules.Rule
	// CRDs are served by every cluster, and the kinds that rules define by the engine's own.
	CRDs []map[string]any
	// MergeCRD returns the CRD that replaces a stored one when a rule's define changes, or why none may.
	MergeCRD func(stored, definition map[string]any) (map[string]any, error)
	// Clusters maps the name of each remote cluster to the windvane.dev/namespaces annotation of its Secret.
	Clusters map[string]string
	// Now is where the clock starts. Zero is the beginning of 2030.
	Now  time.Time
	Send func(context.Context, world.Request) (world.Response, error)
	// Observe is called after every work item.
	Observe func(rule string, ref object.Ref, outcome runner.Outcome)
	// StateChanged is called each time a rule's state or message changes.
	StateChanged func(rule, state, message string)
	// Whole turns off field projection, so that passes see every field. Tests use it to show that projection changes no
	// result.
	Whole bool
}

// Engine runs rules against its servers. It starts no goroutine: all work happens inside Settle and Advance.
type Engine struct {
	config  Config
	now     time.Time
	servers map[string]*Server
	signer  *marks.Signer
	// supervisors holds one for each rule, in the order in which they were given.
	supervisors []*supervisor
	// definitions holds the CRDs that rules have defined, by name.
	definitions map[string]map[string]any
	// finalized is the part of the ledger that is not in the supervisors.
	finalized pass.FinalizedInMemory
	// missed holds the changes since the last Stop, which the next Start replays for hooks.
	missed []event
	runState
}

// runState is what an engine holds only in memory, and loses when it stops.
type runState struct {
	isRunning bool
	// events holds the changes that have not been delivered to the rules yet, in order.
	events []event
	// queue holds the work items to process, in order, and queued is the same as a set.
	queue  []workItem
	queued map[workItem]bool
	timers timers
	// authorizer holds the OAuth2 tokens.
	authorizer *httpclient.Authorizer
}

type event struct{ old, next *record }

// workItem identifies a work item: one parent of one rule.
type workItem struct {
	*supervisor
	ref object.Ref
}

// rolloutTimer returns the key of the timer of the rule's rollout. It names no kind, and is never in the queue.
func (s *supervisor) rolloutTimer() workItem {
	return workItem{supervisor: s, ref: object.Ref{Name: "its rollout"}}
}

// New returns a stopped engine, whose clusters are empty.
func New(config Config) (*Engine, error) {
	e := &Engine{
		config:      config,
		now:         cmp.Or(config.Now, time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)),
		servers:     map[string]*Server{},
		definitions: map[string]map[string]any{},
		signer:      marks.NewSigner(instance, "memory", []byte("a key that protects nothing")),
	}
	onChange := func(old, next *record) { e.events = append(e.events, event{old: old, next: next}) }
	for _, name := range append(slices.Collect(maps.Keys(config.Clusters)), "") {
		e.servers[name] = newServer(name, e.Now, onChange)
		for _, crd := range config.CRDs {
			if err := e.servers[name].define(crd); err != nil {
				return nil, fmt.Errorf("CustomResourceDefinition %v: %w", at(crd, "metadata.name"), err)
			}
		}
	}
	e.SetRules(config.Rules)
	return e, nil
}

// Server returns the server of a remote cluster, or that of the local cluster for "".
func (e *Engine) Server(cluster string) *Server { return e.servers[cluster] }

// Now returns the time on the engine's clock, which its servers share.
func (e *Engine) Now() time.Time { return e.now }

// everything returns the objects of all clusters, in a fixed order.
func (e *Engine) everything() (all []*record) {
	for _, name := range slices.Sorted(maps.Keys(e.servers)) {
		all = append(all, e.servers[name].everything()...)
	}
	return all
}

// Start starts the rules as a new process would: they know only what the clusters, the ledger and the checkpoint hold.
// It fails if a rule has no revision that can run.
func (e *Engine) Start() error {
	e.Stop()
	e.isRunning = true
	e.authorizer = httpclient.NewAuthorizer(e.config.Send, e.Now)
	e.reconcileRules()
	e.missed = nil
	for _, s := range e.supervisors {
		if s.worlds == nil {
			return fmt.Errorf("rule %s: %w", s.name, s.refusal)
		}
	}
	return nil
}

func (e *Engine) reconcileRules() {
	if !e.isRunning {
		return
	}
	e.checkRules()
	for _, s := range e.supervisors {
		s.reconcile()
	}
}

// Stop stops the rules as a crash would. The servers keep their objects.
func (e *Engine) Stop() {
	e.missed = append(e.missed, e.events...)
	for _, s := range e.supervisors {
		s.stop()
	}
	e.runState = runState{queued: map[workItem]bool{}, timers: timers{at: map[workItem]time.Time{}}}
}

func (e *Engine) enqueue(item workItem) {
	if !e.queued[item] {
		e.queued[item] = true
		e.queue = append(e.queue, item)
	}
}

// Settle processes work items until the queue is empty, without moving the clock.
func (e *Engine) Settle(ctx context.Context) error {
	passes := map[workItem]int{}
	for ctx.Err() == nil {
		if err := e.deliverEvents(); err != nil {
			return err
		}
		if len(e.queue) == 0 {
			e.reconcileRules()
		}
		if len(e.queue) == 0 {
			return nil
		}
		item := e.queue[0]
		e.queue = e.queue[1:]
		delete(e.queued, item)
		passes[item]++
		if passes[item] > maxPasses {
			return fmt.Errorf("rule %s does not settle: %s has had %d passes in a row",
				item.name, item.ref, maxPasses)
		}
		if len(passes) > maxTimers {
			return fmt.Errorf("rule %s does not settle: more than %d objects have come due at once",
				item.name, maxTimers)
		}
		e.process(ctx, item)
	}
	return ctx.Err()
}

// deliverEvents runs the garbage collector, and delivers every pending change to the rules.
func (e *Engine) deliverEvents() error {
	for _, name := range slices.Sorted(maps.Keys(e.servers)) {
		if err := e.servers[name].collect(); err != nil {
			return err
		}
	}
	for _, change := range e.events {
		for _, s := range e.supervisors {
			s.deliver(change, false)
		}
	}
	if !e.isRunning {
		e.missed = append(e.missed, e.events...)
	}
	e.events = nil
	return nil
}

func (e *Engine) process(ctx context.Context, item workItem) {
	outcome := item.process(ctx, item.ref)
	if slices.ContainsFunc(outcome.Results, func(r pass.Result) bool { return r.Reason == pass.Stale }) {
		// On a real cluster the retry after a conflict is too quick for a test to see, so it does not wait here.
		item.worlds[0].runner.RequestPass(item.ref)
		e.enqueue(item)
	}
	item.enqueue(outcome.Enqueue...)
	e.timers.cancel(item)
	if outcome.WakeAt.After(e.now) {
		e.timers.set(item, outcome.WakeAt)
	} else if !outcome.WakeAt.IsZero() {
		e.enqueue(item)
	}
	e.config.Observe(item.name, item.ref, outcome)
}

// Advance moves the clock. It stops at each timer on the way, and settles there.
func (e *Engine) Advance(ctx context.Context, by time.Duration) error {
	end := e.now.Add(by)
	for fired := 0; ; fired++ {
		item, found := e.timers.firstBy(end)
		if !found {
			break
		}
		if fired == maxTimers {
			return fmt.Errorf("more than %d timers and retries fall in this time, which is the limit; "+
				"the last is for %s in rule %s",
				maxTimers, item.ref, item.name)
		}
		e.now = item.at
		if item.workItem != item.rolloutTimer() {
			e.enqueue(item.workItem)
		}
		if err := e.Settle(ctx); err != nil {
			return err
		}
	}
	e.now = end
	return nil
}
