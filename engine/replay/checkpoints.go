package replay

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

// firstCheckpointTimeout is how long the start of a new rule waits for its first checkpoint to be stored.
const firstCheckpointTimeout = 3 * time.Second

// Environment is what Checkpoints needs of the engine.
type Environment struct {
	Pool *clusters.Pool
	Log  *slog.Logger
	// Clock times the writes of checkpoints, and Now is the time that rules see.
	Clock clock.Clock
	Now   func() time.Time
	// Exists reports whether the ledger still has a rule.
	Exists func(rule string) bool
	// Go starts a goroutine for which the engine waits before it exits.
	Go func(func())
}

// Revision is the running revision whose runner keeps a rule's checkpoint.
type Revision struct {
	Rule   *rules.Rule
	Runner *runner.Runner
	// Progress returns how far the watches of the rule's objects have come.
	Progress func() []object.Progress
}

// Checkpoints keeps the checkpoints of all rules, and replays what their hooks have missed. It implements
// leader.Checkpoint, and is safe for concurrent use.
type Checkpoints struct {
	env Environment
	// unelected is nil with leader election.
	unelected *unelectedCheckpoints
	budget    runner.Budget

	mu sync.Mutex
	// last holds the latest checkpoint of each rule, including those that are not running.
	last    map[string]checkpoint.Rule
	running map[string]Revision
	// stored is closed when the next text has been stored. It is nil while nobody waits for that.
	stored chan struct{}
	// activity is the last number that each runner gave with its checkpoint, and changed is true once one has moved.
	activity map[string]int
	changed  bool
	// omitted is the number of rules whose checkpoints did not fit the last text.
	omitted int
}

// NewCheckpoints returns an empty Checkpoints.
func NewCheckpoints(env Environment) *Checkpoints {
	return &Checkpoints{
		env: env, last: map[string]checkpoint.Rule{}, running: map[string]Revision{}, activity: map[string]int{},
	}
}

// Load takes over the checkpoints of the last leader.
func (c *Checkpoints) Load(text string) {
	loaded, err := checkpoint.Decode(text)
	if err != nil {
		c.env.Log.Error("the checkpoint on the lease is damaged, so missed events are not replayed", "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.last, loaded)
}

// Text returns the present checkpoints of all rules.
func (c *Checkpoints) Text() (text string, stored func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	text, omitted := checkpoint.Encode(c.last)
	if len(omitted) > c.omitted {
		c.env.Log.Error("the lease has no room for the checkpoints of some rules, whose hooks a restart will lose; "+
			"move rules to another instance", "rules", len(omitted), "first", omitted[0])
	}
	c.omitted, c.changed = len(omitted), false
	waiting := c.stored
	c.stored = nil
	return text, func() {
		if waiting != nil {
			close(waiting)
		}
	}
}

// refresh brings last up to date. The caller holds the lock.
func (c *Checkpoints) refresh() {
	for name, r := range c.running {
		c.take(name, r)
	}
	maps.DeleteFunc(c.last, func(name string, _ checkpoint.Rule) bool { return !c.env.Exists(name) })
}

// take notes the present checkpoint of a running revision. The caller holds the lock.
func (c *Checkpoints) take(name string, r Revision) {
	now := c.env.Now()
	r.Runner.OnProgress(r.Progress(), now)
	next, activity := r.Runner.Checkpoint(now)
	c.changed = c.changed || activity != c.activity[name] || !next.HasShapeOf(c.last[name])
	c.activity[name] = activity
	c.last[name] = next
	if next.IsZero() {
		delete(c.last, name)
	}
}

// Resume makes a revision's runner go on from its rule's checkpoint. It must be called before the runner gets events.
func (c *Checkpoints) Resume(ctx context.Context, r Revision) {
	if c.unelected != nil && r.Runner.KeepsCheckpoint() {
		c.unelected.start(ctx, c)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	from, found := c.last[r.Rule.ID().String()]
	if !found {
		from = c.last[r.Rule.Formerly]
	}
	r.Runner.Resume(from, &c.budget, c.env.Now())
}

// Follow makes a revision, which has begun to get events, the source of its rule's checkpoint. It replays missed events
// until ctx is done. If the rule stops, the caller must call unfollow while the revision still gets events.
func (c *Checkpoints) Follow(
	ctx context.Context, r Revision, enqueue func(object.Ref, bool), log *slog.Logger,
) (unfollow func()) {
	name := r.Rule.ID().String()
	if stored := c.register(name, r); stored != nil {
		// Until the checkpoint is stored, a kill would lose events in silence, so the rule is not reported as running.
		select {
		case <-stored:
		case <-ctx.Done():
		case <-c.env.Clock.After(firstCheckpointTimeout):
		}
	}
	if r.Runner.KeepsCheckpoint() {
		replayer := Replayer{
			Runner: r.Runner, Pool: c.env.Pool.For(r.Rule), Enqueue: enqueue, CaughtUp: c.noteReplay, Now: c.env.Now, Log: log,
		}
		c.env.Go(func() { replayer.Run(ctx) })
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.take(name, r)
		delete(c.running, name)
		delete(c.activity, name)
		r.Runner.Release()
	}
}

// register takes a revision's first checkpoint. If that covers a watch or a schedule that the rule's last one did not,
// it returns a channel that is closed once it has been stored.
func (c *Checkpoints) register(name string, r Revision) (stored <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.last[name]
	c.take(name, r)
	delete(c.running, name)
	if !r.Runner.KeepsCheckpoint() {
		return nil
	}
	c.running[name] = r
	if c.last[name].HasShapeOf(before) {
		return nil
	}
	if c.stored == nil {
		c.stored = make(chan struct{})
	}
	if c.unelected != nil {
		c.unelected.due.Notify()
	}
	return c.stored
}

// noteReplay counts the end of a replay as a change, even if it had no event. An engine that restarts often would
// otherwise keep its first checkpoint, until the API server has forgotten that.
func (c *Checkpoints) noteReplay() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed = true
}

// hasChanged reports whether a checkpoint has changed since the last Text, by more than time and bookmarks.
func (c *Checkpoints) hasChanged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	return c.changed
}
