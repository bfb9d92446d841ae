package engine

import (
	"context"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// givenOrigin is the origin of Config.Files.
const givenOrigin = "given"

// followSources keeps each rule's supervisor told of what the sources say of it.
func (e *engine) followSources(ctx context.Context) {
	arrivals := make(chan arrival)
	watchers := e.watchers()
	for i, watcher := range watchers {
		e.running.Go(func() {
			err := watcher(ctx, func(snapshot source.Snapshot) {
				select {
				case arrivals <- arrival{i, snapshot}:
				case <-ctx.Done():
				}
			})
			if err != nil {
				e.Log.Error("cannot follow a source of rules", "error", err)
			}
		})
	}
	latest, reported := map[int]source.Snapshot{}, map[string]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-arrivals:
			latest[a.watcher] = a.snapshot
		case <-e.elected:
		}
		// A rule that moves between two sources is not removed while one is still to be read.
		if len(latest) == len(watchers) {
			var snapshots []source.Snapshot
			for _, i := range slices.Sorted(maps.Keys(latest)) {
				snapshots = append(snapshots, latest[i])
			}
			shelf := newShelf(snapshots)
			reported = e.reportSources(shelf, e.grant(ctx, shelf), reported)
		}
	}
}

type arrival struct {
	watcher  int
	snapshot source.Snapshot
}

type watcher func(ctx context.Context, deliver func(source.Snapshot)) error

func (e *engine) watchers() (all []watcher) {
	for _, path := range e.Paths {
		all = append(all, func(ctx context.Context, deliver func(source.Snapshot)) error {
			return source.WatchPath(ctx, path, deliver)
		})
	}
	if e.ConfigMaps {
		all = append(all, func(ctx context.Context, deliver func(source.Snapshot)) error {
			return source.WatchConfigMaps(ctx, e.clusters.Cache(), e.Namespace, e.Instance, deliver)
		})
	}
	if e.Files != nil {
		all = append(all, func(_ context.Context, deliver func(source.Snapshot)) error {
			deliver(source.Snapshot{Origin: givenOrigin, Files: e.Files})
			return nil
		})
	}
	return all
}

// grant hands each rule's wish to its supervisor, and starts those that are missing.
func (e *engine) grant(ctx context.Context, shelf *shelf) map[string]*wish {
	e.mu.Lock()
	known := map[string]place{}
	for _, entry := range e.ledger.Entries() {
		known[entry.Name] = place{origin: entry.Origin, file: entry.Source}
	}
	for name, s := range e.supervisors {
		known[name] = s.wish.Load().place
	}
	wishes := shelf.wishes(known, func(rule string) bool {
		entry, _ := e.ledger.Entry(rule)
		return entry.Text != ""
	})
	for name, w := range wishes {
		s := e.supervisors[name]
		if s == nil {
			s = e.newSupervisor(name)
			e.supervisors[name] = s
			s.wish.Store(w)
			gathered := e.clusters.Gather()
			e.running.Go(func() { s.run(ctx, gathered) })
		} else if !s.wish.Swap(w).same(w) {
			s.nudge()
		}
	}
	e.loaded = true
	e.mu.Unlock()
	e.checkReady()
	return wishes
}

// reportSources tells of the errors that are news, and that no rule's state carries.
func (e *engine) reportSources(shelf *shelf, wishes map[string]*wish, before map[string]bool) map[string]bool {
	now := map[string]bool{}
	for _, w := range wishes {
		now[w.problem] = true
	}
	news := func(text string) bool {
		known := now[text] || before[text]
		now[text] = true
		return !known
	}
	for _, snapshot := range shelf.snapshots {
		if snapshot.Err != nil && news(snapshot.Err.Error()) {
			e.Log.Error(snapshot.Err.Error())
		}
	}
	for _, err := range shelf.set.Unreadable {
		if news(describe([]*rules.Error{err})) {
			e.Log.Error(err.Error())
			e.announce(shelf.places[err.File].configMap, world.Event{Type: "Warning", Reason: ledger.Invalid, Message: err.Error()})
		}
	}
	for _, entry := range e.ledger.Entries() {
		if wishes[entry.Name] == nil && news("foreign "+entry.Name) {
			e.Log.Warn("not run, as it came from "+entry.Origin+", which this run was not given; its finalizers and its last state stay", "rule", entry.Name)
		}
	}
	if len(wishes) == 0 && news("no rules") {
		e.Log.Warn("the sources hold no rule")
	}
	return now
}
