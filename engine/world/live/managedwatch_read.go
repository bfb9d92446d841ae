package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// state returns the subscription, if there is one. The error is nil only if it is synced and working.
func (w *managedWatch) state() (*cache.Subscription, error) {
	w.mu.Lock()
	subscription, resolveErr := w.subscription, w.resolveErr
	w.mu.Unlock()
	if subscription == nil {
		return nil, resolveErr
	}
	if err := subscription.Err(); err != nil {
		return subscription, cmp.Or(resolveErr, err)
	}
	return subscription, nil
}

// ready is like state, but waits for the first list of a watch that has only just started.
// Its error is a *world.UnavailableError.
func (w *managedWatch) ready(ctx context.Context) (*cache.Subscription, error) {
	subscription, err := w.state()
	if errors.Is(err, cache.ErrNotSynced) {
		select {
		case <-w.settled:
		case <-time.After(firstListTimeout - time.Since(w.started)):
		case <-ctx.Done():
		}
		subscription, err = w.state()
	}
	return subscription, w.unavailable(err)
}

// unavailable wraps an error of the watch in a *world.UnavailableError that says which watch failed. Nil stays nil.
func (w *managedWatch) unavailable(err error) error {
	if err == nil || is[*world.UnavailableError](err) {
		return err
	}
	pending := errors.Is(err, cache.ErrNotSynced)
	if pending {
		err = fmt.Errorf("%s: %w", w.kind.Kind, err)
	}
	return &world.UnavailableError{Err: inCluster(w.cluster, err), Pending: pending}
}

// inCluster prefixes an error with the name of its cluster, unless that is the local one.
func inCluster(cluster string, err error) error {
	if cluster == "" {
		return err
	}
	return fmt.Errorf("cluster %q: %w", cluster, err)
}

// each visits every cached object, even while the watch is failing.
func (w *managedWatch) each(visit func(*object.Object)) {
	if subscription, _ := w.state(); subscription != nil {
		subscription.Each(visit)
	}
}

// indexed returns the cached objects that have a key in the watch's index, even while the watch is failing.
func (w *managedWatch) indexed(key string) []*object.Object {
	if subscription, _ := w.state(); subscription != nil {
		return subscription.Indexed(key)
	}
	return nil
}

// namespaceLabels returns the last known labels of a namespace, or nil. The receiver is a watch of Namespaces, or
// nil. Stale labels are good enough to route events, because the watch reports every change once it recovers.
func (w *managedWatch) namespaceLabels(name string) labels.Labels {
	if w == nil {
		return nil
	}
	if found := w.indexed(name); len(found) > 0 {
		return found[0].Labels
	}
	return nil
}

// speculative reports whether the watch exists only because a parent asked for a kind that the rule has never
// written. Its failure is then that parent's error, and not the rule's.
func (w *managedWatch) speculative() bool { return w.computedKind && !w.recorded.Load() }

// drained reports whether the watch of a leftover scope proves that the scope has no object for which inUse is true.
// A watch that --namespaces has narrowed sees only a part of its scope, and so proves nothing.
func (w *managedWatch) drained(namespace string, inUse func(*object.Object) bool) bool {
	allowed := w.group.pool.Namespaces
	narrowed := allowed != nil && !slices.Contains(allowed, namespace)
	if _, err := w.state(); err != nil || !w.leftover || narrowed {
		return false
	}
	found := false
	w.each(func(o *object.Object) { found = found || inUse(o) })
	return !found
}

// has reports whether an object is cached, even while the watch is failing.
func (w *managedWatch) has(ref object.Ref) bool {
	subscription, _ := w.state()
	return subscription != nil && subscription.Has(ref.Namespace, ref.Name)
}

// useIndex builds the index of a watch, unless it has been used before, and reports whether the watch works.
func (w *managedWatch) useIndex() bool {
	subscription, err := w.state()
	if err != nil {
		return false
	}
	subscription.Indexed("")
	// If the subscription closed before it had an index, no Observer has heard of that.
	return subscription.Err() == nil
}
