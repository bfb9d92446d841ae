package live

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
)

// remoteClusters makes one rule follow the Secrets that describe remote clusters.
type remoteClusters struct {
	group *watchGroup
	// readsConsent is true once a pass has asked which namespaces may use some cluster.
	readsConsent atomic.Bool

	mu sync.Mutex
	// parked holds the watches whose cluster has no Secret, each with the context to run it in. They have no goroutine.
	parked map[*managedWatch]context.Context
}

func (r *remoteClusters) onSecret(event cache.Event) {
	if event.New != nil {
		for _, cluster := range r.group.pool.NamesOf(event.New) {
			r.resume(cluster)
		}
	}
	driver := r.group.driver.Load()
	before, after := consentOf(event.Old), consentOf(event.New)
	if driver == nil || before == after || !r.readsConsent.Load() {
		return
	}
	driver.RequestPasses(slices.DeleteFunc(driver.Runner.Tracked(), func(parent object.Ref) bool {
		return parent.Namespace == "" || pass.Consents(before, parent.Namespace) == pass.Consents(after, parent.Namespace)
	})...)
}

func consentOf(secret *object.Object) string {
	if secret == nil {
		return ""
	}
	return secret.Annotations.Get(marks.Namespaces)
}

// park sets a watch aside until its cluster has a Secret again. The caller must end the watch's goroutine.
func (r *remoteClusters) park(ctx context.Context, w *managedWatch) {
	r.mu.Lock()
	r.parked[w] = ctx
	r.mu.Unlock()
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.parked, w)
	})
	// The Secret may have arrived just before the watch was parked.
	if _, err := r.group.pool.KubeconfigSecret(ctx, w.cluster); !errors.Is(err, clusters.ErrNoSecret) {
		r.resume(w.cluster)
	}
}

func (r *remoteClusters) resume(cluster string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for w, ctx := range r.parked {
		if w.cluster == cluster {
			delete(r.parked, w)
			r.group.running.Go(func() { w.run(ctx, func() {}) })
		}
	}
}

// occupancy tracks whether a child scope in a remote cluster is known to be empty, although its connection has closed.
// Only then may the rule forget the scope of a removed cluster, because the cluster may come back.
type occupancy struct {
	mu sync.Mutex
	// writers counts the work items that may be writing in the scope.
	writers int
	// inDoubt is true if a write may have been applied without the cache having seen it.
	inDoubt bool
	empty   bool
}

func (o *occupancy) beginWrite() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writers++
	o.empty = false
}

func (o *occupancy) endWrite(inDoubt bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writers--
	o.inDoubt = o.inDoubt || inDoubt
}

// noteSynced records that the cache has caught up with the cluster.
func (o *occupancy) noteSynced() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inDoubt, o.empty = false, false
}

// noteClosed records whether the cache held any of the rule's objects when its connection closed. A cache
// that had not synced changes nothing, because no write is made without one.
func (o *occupancy) noteClosed(synced bool, occupied func() bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if synced {
		o.empty = o.writers == 0 && !o.inDoubt && !occupied()
	}
}

// holdsMarks reports whether a subscription has an object with the rule's marks. A standby counts those of any rule.
func (w *managedWatch) holdsMarks(subscription *cache.Subscription) (found bool) {
	parentsOf := marks.Parents
	if driver := w.group.driver.Load(); driver != nil {
		parentsOf = driver.Runner.Parents
	}
	subscription.Each(func(o *object.Object) { found = found || len(parentsOf(o)) > 0 })
	return found
}

// removed reports whether the watch's cluster has lost its Secret while the rule had nothing in the watched scope.
func (w *managedWatch) removed() bool {
	if _, err := w.state(); !errors.Is(err, clusters.ErrNoSecret) {
		return false
	}
	w.occupancy.mu.Lock()
	defer w.occupancy.mu.Unlock()
	return w.occupancy.empty
}
