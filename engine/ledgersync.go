package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/supervisor"
)

// ledgerSync opens the ledger, and keeps this process's copy of it up to date with what other processes write.
type ledgerSync struct {
	config *Config
	term   func() *supervisor.LeaderTerm
	ledger *ledger.Ledger
	// clearStop clears the stop flag that `windvane release` had left in the ledger when this process started. If
	// clearStopAt is not zero, an uninstall may still be in progress, and the flag must stay until then.
	clearStop   func(context.Context) error
	clearStopAt time.Time
}

// open reads the ledger, clears its stop flag if that is allowed yet, and makes sure that the instance has an identity.
// Only a new process clears the flag, so a standby that takes over during an uninstall leaves it set.
func (l *ledgerSync) open(ctx context.Context) (err error) {
	if l.ledger, err = ledger.Open(ctx, l.config.Client, l.config.Namespace, l.config.Instance); err != nil {
		return err
	}
	if l.clearStopAt, l.clearStop, err = l.ledger.PlanLift(ctx); err != nil {
		return err
	}
	if !l.clearStopAt.IsZero() {
		l.config.Log.Warn("windvane release has stopped the instance, and its Helm release may be on its way out",
			"until", l.clearStopAt)
	} else if err := l.clearStop(ctx); err != nil {
		return err
	}
	_, err = l.ledger.EnsureIdentity(ctx)
	return err
}

// run watches the ledger's Secrets until ctx is done. After a relevant change it rereads them and calls onRefresh.
func (l *ledgerSync) run(ctx context.Context, informers *cache.Cache, onRefresh func()) {
	stale := wakeup.New()
	subscription := informers.Subscribe(cache.Request{
		Resource:      kube.Secrets(),
		Namespaces:    []string{l.config.Namespace},
		LabelSelector: ledger.Selector(l.config.Instance),
	}, cache.Handler{
		Changed: func(event cache.Event) {
			if l.needsRefresh(event) {
				stale.Notify()
			}
		},
		// While the watch was failing, etcd may have been restored to an older copy of the ledger.
		Failed: func(err error) {
			if err == nil {
				stale.Notify()
			}
		},
	})
	defer subscription.Close()
	informers.Start()
	clock := l.config.Clock
	if !l.clearStopAt.IsZero() {
		defer clock.AfterFunc(l.clearStopAt.Sub(clock.Now()), stale.Notify).Stop()
	}
	backoff := kube.Backoff{First: retryInterval, Factor: 2}
	for {
		select {
		case <-ctx.Done():
			return
		case <-stale:
		}
		if err := l.refresh(ctx); err != nil && ctx.Err() == nil {
			l.config.Log.Debug("cannot refresh the ledger", "error", err)
			clock.AfterFunc(backoff.Next(), stale.Notify)
		} else {
			backoff.Reset()
		}
		onRefresh()
	}
}

// needsRefresh reports whether a watch event shows a deleted Secret, or a write by another process. The leader writes
// the rules' entries itself, so it cares only about writes to the instance's Secret, which holds the stop flag and the
// pauses. A standby also follows the entries.
func (l *ledgerSync) needsRefresh(event cache.Event) bool {
	if event.New == nil {
		return true
	}
	relevant := event.New.Name == ledger.SecretName(l.config.Instance) || l.term() == nil
	return relevant && !l.ledger.Knows(event.New.Name, event.New.ResourceVersion)
}

func (l *ledgerSync) refresh(ctx context.Context) error {
	err := l.ledger.Refresh(ctx)
	if err == nil && !l.clearStopAt.IsZero() && !l.config.Clock.Now().Before(l.clearStopAt) {
		err = l.clearStop(ctx)
	}
	if term := l.term(); err == nil && term != nil && term.WorkCtx.Err() == nil {
		// This recreates the instance's Secret if someone has deleted it.
		_, err = l.ledger.EnsureIdentity(term.WriteCtx)
	}
	return err
}
