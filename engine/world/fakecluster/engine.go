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
	"windvane.dev/windvane/rules"
)

const (
	instance = "test"
	// maxTurns is how many turns one object may have while time stands still.
	maxTurns = 1000
	// maxTimers is how many timers one Advance may fire.
	maxTimers = 200_000
)

// Config says what an Engine runs, and where.
type Config struct {
	Rules []*rules.Rule
	// CRDs are served by every cluster, and the kinds that rules define by the engine's own.
	CRDs []map[string]any
	// Clusters gives, for each remote cluster, the windvane.dev/namespaces annotation of its Secret.
	Clusters map[string]string
	// Now is where the clock starts. Zero is the beginning of 2030.
	Now  time.Time
	Send func(context.Context, world.Request) (world.Response, error)
	// Observe is told of every turn.
	Observe func(rule string, ref object.Ref, turn runner.Outcome)
	// Whole hands passes every field of every object. That must change no result.
	Whole bool
}

// Engine runs rules over its servers. It works only within Settle and Advance.
type Engine struct {
	config  Config
	now     time.Time
	servers map[string]*Server
	signer  *marks.Signer
	// places is the ledger: where each rule has left marks. It outlasts Stop.
	places map[string][]world.ChildScope

	// worlds holds one for each rule while the engine runs.
	worlds []*ruleWorld
	// events are the changes that the rules have yet to hear of, and due the turns to take, both in order.
	events []event
	due    []work
	queued map[work]bool
	timers timers
}

type event struct{ old, next *record }

// work is an object of a rule.
type work struct {
	*ruleWorld
	ref object.Ref
}

// New makes an engine that is stopped, and its empty clusters.
func New(config Config) (*Engine, error) {
	e := &Engine{
		config: config, now: cmp.Or(config.Now, time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)),
		servers: map[string]*Server{}, places: map[string][]world.ChildScope{},
		signer: marks.NewSigner(instance, "memory", []byte("a key that protects nothing")),
	}
	for _, name := range append(slices.Collect(maps.Keys(config.Clusters)), "") {
		e.servers[name] = newServer(name, e.Now, func(old, next *record) { e.events = append(e.events, event{old, next}) })
		for _, crd := range config.CRDs {
			if err := e.servers[name].define(crd); err != nil {
				return nil, fmt.Errorf("CustomResourceDefinition %v: %w", at(crd, "metadata.name"), err)
			}
		}
	}
	for _, rule := range config.Rules {
		if rule.Definition == nil {
			continue
		}
		if err := e.Server("").define(rule.Definition); err != nil {
			return nil, fmt.Errorf("rule %s: define: %w", rule.Name, err)
		}
	}
	return e, nil
}

// Server gives a remote cluster, or for "" the engine's own.
func (e *Engine) Server(cluster string) *Server { return e.servers[cluster] }

// Now gives the time on the engine's clock, which its servers share.
func (e *Engine) Now() time.Time { return e.now }

// Start starts the rules afresh: they know only what is stored.
func (e *Engine) Start() error {
	e.Stop()
	for _, rule := range e.config.Rules {
		for _, source := range rule.Watch {
			if _, err := e.Server("").kind(source.Kind); err != nil {
				return fmt.Errorf("rule %s: %w", rule.Name, err)
			}
		}
		e.worlds = append(e.worlds, newWorld(e, rule))
	}
	for _, name := range slices.Sorted(maps.Keys(e.servers)) {
		for _, r := range e.servers[name].everything() {
			for _, w := range e.worlds {
				w.notice(event{next: r}, true)
			}
		}
	}
	return nil
}

// Stop ends the rules as a crash would. The servers go on.
func (e *Engine) Stop() {
	e.worlds, e.events, e.due, e.queued, e.timers = nil, nil, nil, map[work]bool{}, timers{at: map[work]time.Time{}}
}

func (e *Engine) enqueue(item work) {
	if !e.queued[item] {
		e.queued[item], e.due = true, append(e.due, item)
	}
}

// Settle takes turns until nothing more is due at this time.
func (e *Engine) Settle(ctx context.Context) error {
	turns := map[work]int{}
	for ctx.Err() == nil {
		if err := e.spread(); err != nil || len(e.due) == 0 {
			return err
		}
		item := e.due[0]
		e.due = e.due[1:]
		delete(e.queued, item)
		if turns[item]++; turns[item] > maxTurns {
			return fmt.Errorf("rule %s does not settle: %s has had %d passes in a row", item.rule.Name, item.ref, maxTurns)
		}
		if len(turns) > maxTimers {
			return fmt.Errorf("rule %s does not settle: more than %d objects have come due at once", item.rule.Name, maxTimers)
		}
		e.turn(ctx, item)
	}
	return ctx.Err()
}

// spread collects garbage, and tells the rules of every change.
func (e *Engine) spread() error {
	for _, name := range slices.Sorted(maps.Keys(e.servers)) {
		if err := e.servers[name].collect(); err != nil {
			return err
		}
	}
	for _, change := range e.events {
		for _, w := range e.worlds {
			w.notice(change, false)
		}
	}
	e.events = nil
	return nil
}

func (e *Engine) turn(ctx context.Context, item work) {
	turn := item.turn(ctx, item.ref)
	if slices.ContainsFunc(turn.Results, func(r pass.Result) bool { return r.Reason == pass.Stale }) {
		// On a cluster this retry takes no time that a test could see.
		item.runner.RequestPass(item.ref)
		e.enqueue(item)
	}
	e.timers.cancel(item)
	if turn.WakeAt.After(e.now) {
		e.timers.set(item, turn.WakeAt)
	} else if !turn.WakeAt.IsZero() {
		e.enqueue(item)
	}
	e.config.Observe(item.rule.Name, item.ref, turn)
}

// Advance moves the clock. It stops at each timer on the way, and settles there.
func (e *Engine) Advance(ctx context.Context, by time.Duration) error {
	end := e.now.Add(by)
	for fired := 0; ; fired++ {
		item, due := e.timers.firstBy(end)
		if !due {
			break
		}
		if fired == maxTimers {
			return fmt.Errorf("more than %d timers and retries fall in this time, which is the limit; the last is for %s in rule %s",
				maxTimers, item.ref, item.rule.Name)
		}
		e.now = item.at
		e.enqueue(item.work)
		if err := e.Settle(ctx); err != nil {
			return err
		}
	}
	e.now = end
	return nil
}
