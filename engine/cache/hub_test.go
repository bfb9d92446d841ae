package cache

import (
	"errors"
	"log/slog"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// idleHub is never started, so it needs no client.
func idleHub(t *testing.T) *Cache { return New(t.Context(), nil, "", slog.New(slog.DiscardHandler)) }

func TestSubscriptionsShareWatches(t *testing.T) {
	hub := idleHub(t)
	first := hub.Subscribe(Request{Resource: pods, Namespaces: []string{"a", "b", "a"}}, Handler{})
	second := hub.Subscribe(Request{Resource: pods, Namespaces: []string{"b"}, Projection: object.Whole()}, Handler{})
	for i, want := range []int{2, 1, 1, 0} {
		if got := hub.Watches(); got != want {
			t.Errorf("step %d: got %d watches, want %d", i, got, want)
		}
		[]*Subscription{first, first, second, second}[i].Close()
	}
}

func TestUnknownIsNeverEmpty(t *testing.T) {
	s := idleHub(t).Subscribe(Request{Resource: pods, Namespaces: []string{"a"}, Name: "a"}, Handler{})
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

func TestNobodyJoinsWhileAListMayNarrowTheStore(t *testing.T) {
	hub := idleHub(t)
	narrow := hub.Subscribe(Request{Resource: pods}, Handler{})
	f := narrow.ordered[0].feed
	f.enrol(narrow.ordered)
	f.store.replace(nil, "1", object.Whole())
	listing := f.newAttempt(func() {})

	wide := hub.Subscribe(Request{Resource: pods, Projection: object.Projection{Fields: fields.Of(nodePath)}}, Handler{})
	f.enrol(wide.ordered)
	f.admit()
	f.listing = false
	f.store.replace(nil, "1", listing.projection)
	f.admit()
	if _, err := wide.Get(t.Context(), "a", "a"); !errors.Is(err, ErrNotSynced) || f.next != listSame {
		t.Errorf("got %v, want to wait for a list with its fields", err)
	}
}

func TestWhichAnswersEndAnObject(t *testing.T) {
	f := newFeed(idleHub(t), scope{})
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
		if got := f.parseAnswer(schema.GroupVersionKind{Version: "v1", Kind: c.kind}, []byte(text)).deleted(); got != c.want {
			t.Errorf("%s: got %t", text, got)
		}
	}
	if a := f.parseAnswer(pods.Kind, []byte(`{"apiVersion":"autoscaling/v1","kind":"Scale","metadata":{"name":"a"}}`)); a != nil {
		t.Errorf("a Scale is taken for a Pod: %+v", a)
	}
}
