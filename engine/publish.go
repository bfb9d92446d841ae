package engine

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/status"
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
	// views is keyed by the name of the rule. It belongs to the goroutine of run.
	views map[string]*ruleView
}

// noteSources records what the supervisors have just been given.
func (p *statusPublisher) noteSources(set *ruleSet) {
	var sources status.Sources
	for _, snapshot := range set.snapshots {
		if snapshot.Origin == source.ConfigMaps {
			sources.ConfigMaps = status.DigestOf(snapshot.Files)
		}
		if snapshot.Err != nil {
			sources.Problems = append(sources.Problems, ledger.StoredMessage(snapshot.Err.Error()))
		}
	}
	for _, err := range set.loaded.Unreadable {
		sources.Problems = append(sources.Problems, ledger.StoredMessage(err.Error()))
	}
	sources.Problems = sources.Problems[:min(len(sources.Problems), maxProblems)]
	p.sources.Store(&sources)
}

// run publishes the status until the term's work ends.
func (p *statusPublisher) run(term *leaderTerm) {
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
		err := configMaps.Wait(term.workCtx)
		if err == nil {
			if err = p.publish(term.writeCtx, configMaps); err != nil {
				delay, changed = backoff.Next(), nil
			}
		}
		switch {
		case term.workCtx.Err() != nil:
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
		case <-term.workCtx.Done():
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
	supervisors := map[string]*supervisor{}
	e.supervisors.each(func(s *supervisor) { supervisors[s.id.String()] = s })
	entries := e.ledger.Entries()
	for name, s := range supervisors {
		if _, stored := e.ledger.Entry(name); !stored && !s.desired.Load().removed() {
			entries = append(entries, ledger.Entry{Name: name})
		}
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return strings.Compare(a.Name, b.Name) })

	in := status.Instance{
		Name: e.Instance, Sources: *sources, Settings: status.Settings{Namespaces: e.Namespaces, MaxDeletes: e.MaxDeletes},
	}
	now := e.Clock.Now()
	views := make(map[string]*ruleView, len(entries))
	for i := range entries {
		name := entries[i].Name
		if views[name] = p.views[name]; views[name] == nil {
			views[name] = newRuleView(configMaps.Published(ctx, name), len(e.Paths) > 0)
		}
		in.Rules = append(in.Rules, views[name].update(entries[i], supervisors[name], now))
	}
	p.views = views
	return configMaps.Publish(ctx, in, now)
}
