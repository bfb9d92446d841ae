package cache

// This file lets a reader change from one subscription to another without going back in time. Two watches of a kind
// lag differently, and a reader that has acted on a change would undo its work if it next saw the state from before.

import (
	"context"
	"slices"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/process/wakeup"
)

// firstHandOverPause is the first pause before two subscriptions are compared again.
const firstHandOverPause = 10 * time.Millisecond

// HandOver calls change once another subscription of the kind shows all that this one has shown of its objects. No
// event reaches this one in between, so change must be quick. If either fails or the context ends, it does not wait.
func (s *Subscription) HandOver(ctx context.Context, next *Subscription, change func()) {
	_ = next.Wait(ctx) // The loop reads the same error from Err.
	backoff := kube.Backoff{First: firstHandOverPause, Factor: 1.25}
	for ctx.Err() == nil && s.Err() == nil && next.Err() == nil {
		if s.tryHandOver(next, change) {
			return
		}
		wakeup.Sleep(ctx, min(backoff.Next(), time.Second))
	}
	change()
}

// tryHandOver calls change unless the next subscription is behind, and reports whether it did.
func (s *Subscription) tryHandOver(next *Subscription, change func()) bool {
	s.cache.handOverMu.Lock()
	defer s.cache.handOverMu.Unlock()
	for _, sub := range s.subscribers {
		sub.informer.deliveryMu.Lock()
		defer sub.informer.deliveryMu.Unlock()
	}
	for _, sub := range s.subscribers {
		if slices.ContainsFunc(next.subscribers, func(n *subscriber) bool { return n.informer.isBehind(sub.informer) }) {
			return false
		}
	}
	change()
	return true
}

// isBehind reports whether the informer has yet to receive a change that another one has. An older resourceVersion
// alone does not show that, because a watch stays at its last event while the changes are to objects outside it.
// The caller holds the other's deliveryMu.
func (inf *informer) isBehind(other *informer) bool {
	disjoint := inf.namespace != "" && other.namespace != "" && inf.namespace != other.namespace
	if disjoint || !isNewer(other.version(), inf.version()) {
		return false
	}
	own, version := inf.snapshot()
	ahead, aheadVersion := other.snapshot()
	if !isNewer(aheadVersion, version) {
		return false // It has caught up since the first comparison.
	}
	for k, it := range ahead {
		if _, has := own[k]; isNewer(it.ResourceVersion, version) && (has || inf.wouldHold(it)) {
			return true
		}
	}
	for k, it := range own {
		if _, has := ahead[k]; !has && other.wouldHold(it) {
			return true
		}
	}
	return false
}

func (inf *informer) version() string {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	return inf.store.version
}

// snapshot returns the objects that the watch has delivered, and the resourceVersion that it has reached.
func (inf *informer) snapshot() (items map[key]item, version string) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	items = make(map[key]item, len(inf.store.entries))
	for k, e := range inf.store.entries {
		if e.stored != nil {
			items[k] = item{Object: e.stored, kept: e.kept, evictable: e.evictable}
		}
	}
	return items, inf.store.version
}

// wouldHold reports whether the informer's selectors accept an object of another informer. The fields of an object
// without a Body are unknown, so it counts if any subscriber wants it.
func (inf *informer) wouldHold(it item) bool {
	switch {
	case !inf.covers(keyOf(it.Object)) || !inf.store.selector.Matches(it.Labels):
		return false
	case it.Body == nil && len(inf.store.fieldSelector.terms) > 0:
		return it.kept || it.evictable
	}
	return inf.store.fieldSelector.matches(it.Object)
}
