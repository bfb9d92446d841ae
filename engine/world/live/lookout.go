package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/world"
)

const (
	// retryTime is how often a lookout asks for a kind that is not served, or a cluster that does not answer.
	retryTime = time.Second
	// patience is how long after its start a pass waits for a lookout's first list.
	patience = 10 * time.Second
)

// lookout keeps up one subscription, while its kind comes and goes and its cluster's credentials change.
type lookout struct {
	world   *RuleCache
	cluster string
	kind    schema.GroupVersionKind
	request cache.Request
	// required says that the revision cannot start without it. leftover says that only earlier revisions needed it.
	required, leftover bool
	// recorded says that the place which it watches may have been written. Until then, its failure hides nothing.
	recorded atomic.Bool
	// chosen says that the rule does not name its kind: an object has, through kinds: any.
	chosen bool
	// after, if set, must sync first.
	after *lookout
	// changed gets every event but the initial ones. synced is called on the first sync and on each recovery.
	changed func(cache.Event)
	synced  func(fresh bool)

	cancel context.CancelFunc
	began  time.Time
	// settled is closed once the lookout has first synced or failed.
	settled chan struct{}
	alarm   wakeup.Signal

	mu           sync.Mutex
	subscription *cache.Subscription
	// obstacle is why there is no subscription, or why its kind is not served.
	obstacle error
}

func (w *RuleCache) post(l *lookout) *lookout {
	ctx, cancel := context.WithCancel(w.ctx)
	l.world, l.cancel, l.began, l.obstacle = w, cancel, time.Now(), cache.ErrNotSynced
	l.settled, l.alarm = make(chan struct{}), wakeup.New()
	subscribed := func() {}
	if l.cluster == "" && l.after == nil {
		subscribed = w.clusters.BatchWatches()
	}
	w.running.Go(func() {
		defer subscribed()
		if l.after != nil {
			select {
			case <-l.after.settled:
			case <-ctx.Done():
			}
		}
		l.run(ctx, subscribed)
	})
	return l
}

func (l *lookout) run(ctx context.Context, subscribed func()) {
	for ctx.Err() == nil {
		link, request, err := l.resolve(ctx)
		if err != nil {
			subscribed()
			l.set(nil, err)
			select {
			case <-time.After(retryTime):
			case <-ctx.Done():
			}
			continue
		}
		subscription := link.Cache.Subscribe(request, cache.Handler{Changed: l.deliver, Failed: func(error) { l.alarm.Notify() }})
		l.mu.Lock()
		l.subscription, l.obstacle = subscription, nil
		l.mu.Unlock()
		subscribed()
		if l.cluster == "" {
			l.world.clusters.WaitForBatch(ctx)
		}
		link.Cache.Start()
		l.tend(ctx, link, request, subscription)
		subscription.Close()
	}
}

// resolve finds the resource. Marks and finalizers are the same in every version of a kind, so any serves for what is left over.
func (l *lookout) resolve(ctx context.Context) (*clusters.Connection, cache.Request, error) {
	request := l.request
	link, err := l.world.link(ctx, l.cluster, world.AsRule)
	if err != nil {
		return nil, request, err
	}
	request.Resource, err = link.Client.Resource(ctx, l.kind)
	if absent, ok := errors.AsType[*kube.NotServedError](err); ok && !l.required && len(absent.Versions) > 0 {
		request.Resource, err = link.Client.Resource(ctx, l.kind.GroupKind().WithVersion(absent.Versions[0]))
	}
	return link, request, err
}

// tend follows the health of a subscription until another is needed.
func (l *lookout) tend(ctx context.Context, link *clusters.Connection, request cache.Request, subscription *cache.Subscription) {
	_ = subscription.Wait(ctx) // Err tells the same below.
	for fresh, healthy := true, false; ctx.Err() == nil; {
		var retry <-chan time.Time
		var obstacle error
		err := subscription.Err()
		if _, unserved := errors.AsType[*kube.NotServedError](err); unserved {
			link.Client.Forget(request.Resource.Kind)
			var now cache.Request
			if _, now, obstacle = l.resolve(ctx); obstacle == nil && now.Resource != request.Resource {
				return
			}
			retry = time.After(retryTime)
		} else if errors.Is(err, cache.ErrNotSynced) {
			_ = subscription.Wait(ctx)
			continue
		}
		if err == nil && !healthy {
			l.synced(fresh)
			l.world.recovered()
			fresh = false
		}
		healthy = err == nil
		l.set(subscription, obstacle)
		select {
		case <-l.alarm:
		case <-retry:
		case <-link.Closed:
			return
		case <-ctx.Done():
		}
	}
}

func (l *lookout) set(subscription *cache.Subscription, obstacle error) {
	l.mu.Lock()
	l.subscription, l.obstacle = subscription, obstacle
	select {
	case <-l.settled:
	default:
		close(l.settled)
	}
	l.mu.Unlock()
	l.world.changed()
}

func (l *lookout) deliver(event cache.Event) {
	if !event.Initial {
		l.changed(event)
	}
}

// state gives the subscription, if there is one, and why it cannot be trusted, if it cannot.
func (l *lookout) state() (*cache.Subscription, error) {
	l.mu.Lock()
	subscription, obstacle := l.subscription, l.obstacle
	l.mu.Unlock()
	if subscription == nil {
		return nil, obstacle
	}
	err := subscription.Err()
	if err != nil && obstacle != nil {
		err = obstacle
	}
	return subscription, err
}

// ready gives the subscription if it can be trusted. It waits for a lookout that has only just begun.
func (l *lookout) ready(ctx context.Context) (*cache.Subscription, error) {
	subscription, err := l.state()
	if errors.Is(err, cache.ErrNotSynced) {
		select {
		case <-l.settled:
		case <-time.After(patience - time.Since(l.began)):
		case <-ctx.Done():
		}
		subscription, err = l.state()
	}
	return subscription, l.explain(err)
}

// explain says which watch an error is about.
func (l *lookout) explain(err error) error {
	if _, told := errors.AsType[*world.UnavailableError](err); err == nil || told {
		return err
	}
	if errors.Is(err, cache.ErrNotSynced) {
		err = fmt.Errorf("%s: %w", l.kind.Kind, err)
	}
	if l.cluster != "" {
		err = fmt.Errorf("cluster %q: %w", l.cluster, err)
	}
	return &world.UnavailableError{Err: err, Pending: errors.Is(err, cache.ErrNotSynced)}
}
