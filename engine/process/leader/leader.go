// Package leader lets one replica of an instance work at a time, by a Lease.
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
	// retryPeriod is how often a leader renews. A standby looks every 1 to 2.2 of these.
	retryPeriod = time.Second
	// tenure is how long a renewal is good for, from when it was sent.
	tenure = 11 * time.Second
	// leaseDuration is how long a standby waits for a renewal. What it has
	// over tenure lets the last requests of a deposed leader end.
	leaseDuration = 14 * time.Second
	// requestTimeout leaves time for another try after a request that hangs.
	requestTimeout = 5 * time.Second
)

// ErrLost says that the replica led, and could not keep its lease.
var ErrLost = errors.New("lost the lease")

// LeaseName gives the name of an instance's Lease.
func LeaseName(instance string) string { return "windvane." + kube.Label(instance) }

// Run waits for the instance's Lease, and calls lead once it holds it.
//
// When ctx is done, so is stop: lead finishes its writes while the lease is
// still renewed, and returns. Run then releases the lease and returns nil, as
// it does if it never led. When the lease is lost, both lost and stop are done
// before another replica can hold it, and Run returns ErrLost once lead has returned.
func Run(ctx context.Context, config *rest.Config, namespace, instance string, log *slog.Logger, lead func(stop, lost context.Context)) error {
	lost, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	defer lose(nil)
	lease, err := newLock(config, namespace, instance, log, lose)
	if err != nil {
		return err
	}
	defer lease.expiry.Stop()
	elected := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lease, LeaseDuration: leaseDuration, RenewDeadline: tenure, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(elected) },
			// The lock's own expiry comes sooner: the elector counts from the answer, which may be late.
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	campaign, resign := context.WithCancel(lost)
	defer resign()
	var electing sync.WaitGroup
	electing.Go(func() { elector.Run(campaign) })
	stop, cancel := context.WithCancel(lost)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	select {
	case <-elected:
		lead(stop, lost)
	case <-stop.Done():
	}
	resign()
	electing.Wait()

	if lost.Err() != nil {
		return fmt.Errorf("%w %s: %w", ErrLost, lease.Describe(), context.Cause(lost))
	}
	if err := lease.release(lost); err != nil {
		log.Warn("cannot release the lease, so the next leader waits for it to expire", "lease", lease.Describe(), "error", err)
	}
	return nil
}
