package cache

import (
	"errors"
	"log/slog"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// idleCache returns a cache that is never started, and so needs no client.
func idleCache(t *testing.T) *Cache { return New(t.Context(), nil, "", slog.New(slog.DiscardHandler)) }

func TestSubscriptionsShareWatches(t *testing.T) {
	c := idleCache(t)
	first := c.Subscribe(Request{Resource: pods, Namespaces: []string{"a", "b", "a"}}, Handler{})
	second := c.Subscribe(Request{Resource: pods, Namespaces: []string{"b"}, Projection: object.Whole()}, Handler{})
	for i, want := range []int{2, 1, 1, 0} {
		if got := c.Watches(); got != want {
			t.Errorf("step %d: got %d watches, want %d", i, got, want)
		}
		[]*Subscription{first, first, second, second}[i].Close()
	}
}

func TestReadsFailWhenTheCacheCannotKnow(t *testing.T) {
	s := idleCache(t).Subscribe(Request{Resource: pods, Namespaces: []string{"a"}, Name: "a"}, Handler{})
	reads := func(namespace, name string) [2]error {
		_, ofGet := s.Get(t.Context(), namespace, name)
		_, ofFind := s.Find(t.Context(), object.Query{Namespaces: []string{namespace}, Names: []string{name}}, nil)
		return [2]error{ofGet, ofFind}
	}
	for _, errs := range [][2]error{reads("b", "a"), reads("a", "b")} {
		if outside := new(*OutsideError); !errors.As(errs[0], outside) || !errors.As(errs[1], outside) {
			t.Errorf("outside the watch: got %v", errs)
		}
	}
	for _, want := range []error{ErrNotSynced, ErrClosed} {
		if errs := reads("a", "a"); !errors.Is(errs[0], want) || !errors.Is(errs[1], want) || !errors.Is(s.Err(), want) {
			t.Errorf("got %v and %v, want %v", errs, s.Err(), want)
		}
		s.Close()
	}
}

func TestNoSubscriberIsActivatedDuringANarrowerList(t *testing.T) {
	c := idleCache(t)
	narrow := c.Subscribe(Request{Resource: pods}, Handler{})
	inf := narrow.subscribers[0].informer
	inf.addSubscribers(narrow.subscribers)
	inf.store.replace(nil, "1", object.Whole())
	listing := inf.newListWatch(func() {})

	wide := c.Subscribe(Request{Resource: pods, Projection: object.Projection{Fields: fields.Of(nodePath)}}, Handler{})
	inf.addSubscribers(wide.subscribers)
	inf.syncNewSubscribers()
	inf.listing = false
	inf.store.replace(nil, "1", listing.codec.Projection)
	inf.syncNewSubscribers()
	if _, err := wide.Get(t.Context(), "a", "a"); !errors.Is(err, ErrNotSynced) || inf.nextStart != listSameVersion {
		t.Errorf("got %v, want to wait for a list with its fields", err)
	}
}

func TestWhichResponsesMeanThatTheObjectIsGone(t *testing.T) {
	const deleting = `"name":"a","deletionTimestamp":"2026-01-02T03:04:05Z"`
	for _, c := range []struct {
		kind, rest string
		want       bool
	}{
		{"Pod", `"metadata":{"name":"a"}`, false},
		{"Pod", `"metadata":{` + deleting + `,"deletionGracePeriodSeconds":0}`, true},
		{"Pod", `"metadata":{` + deleting + `,"deletionGracePeriodSeconds":30}`, false},
		{"Pod", `"metadata":{` + deleting + `,"finalizers":["x"]}`, false},
		{"Namespace", `"metadata":{` + deleting + `},"spec":{"finalizers":["kubernetes"]}`, false},
		{"Namespace", `"metadata":{` + deleting + `},"spec":{}`, true},
	} {
		text := `{"apiVersion":"v1","kind":"` + c.kind + `",` + c.rest + `}`
		kind := schema.GroupVersionKind{Version: "v1", Kind: c.kind}
		if got := parseResponse("", kind, []byte(text), object.Projection{}).deleted(); got != c.want {
			t.Errorf("%s: got %t", text, got)
		}
	}
	scale := []byte(`{"apiVersion":"autoscaling/v1","kind":"Scale","metadata":{"name":"a"}}`)
	if r := parseResponse("", pods.Kind, scale, object.Projection{}); r != nil {
		t.Errorf("a Scale is taken for a Pod: %+v", r)
	}
}
