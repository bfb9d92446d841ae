package engine

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/bell"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/watch"
)

// followLedger reads the ledger again when another process stops or pauses the
// instance, or deletes a Secret of it. A standby also follows the leader's entries.
func (e *engine) followLedger(ctx context.Context) {
	stale := bell.New()
	secrets := object.Resource{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Plural: "secrets", Namespaced: true}
	request := watch.Request{Resource: secrets, Namespaces: []string{e.Namespace}, LabelSelector: ledger.Selector(e.Instance)}
	subscription := e.clusters.Hub().Subscribe(request, watch.Handler{Changed: func(event watch.Event) {
		if event.New == nil || !e.ledger.Knows(event.New.Name, event.New.ResourceVersion) && (event.New.Name == ledger.SecretName(e.Instance) || e.tenure.Load() == nil) {
			stale.Ring()
		}
	}})
	defer subscription.Close()
	e.clusters.Hub().Start()
	for {
		select {
		case <-ctx.Done():
			return
		case <-stale:
		}
		err := e.ledger.Refresh(ctx)
		if t := e.tenure.Load(); err == nil && t != nil && t.stop.Err() == nil {
			_, err = e.ledger.EnsureIdentity(t.lost)
		}
		if err != nil && ctx.Err() == nil {
			e.Log.Debug("cannot follow the ledger", "error", err)
			time.AfterFunc(retryTime, stale.Ring)
		}
		e.nudgeAll()
	}
}
