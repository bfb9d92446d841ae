package supervisor

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// stubLedger keeps entries in a map. A method that the tests do not expect panics on the nil ledgerStore.
type stubLedger struct {
	ledgerStore
	entries map[string]ledger.Entry
	pauses  map[string]ledger.Pause
	// writes counts the calls of Update and Remove, and err makes Update fail.
	writes int
	err    error
}

func (l *stubLedger) Entry(name string) (ledger.Entry, bool) {
	entry, stored := l.entries[name]
	return entry, stored
}

func (l *stubLedger) Entries() []ledger.Entry                 { return slices.Collect(maps.Values(l.entries)) }
func (l *stubLedger) Inheritance(name, _ string) ledger.Entry { return l.entries[name] }
func (l *stubLedger) Pauses() map[string]ledger.Pause         { return l.pauses }
func (l *stubLedger) Stopped() bool                           { return false }

func (*stubCache) ChildScopes() (inUse, removed []ledger.ChildScope) { return nil, nil }

func (*stubLedger) AddToHistory(context.Context, string, string, []ledger.Revision) error { return nil }

func (l *stubLedger) Approval(string) ledger.Approval { return ledger.Approval{} }

func (l *stubLedger) ChangeApproval(context.Context, string, func(*ledger.Approval)) error {
	l.writes++
	return nil
}

func (l *stubLedger) Update(_ context.Context, name string, change func(*ledger.Entry)) error {
	l.writes++
	if l.err == nil {
		entry := l.entries[name]
		entry.Name = name
		change(&entry)
		l.entries[name] = entry
	}
	return l.err
}

func (l *stubLedger) Remove(_ context.Context, name string) error {
	l.writes++
	delete(l.entries, name)
	return nil
}

// stubCache is a ruleCache whose health and dry run the test controls.
type stubCache struct {
	ruleCache
	health  live.Health
	held    *impact.Held
	dryRuns int
}

func (c *stubCache) Health() live.Health                    { return c.health }
func (c *stubCache) Syncing() bool                          { return c.health.Pending }
func (c *stubCache) Follow(ledger.Entry)                    {}
func (c *stubCache) Drive(*live.Driver)                     {}
func (c *stubCache) Inputs() live.Inputs                    { return live.Inputs{} }
func (c *stubCache) ParentProgress() []object.Progress      { return nil }
func (c *stubCache) Close()                                 {}
func (c *stubCache) StaticChildScopes() []ledger.ChildScope { return nil }

func (c *stubCache) FinalizerScopes() []ledger.FinalizerScope {
	return []ledger.FinalizerScope{{Name: "example.com/cleanup", APIVersion: "v1", Kind: "Node"}}
}

func (c *stubCache) checkDeletes(context.Context, *runner.Runner, *rules.Rule, int, time.Time) (*impact.Held, error) {
	c.dryRuns++
	return c.held, nil
}

// stubCluster implements cluster and eventRecorder, and records the writes that it is asked for.
type stubCluster struct {
	// caches is keyed by revision.
	caches                   map[string]*stubCache
	crdWrites, removedScopes int
	// events holds the reason of each Event.
	events []string
}

func (c *stubCluster) cache(rule *rules.Rule) *stubCache {
	if c.caches[rule.Revision] == nil {
		c.caches[rule.Revision] = &stubCache{}
	}
	return c.caches[rule.Revision]
}

func (c *stubCluster) openCache(rule *rules.Rule, _ ledger.Entry, _ func()) ruleCache {
	return c.cache(rule)
}

func (c *stubCluster) lint(context.Context, *rules.Rule) []*rules.Error { return nil }

func (c *stubCluster) ensureCRD(context.Context, *rules.Rule, bool) error {
	c.crdWrites++
	return nil
}

func (c *stubCluster) followCRD(context.Context, *rules.Rule) (string, error) {
	c.crdWrites++
	return "", nil
}

func (c *stubCluster) removeFinalizer(context.Context, ledger.FinalizerScope) error {
	c.removedScopes++
	return nil
}

func (c *stubCluster) Event(_ context.Context, _ *object.Object, event world.Event) error {
	c.events = append(c.events, event.Reason)
	return nil
}

type noCheckpoints struct{}

func (noCheckpoints) Resume(context.Context, replay.Revision) {}

func (noCheckpoints) Follow(context.Context, replay.Revision, func(object.Ref, bool), *slog.Logger) func() {
	return func() {}
}

// fixture drives the supervisor of the rule "r" on the test's goroutine, with a fake clock.
type fixture struct {
	t          *testing.T
	clock      *clocktesting.FakeClock
	ledger     *stubLedger
	cluster    *stubCluster
	term       *LeaderTerm
	supervisor *supervisor
	// gone is the result of the last reconcile.
	gone bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{
		t:       t,
		clock:   clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		ledger:  &stubLedger{entries: map[string]ledger.Entry{}},
		cluster: &stubCluster{caches: map[string]*stubCache{}},
		term:    &LeaderTerm{WorkCtx: t.Context(), WriteCtx: t.Context(), Signer: marks.NewSigner("i", "id", []byte("k"))},
	}
	f.restart()
	return f
}

// restart replaces the supervisor with a new one, as a new process would have. The ledger stays.
func (f *fixture) restart() {
	options := &Options{Clock: f.clock, LeaderElect: true}
	options.SetDefaults()
	log := slog.New(slog.DiscardHandler)
	f.supervisor = newSupervisor(rules.ID{Name: "r"}, nil, dependencies{
		options:     options,
		log:         log,
		ledger:      f.ledger,
		cluster:     f.cluster,
		queue:       queue.New(1),
		peers:       &Set{env: Environment{Options: options}},
		checkpoints: noCheckpoints{},
		term:        func() *LeaderTerm { return f.term },
		sinks:       []statusSink{holderEvents{recorder: f.cluster, log: log}},
	})
}

// compile returns a revision of the rule. Different intervals make different revisions.
func (f *fixture) compile(interval string) *rules.Rule {
	f.t.Helper()
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\n" +
		"spec: {watch: {apiVersion: v1, kind: Node}, every: " + interval + "}\n"
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(set.Rules) != 1 {
		f.t.Fatalf("the rule does not load: %+v", set)
	}
	return set.Rules[0]
}

// declare sets the desired state, and reconciles once.
func (f *fixture) declare(desired ruleset.Desired) {
	desired.Holder.Name = "rules"
	if desired.Rule != nil {
		desired.Revision = desired.Rule.Revision
	}
	f.supervisor.desired.Store(&desired)
	f.reconcile()
}

func (f *fixture) reconcile() {
	f.supervisor.requeue.deadline = time.Time{}
	f.gone = f.supervisor.reconcile(f.t.Context())
}

// advance moves the clock forward, and reconciles only at the times that the supervisor has asked for.
func (f *fixture) advance(duration time.Duration) {
	end := f.clock.Now().Add(duration)
	for next := &f.supervisor.requeue.deadline; !next.IsZero() && !next.After(end); {
		f.clock.SetTime(*next)
		f.reconcile()
	}
	f.clock.SetTime(end)
}

// expect checks the state that the supervisor shows, and which revision is active. A nil rule stands for none.
func (f *fixture) expect(state string, active *rules.Rule) {
	f.t.Helper()
	if got := f.supervisor.status.shown.state; got != state {
		f.t.Fatalf("the state is %q, want %q", got, state)
	}
	var got, want string
	if r := f.supervisor.executor.activeRevision(); r != nil {
		got = r.rule.Revision
	}
	if active != nil {
		want = active.Revision
	}
	if got != want {
		f.t.Fatalf("the active revision is %q, want %q", got, want)
	}
}

// running returns a fixture in which a revision of the rule has started, and that revision.
func running(t *testing.T) (*fixture, *rules.Rule) {
	t.Helper()
	f := newFixture(t)
	rule := f.compile("1h")
	f.declare(ruleset.Desired{Rule: rule})
	f.expect(ledger.Running, rule)
	return f, rule
}
