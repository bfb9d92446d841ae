package cache

// This file loads Bodies lazily. A rule that looks up 15 Secrets by name may have to watch 9,000, and caching all their
// data would take most of the engine's memory. So a store always has the metadata of every object, but it has the Body
// only if a subscriber keeps it (Request.Keep), if a reader has requested it, or while optionalBodyBudget lasts.
// A read that finds an object without a Body fetches it from the API server.

import (
	"context"
	"fmt"
	"slices"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	// optionalBodyBudget is how many bytes a store spends on Bodies that are neither kept nor requested.
	optionalBodyBudget = 4 << 20
	// relistThreshold is the number of missing Bodies at which one list is cheaper than a GET for each.
	relistThreshold = 64
	// keepAllDivisor sets when an informer gives up on lazy loading: once Get has requested more than one in this many
	// of its objects.
	keepAllDivisor = 8
	// maxFetchRounds limits how often one read fetches. It has to repeat only if an object changes meanwhile.
	maxFetchRounds = 5
	// maxRelistRounds is how many of those rounds may use a list. The first may join a list in flight, which has
	// already dropped some of the Bodies.
	maxRelistRounds = 2
)

// keeps reports whether any subscriber wants the object's Body cached.
func (inf *informer) keeps(o *object.Object) bool {
	inf.mu.Lock()
	subscribers, keepAll := inf.subscribers, inf.keepAll
	inf.mu.Unlock()
	return keepAll || slices.ContainsFunc(subscribers, func(sub *subscriber) bool { return sub.keeps(o) })
}

func (sub *subscriber) keeps(o *object.Object) bool {
	evictable := sub.subscription.request.Evictable && len(o.Body) > largeBody
	return !evictable && sub.selects(o)
}

// selects reports whether the subscriber's Request.Keep accepts an object.
func (sub *subscriber) selects(o *object.Object) bool {
	keep := sub.subscription.request.Keep
	return keep == nil || keep(o)
}

// get returns an object with its Body, or nil if it does not exist.
func (sub *subscriber) get(ctx context.Context, k key) (*object.Object, error) {
	inf := sub.informer
	for range maxFetchRounds {
		if err := sub.checkReadable(); err != nil {
			return nil, err
		}
		inf.mu.Lock()
		o := inf.store.get(k)
		if inf.store.isEvictable(k) {
			inf.mu.Unlock()
			return inf.getEvictable(ctx, o)
		}
		inf.store.markRequested(k)
		missing := o != nil && o.Body == nil
		manyRequested := inf.store.requested > max(relistThreshold, len(inf.store.entries)/keepAllDivisor)
		if missing && manyRequested && !inf.keepAll {
			inf.keepAll = true
			inf.requestRelist()
		}
		inf.mu.Unlock()
		if !missing {
			return o, nil
		}
		if err := inf.fetch(ctx, o); err != nil {
			return nil, err
		}
	}
	return nil, inf.tooManyChangesError()
}

// find returns the objects that match, with their Bodies.
func (s *search) find(ctx context.Context, namespaceLabels object.NamespaceLabels) ([]*object.Object, error) {
	inf := s.subscriber.informer
	for round := range maxFetchRounds {
		found, err := s.matches(namespaceLabels)
		if err != nil {
			return nil, err
		}
		switch missing := inf.requestBodies(found); {
		case len(missing) == 0:
			return found, nil
		case len(missing) >= relistThreshold && round < maxRelistRounds:
			err = s.subscriber.waitForList(ctx)
		default:
			err = inf.fetch(ctx, missing...)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, inf.tooManyChangesError()
}

func (inf *informer) tooManyChangesError() error {
	return fmt.Errorf("%s changed faster than they could be read", inf.resourceName())
}

// requestBodies makes the store cache these objects' Bodies from now on, and returns the objects that lack one.
func (inf *informer) requestBodies(objects []*object.Object) (missing []*object.Object) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	for _, o := range objects {
		inf.store.markRequested(keyOf(o))
		if o.Body == nil {
			missing = append(missing, o)
		}
	}
	return missing
}

// waitForList waits for the list in flight to complete. If there is none, it requests one.
func (sub *subscriber) waitForList(ctx context.Context) error {
	inf := sub.informer
	inf.mu.Lock()
	before := inf.completedLists
	if !inf.listing {
		inf.requestRelist()
	}
	inf.mu.Unlock()
	return sub.subscription.waitUntil(ctx, func() (bool, error) {
		inf.mu.Lock()
		completed := inf.completedLists != before
		inf.mu.Unlock()
		err := sub.checkReadable()
		return completed || err != nil, err
	})
}

// fetch GETs each object from the API server, and records the result in the cache. It uses the raw response, not the
// dynamic client, because the stores decode it with their own projections.
func (inf *informer) fetch(ctx context.Context, objects ...*object.Object) error {
	for _, o := range objects {
		if _, err := inf.fetchOne(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// fetchOne is fetch for one object. It returns nil if that is gone.
func (inf *informer) fetchOne(ctx context.Context, o *object.Object) (*response, error) {
	data, err := inf.cache.client.Do(ctx, kube.Request{Resource: inf.resource, Namespace: o.Namespace, Name: o.Name})
	switch {
	case kube.IsMissingObject(err, o.Name):
		inf.cache.RecordDelete(o)
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", o.Ref, inf.translateNotFound(err))
	}
	r := inf.recordResponse(inf.resource.Kind, data)
	if r == nil {
		return nil, fmt.Errorf("reading %s: the response is not an object of that kind", o.Ref)
	}
	return r, nil
}
