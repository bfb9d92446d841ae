package cache

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
)

// pageSize is the limit of a list request. Pages are decoded as they arrive, so they need as little memory as a
// streaming list (WatchList). Unlike a streaming list, they can be requested at an exact resourceVersion.
const pageSize = "2000"

// listResult accumulates the pages of one list.
type listResult struct {
	items   []item
	version string
	// optionalBytes and evictableBytes are how much of optionalBodyBudget and evictableBodyBudget the items use.
	optionalBytes, evictableBytes int
}

// list replaces the content of the store, and syncs the subscribers that were waiting for that.
func (lw *listWatch) list(ctx context.Context) error {
	inf := lw.informer
	inf.mu.Lock()
	known := inf.store.newestVersion()
	inf.mu.Unlock()
	result, err := lw.listWithFallbacks(ctx)
	if err != nil {
		return err
	}
	if result.version == "" {
		return errors.New("the list has no resourceVersion, so it cannot be watched")
	}
	inf.updateAndNotify(func(s *store) []Event {
		s.rewound = s.rewound || lw.start == listLatest && isNewer(known, result.version)
		inf.failure = nil
		inf.wasInterrupted, inf.hadOutage = false, false
		inf.listing = false
		inf.completedLists++
		for _, sub := range lw.listedFor {
			sub.listedFor = true
		}
		// Another list was requested while this one was in flight, so do not start watching.
		if inf.nextStart != resumeWatch {
			inf.interrupt()
		}
		return s.replace(result.items, result.version, lw.codec.Projection)
	})
	lw.listedFor = nil // Do not hold on to subscriptions that close during the watch.
	inf.syncNewSubscribers()
	return nil
}

// listWithFallbacks lists as the start mode asks, and falls back to simpler requests if the server cannot serve that.
func (lw *listWatch) listWithFallbacks(ctx context.Context) (*listResult, error) {
	query := url.Values{"limit": {pageSize}}
	if lw.start == listSameVersion {
		query.Set("resourceVersion", lw.startVersion)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	result, err := lw.listPages(ctx, query)
	versionUnavailable := isExpired(err) || isTooNew(err)
	exactUnsupported := apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
	if lw.start == listSameVersion && (versionUnavailable || exactUnsupported) {
		result, err = lw.listPages(ctx, url.Values{"limit": {pageSize}})
	}
	// The continue token expired between two pages. That could happen on every retry, so list without pagination.
	if isExpired(err) {
		return lw.listPages(ctx, url.Values{})
	}
	return result, err
}

// abandonList cleans up after a failed list, so that the next listWatch repeats it.
func (lw *listWatch) abandonList() {
	inf := lw.informer
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.nextStart = max(inf.nextStart, lw.start)
	inf.listing = false
	if !inf.store.listed() {
		inf.store.dropOverlays()
	}
}

func (lw *listWatch) listPages(ctx context.Context, query url.Values) (*listResult, error) {
	result := &listResult{}
	inf, quota := lw.informer, lw.informer.cache.Quota
	inf.mu.Lock()
	replaced := inf.store.charged
	inf.mu.Unlock()
	// The list counts against the quota while it arrives. The store is then charged for what it keeps.
	reserved := 0
	defer func() { quota.charge(-reserved) }()
	reserve := func(bytes int) error {
		reserved += bytes
		quota.charge(bytes)
		return quota.check(reserved, replaced)
	}
	overQuota := reserve(watchBytes)
	for overQuota == nil {
		stream, err := lw.open(ctx, query)
		if err != nil {
			return nil, err
		}
		meta, err := stream.decoder.List(func(o *object.Object) {
			if overQuota == nil {
				lw.collect(result, o)
				overQuota = reserve(quota.sizeOf(o))
			}
		})
		stream.close()
		if err := cmp.Or(overQuota, err); err != nil {
			return nil, err
		}
		result.version = meta.ResourceVersion
		if meta.Continue == "" {
			return result, nil
		}
		query = url.Values{"limit": {pageSize}, "continue": {meta.Continue}}
	}
	return nil, overQuota
}

// collect adds a listed object to the result. To keep peak memory low, it drops the Body right away, unless the store
// will cache it or an event will carry it.
func (lw *listWatch) collect(result *listResult, o *object.Object) {
	inf := lw.informer
	it := inf.newItem(o)
	inf.mu.Lock()
	var known entry
	if e := inf.store.entries[keyOf(o)]; e != nil {
		known = *e
	}
	inf.mu.Unlock()
	if known.stored != nil {
		o.Share(known.stored)
	}
	isRelist := lw.startVersion != ""
	causesEvent := isRelist && (known.stored == nil || known.stored.ResourceVersion != o.ResourceVersion)
	switch {
	case it.kept || known.requested || causesEvent:
	case it.evictable && result.evictableBytes+len(o.Body) <= evictableBodyBudget:
		result.evictableBytes += len(o.Body)
	case !it.evictable && result.optionalBytes+len(o.Body) <= optionalBodyBudget:
		result.optionalBytes += len(o.Body)
	default:
		o.Body = nil
	}
	result.items = append(result.items, it)
}
