package cache

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	// manyMissing is the number of Bodies from which one list is cheaper than a GET for each.
	manyMissing = 64
	// mostAsked is the share, as one in so many, of a watch's objects that readers may
	// ask for one by one before it holds all Bodies.
	mostAsked = 8
	// maxFetches bounds the rounds of one read. A second is needed only if the first races with a change.
	maxFetches = 5
)

func (f *feed) get(ctx context.Context, m *member, k key) (*object.Object, error) {
	for range maxFetches {
		if err := f.readable(m); err != nil {
			return nil, err
		}
		f.mu.Lock()
		o := f.store.get(k)
		f.store.ask(k)
		missing := o != nil && o.Body == nil
		if missing && !f.keepAll && f.store.asked > max(manyMissing, len(f.store.entries)/mostAsked) {
			f.keepAll = true
			f.wantList()
		}
		f.mu.Unlock()
		if !missing {
			return o, nil
		}
		if err := f.fetch(ctx, o); err != nil {
			return nil, err
		}
	}
	return nil, f.restless()
}

func (f *feed) find(ctx context.Context, search search, namespaceLabels object.NamespaceLabels) ([]*object.Object, error) {
	for round := range maxFetches {
		found, err := f.matches(search, namespaceLabels)
		if err != nil {
			return nil, err
		}
		missing := f.ask(found)
		if len(missing) == 0 {
			return found, nil
		}
		if len(missing) >= manyMissing && round < 2 {
			if err := f.awaitList(ctx, search.member); err != nil {
				return nil, err
			}
			continue
		}
		for _, o := range missing {
			if err := f.fetch(ctx, o); err != nil {
				return nil, err
			}
		}
	}
	return nil, f.restless()
}

func (f *feed) restless() error {
	return fmt.Errorf("%s changed faster than they could be read", f.resourceName())
}

// ask has the objects' Bodies held from now on, and gives the objects that lack one.
func (f *feed) ask(objects []*object.Object) (missing []*object.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, o := range objects {
		if f.store.ask(keyOf(o)); o.Body == nil {
			missing = append(missing, o)
		}
	}
	return missing
}

// awaitList returns after the list that is under way, or else after a new one.
func (f *feed) awaitList(ctx context.Context, m *member) error {
	f.mu.Lock()
	before := f.lists
	if !f.listing {
		f.wantList()
	}
	f.mu.Unlock()
	for {
		changed := m.subscription.changed.next()
		f.mu.Lock()
		done := f.lists != before
		f.mu.Unlock()
		if err := f.readable(m); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-f.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// fetch reads an object from the server, and tells the store what it learnt.
func (f *feed) fetch(ctx context.Context, o *object.Object) error {
	response, err := f.hub.client.Do(ctx, kube.Request{Resource: f.resource, Namespace: o.Namespace, Name: o.Name})
	if IsMissingObject(err, o.Name) {
		f.hub.RecordDelete(o)
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", o.Ref, f.explain(err))
	}
	a := f.parseAnswer(f.resource.Kind, response)
	if a == nil {
		return fmt.Errorf("reading %s: the answer is not such an object", o.Ref)
	}
	f.hub.learn(a)
	return nil
}

// IsMissingObject tells the 404 for an object from that for a resource, which says nothing of the object.
func IsMissingObject(err error, name string) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}
