package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/wakeup"
)

// openLedger also lifts a stop. Only a new process does: a standby that takes over during an uninstall does not.
func (e *engine) openLedger(ctx context.Context) (err error) {
	if e.ledger, err = ledger.Open(ctx, e.Client, e.Namespace, e.Instance); err != nil {
		return err
	}
	if e.liftAt, e.lift, err = e.ledger.PlanLift(ctx); err != nil {
		return err
	}
	if !e.liftAt.IsZero() {
		e.Log.Warn("windvane release has stopped the instance, and its Helm release may be on its way out", "until", e.liftAt)
	} else if err := e.lift(ctx); err != nil {
		return err
	}
	_, err = e.ledger.EnsureIdentity(ctx)
	return err
}

// followLedger reads the ledger again when another process stops or pauses the
// instance, or deletes a Secret of it. A standby also follows the leader's entries.
func (e *engine) followLedger(ctx context.Context) {
	stale := wakeup.New()
	request := cache.Request{Resource: kube.Secrets(), Namespaces: []string{e.Namespace}, LabelSelector: ledger.Selector(e.Instance)}
	subscription := e.clusters.Cache().Subscribe(request, cache.Handler{Changed: func(event cache.Event) {
		if event.New == nil || !e.ledger.Knows(event.New.Name, event.New.ResourceVersion) && (event.New.Name == ledger.SecretName(e.Instance) || e.tenure.Load() == nil) {
			stale.Notify()
		}
	}})
	defer subscription.Close()
	e.clusters.Cache().Start()
	if !e.liftAt.IsZero() {
		defer time.AfterFunc(time.Until(e.liftAt), stale.Notify).Stop()
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-stale:
		}
		err := e.ledger.Refresh(ctx)
		if err == nil && !e.liftAt.IsZero() && !time.Now().Before(e.liftAt) {
			err = e.lift(ctx)
		}
		if t := e.tenure.Load(); err == nil && t != nil && t.stop.Err() == nil {
			_, err = e.ledger.EnsureIdentity(t.lost)
		}
		if err != nil && ctx.Err() == nil {
			e.Log.Debug("cannot follow the ledger", "error", err)
			time.AfterFunc(retryTime, stale.Notify)
		}
		e.nudgeAll()
	}
}
