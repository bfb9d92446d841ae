// Package leader elects one replica of an instance to do the work, with a Lease and client-go's leader elector.
package leader

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"

	"windvane.dev/windvane/engine/kube"
)

const (
	// retryPeriod is how often the leader renews the Lease. A standby checks it every 1 to 2.2 periods.
	retryPeriod = time.Second
	// renewDeadline is how long the leader may work after it sent its last successful renewal.
	renewDeadline = 11 * time.Second
	// leaseDuration is how long a standby waits for a renewal before it takes over. It exceeds renewDeadline so that
	// the old leader's last requests can finish first.
	leaseDuration = 14 * time.Second
	// requestTimeout is short enough to leave time for another renewal after a request that hangs.
	requestTimeout = 5 * time.Second
)

// ErrLost means that the replica was the leader and could not keep its Lease.
var ErrLost = errors.New("lost the lease")

// LeaseName returns the name of an instance's Lease.
func LeaseName(instance string) string { return "windvane." + kube.Label(instance) }

// Notes is what the leader writes on the Lease with each renewal, at no cost in requests.
type Notes struct {
	Checkpoint Checkpoint
	// Resuming gives [Renewal.Resuming]. It must not block.
	Resuming func() bool
}

// Run waits until this replica holds the instance's Lease, and then calls lead for one leader term.
//
// Cancelling ctx cancels only stop. lead should then finish its writes and return, and the Lease is renewed
// meanwhile. Run then releases the Lease and returns nil. It also returns nil if the replica never became the
// leader.
//
// If the Lease is lost, both stop and lost are cancelled before another replica can acquire it. Run returns ErrLost
// once lead has returned.
func Run(
	ctx context.Context, config *rest.Config, namespace, instance string, log *slog.Logger, notes Notes,
	lead func(stop, lost context.Context),
) error {
	lost, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	defer lose(nil)
	lease, err := newLock(config, namespace, instance, log, notes, lose)
	if err != nil {
		return err
	}
	defer lease.expiry.Stop()
	elected := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          lease,
		LeaseDuration: leaseDuration,
		RenewDeadline: renewDeadline,
		RetryPeriod:   retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(elected) },
			// The lock's expiry timer ends the term instead. It counts from when a renewal was sent, whereas the
			// elector counts from the response, which may be late.
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	election, stopElection := context.WithCancel(lost)
	defer stopElection()
	var electing sync.WaitGroup
	electing.Go(func() { elector.Run(election) })
	stop, cancel := context.WithCancel(lost)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	select {
	case <-elected:
		lead(stop, lost)
	case <-stop.Done():
	}
	stopElection()
	electing.Wait()

	if lost.Err() != nil {
		return fmt.Errorf("%w %s: %w", ErrLost, lease.Describe(), context.Cause(lost))
	}
	if err := lease.release(lost); err != nil {
		log.Warn("cannot release the lease, so the next leader waits for it to expire",
			"lease", lease.Describe(), "error", err)
	}
	return nil
}
