package ui

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/tree"
)

// watches answers lists from informers, which start when a page first needs them. An open page asks twice a second,
// and this keeps that from reaching the API server. It implements tree.Cluster.
type watches struct {
	*kube.Client
	cache *cache.Cache
	// changes counts the events and failures of all watches.
	changes atomic.Uint64

	mu   sync.Mutex
	open map[watchKey]*watch
}

type watchKey struct {
	selection tree.Selection
	fields    string
}

type watch struct {
	*cache.Subscription
	used time.Time
}

func newWatches(ctx context.Context, client *kube.Client) *watches {
	// The pages show the failures that the cache would log.
	informers := cache.New(ctx, client, "", slog.New(slog.DiscardHandler))
	return &watches{Client: client, cache: informers, open: map[watchKey]*watch{}}
}

// version changes whenever the answer to a List may have changed.
func (w *watches) version() string { return strconv.FormatUint(w.changes.Load(), 10) }

// List implements tree.Cluster. While a watch fails, it returns the objects that were last seen, with the error.
func (w *watches) List(
	ctx context.Context, selection tree.Selection, projection object.Projection,
) (found []*object.Object, err error) {
	subscription := w.subscribe(selection, projection)
	err = subscription.Wait(ctx)
	subscription.Each(func(o *object.Object) { found = append(found, o) })
	return found, err
}

func (w *watches) subscribe(selection tree.Selection, projection object.Projection) *cache.Subscription {
	key := watchKey{selection: selection, fields: projection.Fields.String()}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open[key] == nil {
		request := cache.Request{
			Resource: selection.Resource, Namespaces: []string{selection.Namespace},
			Name: selection.Name, LabelSelector: selection.LabelSelector, Projection: projection,
		}
		w.open[key] = &watch{Subscription: w.cache.Subscribe(request, cache.Handler{
			Changed: func(event cache.Event) {
				// List waits for the initial events, so no answer has been given without them.
				if !event.Initial {
					w.changes.Add(1)
				}
			},
			Failed: func(error) { w.changes.Add(1) },
		})}
		w.cache.Start()
	}
	w.open[key].used = time.Now()
	return w.open[key].Subscription
}

// closeIdle stops the watches that no page has needed for a while.
func (w *watches) closeIdle(context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, open := range w.open {
		if time.Since(open.used) > idleLimit {
			open.Close()
			delete(w.open, key)
		}
	}
}
