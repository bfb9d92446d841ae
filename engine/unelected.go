package engine

import (
	"context"
	"sync"
	"time"

	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/process/wakeup"
)

const (
	// checkpointInterval is how often a checkpoint that has changed is stored.
	checkpointInterval = time.Second
	// idleCheckpointInterval is how often one is stored that only bookmarks have moved. It is well below the five minutes
	// after which etcd forgets a resourceVersion.
	idleCheckpointInterval = 2 * time.Minute
	checkpointTimeout      = 5 * time.Second
)

// unelectedCheckpoints stores checkpoints on the Lease of an engine that runs without leader election, and so has no
// renewals to carry them. It sends no request until a rule has hooks or ticks.
type unelectedCheckpoints struct {
	lease leader.Unelected
	// retry is engine.retryTransient.
	retry func(context.Context, func(context.Context) error) error
	// due is notified when a checkpoint should be stored at once.
	due  wakeup.Signal
	once sync.Once
	// started is closed once the stored checkpoints have been loaded.
	started chan struct{}
}

// start loads the stored checkpoints, unless that has been done.
func (u *unelectedCheckpoints) start(ctx context.Context, c *checkpoints) {
	u.once.Do(func() {
		err := u.retry(ctx, func(ctx context.Context) error {
			text, err := u.lease.Read(ctx)
			c.Load(text)
			return err
		})
		if ctx.Err() != nil {
			return // A checkpoint that was never read must not be overwritten.
		}
		if err != nil {
			c.config.Log.Error("cannot read the checkpoint on the lease, so missed events are not replayed", "error", err)
		}
		close(u.started)
	})
}

// run stores checkpoints until stop is closed, and then once more.
func (u *unelectedCheckpoints) run(ctx context.Context, c *checkpoints, stop <-chan struct{}) {
	select {
	case <-u.started:
	case <-stop:
		if !isClosed(u.started) {
			return
		}
	}
	clock := c.config.Clock
	storedAt, failed := clock.Now(), false
	for {
		stopping := isClosed(stop)
		if c.hasChanged() || failed || clock.Since(storedAt) >= idleCheckpointInterval {
			err := u.store(ctx, c)
			if err != nil && !failed {
				c.config.Log.Warn("cannot store the checkpoint on the lease", "error", err)
			}
			storedAt, failed = clock.Now(), err != nil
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

func (u *unelectedCheckpoints) store(ctx context.Context, c *checkpoints) error {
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
