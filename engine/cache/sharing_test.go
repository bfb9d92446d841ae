package cache

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/engine/object"
)

// subscribeTo makes a subscription and binds it, on a cache that sends no request.
func subscribeTo(c *Cache, request Request) *Subscription {
	request.Resource = pods
	s := c.Subscribe(request, Handler{})
	c.cancel()
	c.Start()
	return s
}

func selecting(i int, projection object.Projection) Request {
	return Request{Filter: Filter{LabelSelector: fmt.Sprint("app=", i)}, Projection: projection}
}

func TestAFilterGivesWayToAWatchThatRunsAnyway(t *testing.T) {
	metadata, whole := object.Projection{}, object.Whole()
	for name, c := range map[string]struct {
		reads  object.Projection
		other  Request
		quota  *Quota
		shares bool
	}{
		"whole objects":         {reads: whole, other: Request{Projection: whole}, shares: true},
		"metadata for both":     {reads: metadata, other: Request{}, shares: true},
		"metadata of the other": {reads: whole, other: Request{}},
		"brief":                 {reads: metadata, other: Request{Brief: true}},
		"another namespace":     {reads: whole, other: Request{Projection: whole, Namespaces: []string{"a"}}},
		"one name":              {reads: whole, other: Request{Projection: whole, Name: "a"}},
		"quota":                 {reads: whole, other: Request{Projection: whole}, quota: &Quota{Limit: 1 << 30}},
	} {
		cache := idleCache(t)
		cache.Quota = c.quota
		early := subscribeTo(cache, selecting(1, c.reads))
		other := subscribeTo(cache, c.other)
		late := subscribeTo(cache, selecting(1, c.reads))
		signalled := len(early.MayBeOutdated()) > 0
		if !early.Filtered() || early.Outdated() != c.shares || signalled != c.shares || late.Filtered() == c.shares {
			t.Errorf("%s: the first is outdated: %t, and the second filtered: %t", name, early.Outdated(), late.Filtered())
		}
		if other.Close(); early.Outdated() || late.Outdated() != c.shares {
			t.Errorf("%s: once the other is closed, outdated is %t and %t", name, early.Outdated(), late.Outdated())
		}
	}
}

func TestManyFiltersShareOneWatchUntilFewAreLeft(t *testing.T) {
	c := idleCache(t)
	var all []*Subscription
	for i := range MaxFilters {
		all = append(all, subscribeTo(c, selecting(i, object.Whole())))
		subscribeTo(c, selecting(i, object.Whole())).Close()
	}
	if c.Watches() != MaxFilters || all[0].Outdated() {
		t.Fatalf("got %d watches", c.Watches())
	}
	last := subscribeTo(c, selecting(MaxFilters, object.Whole()))
	for closed, s := range all {
		if left := MaxFilters + 1 - closed; last.Filtered() || last.Outdated() != (left <= fewFilters) {
			t.Errorf("with %d filters, outdated is %t", left, last.Outdated())
		}
		s.Close()
	}
	if last.Close(); c.Watches()+len(c.demands) != 0 {
		t.Errorf("%d watches and %d demands are left", c.Watches(), len(c.demands))
	}
}

func TestAWriteThatLeavesAFieldSelectorHidesTheObject(t *testing.T) {
	for selector, want := range map[string]bool{
		"spec.nodeName=a": true, "spec.nodeName=b": false, "spec.nodeName!=a": false, "spec.nodeName!=b": true,
		"status.phase=": true, "spec.nodeName=a,status.phase=Failed": false,
	} {
		s := subscribeTo(idleCache(t), Request{Filter: Filter{FieldSelector: selector}})
		st := s.subscribers[0].informer.store
		st.replace(nil, "1", object.Projection{})
		s.cache.RecordWrite(pods.Kind, []byte(`{"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "a"},
			"metadata": {"namespace": "n", "name": "p", "resourceVersion": "2"}}`), object.Projection{})
		if got := st.get(key{namespace: "n", name: "p"}) != nil; got != want {
			t.Errorf("%s: visible is %t", selector, got)
		}
	}
}
