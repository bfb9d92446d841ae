package cache

// This file chooses between a watch for each Filter and one unfiltered watch that all subscriptions share. A filtered
// watch saves bytes, but an object is sent once for each watch that selects it, and the server judges every change of
// the kind for each of them.

import (
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
)

const (
	// MaxFilters is the most filtered watches of one resource in one namespace. With more, all share an unfiltered one.
	MaxFilters = 8
	// fewFilters is the number at which they get their own watches back. It is well below MaxFilters, or the edit of
	// one rule, whose two revisions overlap, could cause a list of everything each time.
	fewFilters = MaxFilters / 2
)

// demand is what the subscriptions ask for within one scope. Cache.mu guards it.
type demand struct {
	// filtered holds the subscriptions that have a Filter, and filters counts those that need each narrower scope.
	filtered map[*Subscription]bool
	filters  map[scope]int
	// unfiltered counts the other subscriptions, and needBodies those of them that read more than metadata. Neither
	// counts one that is Brief.
	unfiltered, needBodies int
	// tooManyFilters is true from when there are more than MaxFilters until there are fewFilters.
	tooManyFilters bool
}

// addDemand counts a new subscription. The caller holds c.mu.
func (c *Cache) addDemand(s *Subscription) { c.countDemand(s, 1) }

// removeDemand undoes addDemand.
func (c *Cache) removeDemand(s *Subscription) { c.countDemand(s, -1) }

func (c *Cache) countDemand(s *Subscription, delta int) {
	if s.request.Brief {
		return
	}
	for _, sc := range s.scopes {
		d := c.demands[sc]
		if d == nil {
			d = &demand{filtered: map[*Subscription]bool{}, filters: map[scope]int{}}
			c.demands[sc] = d
		}
		d.count(s, sc, delta)
		if d.unfiltered == 0 && len(d.filtered) == 0 {
			delete(c.demands, sc)
		}
	}
}

func (d *demand) count(s *Subscription, sc scope, delta int) {
	if s.request.Filter.IsEmpty() {
		d.unfiltered += delta
		if !s.request.Projection.MetadataOnly() {
			d.needBodies += delta
		}
		return
	}
	if delta > 0 {
		d.filtered[s] = true
	} else {
		delete(d.filtered, s)
	}
	for _, narrow := range s.request.Filter.narrow(sc) {
		d.filters[narrow] += delta
	}
	maps.DeleteFunc(d.filters, func(_ scope, count int) bool { return count == 0 })
	d.tooManyFilters = len(d.filters) > MaxFilters || d.tooManyFilters && len(d.filters) > fewFilters
}

// favoursSharing reports whether a subscription with a Filter costs less on the scope's unfiltered watch. That is so if
// the watch runs anyway, unless the subscription would turn it from metadata to whole objects.
func (d *demand) favoursSharing(s *Subscription) bool {
	return d.tooManyFilters || d.needBodies > 0 || d.unfiltered > 0 && s.request.Projection.MetadataOnly()
}

// plannedScopes returns the scopes of the informers that should serve a subscription now. The caller holds c.mu.
func (c *Cache) plannedScopes(s *Subscription) (scopes []scope) {
	for _, sc := range s.scopes {
		// An unfiltered watch that passes a Quota fails for all who share it, so there each keeps its own.
		if s.request.Filter.IsEmpty() || c.Quota == nil && c.demands[sc].favoursSharing(s) {
			scopes = append(scopes, sc)
		} else {
			scopes = append(scopes, s.request.Filter.narrow(sc)...)
		}
	}
	return scopes
}

// signalOutdated tells the subscriptions for which the plan has changed, now that some others have come or gone. The
// caller holds c.mu.
func (c *Cache) signalOutdated(changed ...*Subscription) {
	affected := map[*Subscription]bool{}
	for _, s := range changed {
		for _, sc := range s.scopes {
			if d := c.demands[sc]; d != nil {
				maps.Copy(affected, d.filtered)
			}
		}
	}
	for s := range affected {
		if c.isOutdated(s) {
			s.outdated.Notify()
		}
	}
}

func (c *Cache) isOutdated(s *Subscription) bool {
	return s.subscribers != nil && !s.isServedBy(c.plannedScopes(s))
}

func (s *Subscription) isServedBy(scopes []scope) bool {
	return slices.EqualFunc(s.subscribers, scopes, func(sub *subscriber, sc scope) bool {
		return sub.informer.scope == sc
	})
}

// MayBeOutdated is signalled when Outdated may have become true.
func (s *Subscription) MayBeOutdated() <-chan struct{} { return s.outdated }

// Outdated reports whether the same Request would now be served by other watches. The subscription goes on working, but
// its owner should replace it. It must not have been closed.
func (s *Subscription) Outdated() bool {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.cache.isOutdated(s)
}

// Filtered reports whether the server applies the Request's Filter to any of the subscription's watches.
func (s *Subscription) Filtered() bool { return s.filtered }

// PlannedWatch identifies one watch of one Cache.
type PlannedWatch struct {
	// Namespace is empty for all namespaces.
	Namespace, LabelSelector, FieldSelector string

	cache    *Cache
	resource object.Resource
}

// Planned returns the watches that would serve the subscription now. The Cache need not have been started.
func (s *Subscription) Planned() (watches []PlannedWatch) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, sc := range s.cache.plannedScopes(s) {
		watches = append(watches, PlannedWatch{
			Namespace: sc.namespace, LabelSelector: sc.labelSelector, FieldSelector: sc.allFields(),
			cache: s.cache, resource: sc.resource,
		})
	}
	return watches
}
