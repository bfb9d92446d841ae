package engine

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/checkpoint"
)

// firstCheckpointTimeout is how long the start of a new rule waits for its first checkpoint to be stored.
const firstCheckpointTimeout = 3 * time.Second

// checkpoints keeps the checkpoints of all rules, and replays what their hooks have missed. It implements
// leader.Checkpoint, and is safe for concurrent use. On a nil *checkpoints, resume and follow do nothing.
type checkpoints struct {
	config *Config
	pool   *clusters.Pool
	// exists reports whether the ledger still has a rule.
	exists func(rule string) bool
	// spawn starts a goroutine for which the engine waits before it exits.
	spawn func(func())
	// unelected is nil with leader election.
	unelected *unelectedCheckpoints
	budget    runner.Budget

	mu sync.Mutex
	// last holds the latest checkpoint of each rule, including those that are not running.
	last    map[string]checkpoint.Rule
	running map[string]*activation
	// stored is closed when the next text has been stored. It is nil while nobody waits for that.
	stored chan struct{}
	// activity is the last number that each runner gave with its checkpoint, and changed is true once one has moved.
	activity map[string]int
	changed  bool
	// omitted is the number of rules whose checkpoints did not fit the last text.
	omitted int
}

// Load takes over the checkpoints of the last leader.
func (c *checkpoints) Load(text string) {
	loaded, err := checkpoint.Decode(text)
	if err != nil {
		c.config.Log.Error("the checkpoint on the lease is damaged, so missed events are not replayed", "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.last, loaded)
}

// Text returns the present checkpoints of all rules.
func (c *checkpoints) Text() (text string, stored func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	text, omitted := checkpoint.Encode(c.last)
	if len(omitted) > c.omitted {
		c.config.Log.Error("the lease has no room for the checkpoints of some rules, whose hooks a restart will lose; "+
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
func (c *checkpoints) refresh() {
	for name, r := range c.running {
		c.take(name, r)
	}
	maps.DeleteFunc(c.last, func(name string, _ checkpoint.Rule) bool { return !c.exists(name) })
}

// take notes the present checkpoint of a running revision. The caller holds the lock.
func (c *checkpoints) take(name string, r *activation) {
	now := c.config.Now()
	r.runner.OnProgress(r.cache.ParentProgress(), now)
	next, activity := r.runner.Checkpoint(now)
	c.changed = c.changed || activity != c.activity[name] || !next.HasShapeOf(c.last[name])
	c.activity[name] = activity
	c.last[name] = next
	if next.IsZero() {
		delete(c.last, name)
	}
}

// resume makes a revision's runner go on from its rule's checkpoint. It must be called before the runner gets events.
func (c *checkpoints) resume(ctx context.Context, r *activation) {
	if c == nil {
		return
	}
	if c.unelected != nil && r.runner.KeepsCheckpoint() {
		c.unelected.start(ctx, c)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	from, found := c.last[r.rule.ID().String()]
	if !found {
		from = c.last[r.rule.Formerly]
	}
	r.runner.Resume(from, &c.budget, c.config.Now())
}

// follow makes a revision, which has begun to get events, the source of its rule's checkpoint. It replays missed events
// until ctx is done. If the rule stops, the caller must call unfollow while the revision still gets events.
func (c *checkpoints) follow(
	ctx context.Context, r *activation, enqueue func(object.Ref, bool), log *slog.Logger,
) (unfollow func()) {
	if c == nil {
		return func() {}
	}
	name := r.rule.ID().String()
	if stored := c.register(name, r); stored != nil {
		// Until the checkpoint is stored, a kill would lose events in silence, so the rule is not reported as running.
		select {
		case <-stored:
		case <-ctx.Done():
		case <-c.config.Clock.After(firstCheckpointTimeout):
		}
	}
	if r.runner.KeepsCheckpoint() {
		replayer := replay.Replayer{Runner: r.runner, Pool: c.pool.For(r.rule), Enqueue: enqueue, Now: c.config.Now, Log: log}
		c.spawn(func() { replayer.Run(ctx) })
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.take(name, r)
		delete(c.running, name)
		delete(c.activity, name)
		r.runner.Release()
	}
}

// register takes a revision's first checkpoint. If that covers a watch or a rhythm that the rule's last one did not, it
// returns a channel that is closed once it has been stored.
func (c *checkpoints) register(name string, r *activation) (stored <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.last[name]
	c.take(name, r)
	delete(c.running, name)
	if !r.runner.KeepsCheckpoint() {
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

// hasChanged reports whether a checkpoint has changed since the last Text, by more than time and bookmarks.
func (c *checkpoints) hasChanged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	return c.changed
}
