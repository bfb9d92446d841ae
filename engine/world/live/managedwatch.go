package live

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules/openapi"
)

const (
	// retryInterval is the first pause before a watch asks again for a kind that is not served, or a cluster that does
	// not answer.
	retryInterval = time.Second
	// pollFactor makes the pauses grow slowly, because what is being waited for, such as a CRD, usually comes soon.
	pollFactor = 1.25
	// firstListTimeout is how long after a watch's start a pass is willing to block for its first list.
	firstListTimeout = 10 * time.Second
)

// managedWatch keeps one cache subscription alive. It subscribes again when the kind's CRD is installed or replaced,
// when the kubeconfig of its cluster changes, and when the cache can serve it with cheaper watches.
type managedWatch struct {
	watchSpec
	watchHandler
	group *watchGroup
	// recorded is true once the rule may have written in the watched child scope. Until then, a failure of the
	// watch cannot hide any child.
	recorded  atomic.Bool
	occupancy occupancy

	cancel  context.CancelFunc
	started time.Time
	// settled is closed when the watch has synced or failed for the first time.
	settled chan struct{}
	// changed is signalled when the subscription fails or recovers, and when wantsAll changes.
	changed wakeup.Signal
	// hasFailed is set at each failure, so that one which ends before the watch's goroutine sees it still counts.
	hasFailed atomic.Bool
	// interrupted is signalled when the API server ends the watch early.
	interrupted wakeup.Signal
	// backoff paces discovery while the kind cannot be watched. Only the watch's goroutine uses it.
	backoff kube.Backoff
	// everSynced is true once any subscription has synced. Only the watch's goroutine uses it.
	everSynced bool
	// filter is the Filter of the newest subscription. Only the watch's goroutine uses it.
	filter cache.Filter
	// wantsAll is true while the watch is to do without its filter, and hasAll while its newest subscription does. Only
	// the watch's goroutine uses hasAll.
	wantsAll atomic.Bool
	hasAll   bool

	mu           sync.Mutex
	subscription *cache.Subscription
	// resolveErr is why there is no subscription, or what discovery said after the subscription got a 404.
	resolveErr error
}

// watchHandler says what a managedWatch does with its events.
type watchHandler struct {
	// onEvent routes one event. It is not called while the cache has no driver.
	onEvent func(*route.Router, cache.Event)
	// replays makes the watch pass each cached object to onEvent as an Initial event: when it syncs, when it
	// recovers, and when the cache gets a new driver.
	replays bool
	// requeuesAll makes the watch enqueue every tracked parent when it has had to subscribe again. A new
	// subscription does not report what changed since the previous one ended.
	requeuesAll bool
	// afterSync, if set, is called when the watch has synced or recovered.
	afterSync func()
	// after, if set, is a watch that must have synced or failed before this one starts.
	after *managedWatch
}

// start runs a new watch in a goroutine of the group.
func (g *watchGroup) start(spec watchSpec, handler watchHandler) *managedWatch {
	w := g.newWatch(spec, handler)
	w.start()
	return w
}

// newWatch returns a watch that is not running yet.
func (g *watchGroup) newWatch(spec watchSpec, handler watchHandler) *managedWatch {
	return &managedWatch{
		watchSpec:    spec,
		watchHandler: handler,
		group:        g,
		started:      time.Now(),
		settled:      make(chan struct{}),
		changed:      wakeup.New(),
		interrupted:  wakeup.New(),
		backoff:      kube.Backoff{First: retryInterval, Factor: pollFactor},
		resolveErr:   cache.ErrNotSynced,
	}
}

func (w *managedWatch) start() {
	g := w.group
	ctx, cancel := context.WithCancel(g.ctx)
	w.cancel = cancel
	// A watch that first waits for another, or for a remote cluster, would hold up the batch for too long.
	leaveBatch := func() {}
	if w.cluster == "" && w.after == nil {
		leaveBatch = g.pool.BatchWatches()
	}
	g.running.Go(func() { w.run(ctx, leaveBatch) })
}

// run subscribes until ctx ends. It calls leaveBatch as soon as it has subscribed, or has failed to.
func (w *managedWatch) run(ctx context.Context, leaveBatch func()) {
	defer leaveBatch()
	if w.after != nil {
		select {
		case <-w.after.settled:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		conn, resource, err := w.resolve(ctx)
		if err != nil {
			leaveBatch()
			w.publish(nil, err)
			if errors.Is(err, clusters.ErrNoSecret) {
				w.group.remotes.park(ctx, w)
				return
			}
			w.pause(ctx, conn)
			continue
		}
		w.filter = w.filterFor(ctx, conn.Client, resource)
		subscription := w.subscribe(conn, resource)
		w.set(nil, cache.ErrNotSynced)
		leaveBatch()
		if w.cluster == "" {
			w.group.pool.WaitForBatch(ctx)
		}
		conn.Cache.Start()
		w.set(subscription, nil)
		w.monitor(ctx, conn, resource, subscription).Close()
	}
}

// subscribe makes a subscription with the watch's present filter. The caller must start the cache.
func (w *managedWatch) subscribe(conn *clusters.Connection, resource object.Resource) *cache.Subscription {
	request := w.request
	request.Resource, request.Filter = resource, w.filter
	w.hasAll = w.wantsAll.Load()
	if w.hasAll {
		request.Filter, request.Brief = cache.Filter{}, true
	}
	return conn.Cache.Subscribe(request, cache.Handler{
		Changed: func(event cache.Event) {
			if !event.Initial { // The replay after the sync delivers these.
				w.group.events.dispatch(w, event)
			}
		},
		Failed: func(err error) {
			if err != nil {
				w.hasFailed.Store(true)
			}
			w.changed.Notify()
		},
		Interrupted: w.interrupted.Notify,
	})
}

// replace changes to a new subscription once that has caught up or failed, so that readers meet no gap.
func (w *managedWatch) replace(
	ctx context.Context, conn *clusters.Connection, resource object.Resource, old *cache.Subscription,
) *cache.Subscription {
	if w.group.pool.Context().Err() != nil {
		// All watches are ending, one after another. Those that shared the first to end need no list of their own.
		<-ctx.Done()
		return old
	}
	next := w.subscribe(conn, resource)
	conn.Cache.Start()
	old.HandOver(ctx, next, func() { w.set(next, nil) })
	old.Close()
	return next
}

// pause waits before the next attempt at discovery. A new kubeconfig ends the wait. If the connection is nil, the
// attempt has cost no request, and needs no backoff.
func (w *managedWatch) pause(ctx context.Context, conn *clusters.Connection) {
	if conn == nil {
		wakeup.Sleep(ctx, retryInterval)
		return
	}
	select {
	case <-time.After(w.backoff.Next()):
	case <-conn.Closed:
		w.backoff.Reset()
	case <-ctx.Done():
	}
}

// resolve maps the watch's kind to a resource through discovery. A watch that is not required falls back to another
// served version of the kind, because marks and finalizers are the same in every version.
func (w *managedWatch) resolve(ctx context.Context) (*clusters.Connection, object.Resource, error) {
	conn, err := w.group.connect(ctx, w.cluster)
	if err != nil {
		return nil, object.Resource{}, err
	}
	resource, err := conn.Client.Watchable(ctx, w.kind)
	if notServed, ok := errors.AsType[*kube.NotServedError](err); ok && !w.required && len(notServed.Versions) > 0 {
		resource, err = conn.Client.Watchable(ctx, w.kind.GroupKind().WithVersion(notServed.Versions[0]))
	}
	return conn, resource, err
}

// monitor publishes each change of a subscription's health, and replaces one that is outdated. It returns the last one
// when the watch must start afresh, because its connection has closed or its kind now maps to another resource.
func (w *managedWatch) monitor(
	ctx context.Context, conn *clusters.Connection, resource object.Resource, subscription *cache.Subscription,
) *cache.Subscription {
	var synced, mayHaveChanged bool
	for ctx.Err() == nil {
		var retry <-chan time.Time
		var resolveErr error
		hadFailed := w.hasFailed.Swap(false)
		err := subscription.Err()
		notServed := is[*kube.NotServedError](err)
		switch {
		case errors.Is(err, cache.ErrNotSynced):
			_ = subscription.Wait(ctx) // The next iteration reads the same error from Err.
			continue
		case w.dropRefusedFilter(err), subscription.Outdated(), w.hasAll != w.wantsAll.Load():
			subscription, synced = w.replace(ctx, conn, resource, subscription), false
			continue
		case notServed, err == nil && mayHaveChanged:
			var replaced bool
			if replaced, resolveErr = w.rediscover(ctx, conn, &resource, subscription); replaced {
				return subscription
			}
			mayHaveChanged = resolveErr != nil
			if notServed || mayHaveChanged {
				retry = time.After(w.backoff.Next())
			}
		}
		switch {
		case err != nil:
			// The failure goes on, so the iteration that sees its end must still know of it.
			w.hasFailed.Store(true)
		case hadFailed, !synced:
			w.onSynced(!synced)
			synced = true
		}
		w.publish(subscription, resolveErr)
		select {
		case <-w.changed:
		case <-w.interrupted:
			// Only a CRD can change how its kind is served.
			_, _, builtin := openapi.Builtin(resource.Kind)
			mayHaveChanged = !builtin
		case <-subscription.MayBeOutdated():
		case <-retry:
		case <-conn.Closed:
			w.occupancy.noteClosed(synced, func() bool { return w.holdsMarks(subscription) })
			return subscription
		case <-ctx.Done():
		}
	}
	return subscription
}

// rediscover drops what is cached about the watch's kind, including its schema, and reports whether the kind now maps
// to another resource. If it has only gained or lost its status subresource, the subscription stays, and every parent
// gets a pass, because status must now be written in another way.
func (w *managedWatch) rediscover(
	ctx context.Context, conn *clusters.Connection, resource *object.Resource, subscription *cache.Subscription,
) (replaced bool, err error) {
	conn.Client.Forget(resource.Kind)
	_, current, err := w.resolve(ctx)
	if err != nil {
		return false, err
	}
	if current == *resource {
		// The kind is served, so a watch that has had a 404 need not sit out its backoff.
		subscription.Retry()
		return false, nil
	}
	resource.HasStatus = current.HasStatus
	if driver := w.group.driver.Load(); driver != nil && current == *resource {
		driver.RequestPasses(driver.Runner.Tracked()...)
	}
	return current != *resource, nil
}

// onSynced catches the driver up, after a subscription's first sync or after its recovery from a failure.
func (w *managedWatch) onSynced(newSubscription bool) {
	missedEvents := newSubscription && w.everSynced
	w.everSynced = true
	w.backoff.Reset()
	w.occupancy.noteSynced()
	if driver := w.group.driver.Load(); driver != nil && missedEvents && w.requeuesAll {
		driver.RequestPasses(driver.Runner.Tracked()...)
	}
	w.replay()
	if w.afterSync != nil {
		w.afterSync()
	}
	w.group.retryBlocked()
}

func (w *managedWatch) replay() {
	if driver := w.group.driver.Load(); driver != nil && w.replays {
		driver.Together(func(router *route.Router) {
			w.each(func(o *object.Object) { w.onEvent(router, cache.Event{New: o, Initial: true}) })
		})
	}
}

// set stores the watch's state.
func (w *managedWatch) set(subscription *cache.Subscription, resolveErr error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscription, w.resolveErr = subscription, resolveErr
}

// publish stores the watch's state, and tells those who wait for it.
func (w *managedWatch) publish(subscription *cache.Subscription, resolveErr error) {
	w.set(subscription, resolveErr)
	if !isClosed(w.settled) {
		close(w.settled)
	}
	w.group.onHealthChange()
}
