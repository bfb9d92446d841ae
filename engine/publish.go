package engine

import (
	"context"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/source/ruleset"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/supervisor"
)

const (
	// publishInterval is how often the status in memory is compared with the published one, which needs no request.
	publishInterval = 500 * time.Millisecond
	// maxProblems is how many errors of sources are published.
	maxProblems = 20
)

// statusPublisher shows the instance's status to those who may not read the ledger. Rules run whether or not it works.
type statusPublisher struct {
	engine *engine
	// sources is nil until the sources of rules have been read.
	sources atomic.Pointer[status.Sources]
	// views belongs to the goroutine of run.
	views *supervisor.Views
	// resumed is true once the published status no longer rests on what an earlier process has seen.
	resumed atomic.Bool
}

func (p *statusPublisher) isResuming() bool { return !p.resumed.Load() }

// noteSources records what the supervisors have just been given.
func (p *statusPublisher) noteSources(set *ruleset.Set) {
	var sources status.Sources
	for _, snapshot := range set.Snapshots {
		if snapshot.Origin == source.ConfigMaps {
			sources.ConfigMaps = status.DigestOf(snapshot.Files)
		}
		if snapshot.Err != nil {
			sources.Problems = append(sources.Problems, ledger.StoredMessage(snapshot.Err.Error()))
		}
	}
	for _, err := range set.Loaded.Unreadable {
		sources.Problems = append(sources.Problems, ledger.StoredMessage(err.Error()))
	}
	sources.Problems = sources.Problems[:min(len(sources.Problems), maxProblems)]
	p.sources.Store(&sources)
}

// run publishes the status until the term's work ends.
func (p *statusPublisher) run(term *supervisor.LeaderTerm) {
	e := p.engine
	if e.Advanced != nil {
		return // A rule test has no readers, and must leave nothing behind.
	}
	configMaps := status.NewPublisher(e.Client, e.pool.Cache(), e.Namespace, e.Instance)
	defer configMaps.Close()
	backoff := kube.Backoff{First: retryInterval, Factor: 2}
	warned := false
	for {
		delay, changed := publishInterval, e.ledger.Changed()
		// A watch that fails has a backoff of its own.
		err := configMaps.Wait(term.WorkCtx)
		if err == nil {
			if err = p.publish(term.WriteCtx, configMaps); err != nil {
				delay, changed = backoff.Next(), nil
			}
		}
		switch {
		case term.WorkCtx.Err() != nil:
			return
		case err == nil:
			backoff.Reset()
			warned = false
		case !warned && !isTransient(err):
			warned = true
			e.Log.Warn("cannot publish the status that windvane status reads; rules run all the same", "error", err)
		}
		select {
		case <-e.Clock.After(delay):
		case <-changed:
		case <-term.WorkCtx.Done():
		}
	}
}

func (p *statusPublisher) publish(ctx context.Context, configMaps *status.Publisher) error {
	e := p.engine
	// The sources are read before the supervisors, so the rules are at least as new as the sources say.
	sources := p.sources.Load()
	switch {
	case e.ledger.Stopped():
		return configMaps.Withdraw(ctx)
	case sources == nil:
		return nil
	}
	now := e.Clock.Now()
	in := status.Instance{
		Name: e.Instance, Sources: *sources, Settings: status.Settings{Namespaces: e.Namespaces, MaxDeletes: e.MaxDeletes},
		Rules: p.views.Update(func(name string) status.Rule { return configMaps.Published(ctx, name) }, now),
	}
	err := configMaps.Publish(ctx, in, now)
	if err == nil && !p.views.Resuming() {
		p.resumed.Store(true)
	}
	return err
}
