package replay

import (
	"context"
	"sync"
	"time"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/process/wakeup"
)

const (
	// checkpointInterval is how often a checkpoint that has changed is stored.
	checkpointInterval = time.Second
	// idleCheckpointInterval is how often one is stored that only bookmarks have moved. Those can be 50 seconds apart,
	// and the API server may forget a resourceVersion of a busy kind after 75.
	idleCheckpointInterval = 15 * time.Second
	checkpointTimeout      = 5 * time.Second
	// maxRefusedReads is how often, at checkpointInterval, the read of the checkpoints may be refused before rules start
	// without them. An API server that has just started refuses everyone until it has loaded its roles.
	maxRefusedReads = 10
)

// unelectedCheckpoints stores checkpoints on the Lease of an engine that runs without leader election, and so has no
// renewals to carry them. It sends no request until a rule has hooks or ticks.
type unelectedCheckpoints struct {
	lease leader.Unelected
	// retry repeats a call while it fails with a transient error.
	retry func(context.Context, func(context.Context) error) error
	// due is notified when a checkpoint should be stored at once.
	due  wakeup.Signal
	once sync.Once
	// started is closed once the stored checkpoints have been loaded.
	started chan struct{}

	// triedAt is when run last tried to store, and failures counts how often in a row that has failed.
	triedAt  time.Time
	failures int
}

// StoreUnelected makes c store its checkpoints itself, for an engine without leader election. It must be called before
// any rule starts. The returned function does the storing until stop is closed.
func (c *Checkpoints) StoreUnelected(
	lease leader.Unelected, retry func(context.Context, func(context.Context) error) error,
) (run func(ctx context.Context, stop <-chan struct{})) {
	c.unelected = &unelectedCheckpoints{lease: lease, retry: retry, due: wakeup.New(), started: make(chan struct{})}
	return func(ctx context.Context, stop <-chan struct{}) { c.unelected.run(ctx, c, stop) }
}

// start loads the stored checkpoints, unless that has been done.
func (u *unelectedCheckpoints) start(ctx context.Context, c *Checkpoints) {
	u.once.Do(func() {
		err := u.load(ctx, c)
		if ctx.Err() != nil {
			return // A checkpoint that was never read must not be overwritten.
		}
		if err != nil {
			c.env.Log.Error("cannot read the checkpoint on the lease, so missed events are not replayed", "error", err)
		}
		close(u.started)
	})
}

// load reads the stored checkpoints. It waits for as long as the API server is away, but only for a while if that
// refuses, as the engine may lack the permission.
func (u *unelectedCheckpoints) load(ctx context.Context, c *Checkpoints) error {
	for reads := 1; ; reads++ {
		err := u.retry(ctx, func(ctx context.Context) error {
			text, err := u.lease.Read(ctx)
			c.Load(text)
			return err
		})
		if err == nil || reads == maxRefusedReads {
			return err
		}
		select {
		case <-c.env.Clock.After(checkpointInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// run stores checkpoints until stop is closed, and then once more.
func (u *unelectedCheckpoints) run(ctx context.Context, c *Checkpoints, stop <-chan struct{}) {
	select {
	case <-u.started:
	case <-stop:
		if !isClosed(u.started) {
			return
		}
	}
	clock := c.env.Clock
	u.triedAt = clock.Now()
	for {
		stopping := isClosed(stop)
		// hasChanged is called in every round, because it also tells the runners how far their watches have come.
		if changed := c.hasChanged(); u.isDue(changed, stopping, clock.Now()) {
			err := u.store(ctx, c)
			if err != nil && u.failures == 0 {
				c.env.Log.Warn("cannot store the checkpoint on the lease", "error", err)
			}
			u.noteAttempt(err, clock.Now())
		}
		if stopping {
			return
		}
		select {
		case <-clock.After(checkpointInterval):
		case <-u.due:
		case <-stop:
		}
	}
}

// isDue reports whether to store the checkpoints now. Failures back off, as the engine may lack the permission.
func (u *unelectedCheckpoints) isDue(changed, stopping bool, now time.Time) bool {
	waited := now.Sub(u.triedAt)
	if u.failures > 0 {
		return stopping || waited >= pass.Backoff(checkpointInterval, u.failures-1)
	}
	return changed || waited >= idleCheckpointInterval
}

func (u *unelectedCheckpoints) noteAttempt(err error, now time.Time) {
	u.triedAt = now
	u.failures++
	if err == nil {
		u.failures = 0
	}
}

func (u *unelectedCheckpoints) store(ctx context.Context, c *Checkpoints) error {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	text, stored := c.Text()
	err := u.lease.Write(ctx, text)
	if err == nil {
		stored()
	}
	return err
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
