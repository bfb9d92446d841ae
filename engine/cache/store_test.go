package cache

import (
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/cache/index"
	"windvane.dev/windvane/engine/object"
)

// commit is one change of a cluster. Its version is its place in the history, from 1.
type commit struct {
	before, after *state
}

// cluster is the model: a history, a watch that lags behind it, and what the engine knows ahead of the watch.
type cluster struct {
	history []commit
	// reached is the version of the watch, and told that of the newest change of each name that the engine was told of.
	reached int
	told    map[key]int
	// unsent holds the versions of the engine's own changes whose answers are on their way.
	unsent   []int
	selector labels.Selector
	// replayed is what a handler makes of the events.
	replayed map[key]string

	feed         *feed
	subscription *Subscription
}

func newCluster(t *rapid.T) *cluster {
	c := &cluster{history: []commit{{}}, told: map[key]int{}, replayed: map[key]string{}}
	request := Request{
		Resource: pods, Projection: object.Whole(), LabelSelector: rapid.SampledFrom([]string{"", "a"}).Draw(t, "selector"),
		Index: index.Indexer{Name: "label values", Keys: func(o *object.Object) []string { return slices.Collect(maps.Values(o.Labels.Map())) }},
	}
	hub := New(t.Context(), nil, "", slog.New(slog.DiscardHandler))
	c.subscription = hub.Subscribe(request, Handler{Changed: func(e Event) { c.replay(t, e) }})
	c.feed = c.subscription.ordered[0].feed
	c.selector, c.feed.store.budget = c.feed.store.selector, rapid.SampledFrom([]int{bodyBudget, 300}).Draw(t, "budget")
	c.feed.enrol(c.subscription.ordered)
	c.list(t)
	c.feed.admit()
	return c
}

// replay demands that each event goes on from the one before.
func (c *cluster) replay(t *rapid.T, e Event) {
	if e.Old != nil {
		known := c.replayed[keyOf(e.Old)]
		if e.New != nil && (known != identify(e.Old) || e.New.UID != e.Old.UID || known == identify(e.New)) || known == "" {
			t.Fatalf("after %q comes the event %+v to %+v", known, e.Old, e.New)
		}
		delete(c.replayed, keyOf(e.Old))
	}
	if e.New != nil {
		if known := c.replayed[keyOf(e.New)]; known != "" {
			t.Fatalf("%s is added over %s", identify(e.New), known)
		}
		c.replayed[keyOf(e.New)] = identify(e.New)
	}
}

func identify(o *object.Object) string {
	if o == nil {
		return ""
	}
	return string(o.UID) + "@" + o.ResourceVersion
}

func identifyAll(objects []*object.Object) (all []string) {
	for _, o := range sortByKey(objects) {
		all = append(all, identify(o))
	}
	return all
}

func (c *cluster) at(version int) map[key]*state {
	all := map[key]*state{}
	for _, change := range c.history[:version] {
		if change.after != nil {
			all[change.after.key] = change.after
		} else if change.before != nil {
			delete(all, change.before.key)
		}
	}
	return all
}

func (c *cluster) selects(s *state) bool { return s != nil && c.selector.Matches(labels.Set(s.labels)) }

// watched gives the objects that the watch covers at a version.
func (c *cluster) watched(version int) map[key]*object.Object {
	all := map[key]*object.Object{}
	for k, s := range c.at(version) {
		if c.selects(s) {
			all[k] = s.object()
		}
	}
	return all
}

func (c *cluster) change(t *rapid.T) {
	next := someState(t)
	next.version = len(c.history) + 1
	change := commit{c.at(len(c.history))[next.key], &next}
	if next.uid = next.version; change.before != nil {
		if next.uid = change.before.uid; rapid.IntRange(0, 2).Draw(t, "delete") == 0 {
			change.after = nil
		}
	}
	if c.history = append(c.history, change); rapid.Bool().Draw(t, "by the engine") {
		c.unsent = append(c.unsent, next.version)
	}
}

// answer tells of any one of the engine's changes, as workers finish in any order.
func (c *cluster) answer(t *rapid.T) {
	if len(c.unsent) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(c.unsent)-1).Draw(t, "answer")
	version := c.unsent[i]
	c.unsent = slices.Delete(c.unsent, i, i+1)
	if change := c.history[version-1]; change.after != nil {
		c.feed.hub.RecordWrite(pods.Kind, change.after.json(), object.Projection{})
		c.told[change.after.key] = max(c.told[change.after.key], version)
	} else {
		c.feed.hub.RecordDelete(change.before.object())
		c.told[change.before.key] = max(c.told[change.before.key], version)
	}
}

// event moves the watch on by one change, which for an object outside the selector makes no event.
func (c *cluster) event(t *rapid.T) {
	if c.reached == len(c.history) {
		t.Skip()
	}
	change := c.history[c.reached]
	c.reached++
	c.feed.change(func(s *store) []Event {
		if c.selects(change.after) {
			return s.put(item{change.after.object(), change.after.name == "a"})
		}
		if !c.selects(change.before) {
			return nil
		}
		last := *change.before
		last.version = c.reached
		return s.remove(last.object())
	})
}

func (c *cluster) bookmark(*rapid.T) { c.feed.store.reach(strconv.Itoa(c.reached)) }

func (c *cluster) list(t *rapid.T) {
	c.reached = rapid.IntRange(max(c.reached, 1), len(c.history)).Draw(t, "listed at")
	var items []item
	for _, o := range sortByKey(slices.Collect(maps.Values(c.watched(c.reached)))) {
		items = append(items, item{o, o.Name == "a"})
	}
	c.feed.change(func(s *store) []Event { return s.replace(items, strconv.Itoa(c.reached), object.Whole()) })
}

// search compares the indexes with a look at every object.
func (c *cluster) search(t *rapid.T) {
	query, namespaces, word := someQuery(t), someNamespaces(t), someWord.Draw(t, "key")
	var found, matching, indexed []*object.Object
	for _, search := range must(c.subscription.searches(query)) {
		found = append(found, must(c.feed.matches(search, namespaces))...)
	}
	c.subscription.Each(func(o *object.Object) {
		if query.Matches(o, namespaces) {
			matching = append(matching, o)
		}
		if slices.Contains(c.subscription.request.Index.Keys(o), word) {
			indexed = append(indexed, o)
		}
	})
	c.feed.ask(found)
	if diff := cmp.Diff(identifyAll(matching), identifyAll(found)) + cmp.Diff(identifyAll(indexed), identifyAll(c.subscription.Indexed(word))); diff != "" {
		t.Fatalf("%s, or the key %s: %s", query, word, diff)
	}
}

// check demands that a read gives a state that the cluster has had, and none older than the engine knows.
func (c *cluster) check(t *rapid.T) {
	for _, k := range []key{{"a", "a"}, {"a", "b"}, {"b", "a"}, {"b", "b"}} {
		var possible []string
		for version := max(c.reached, c.told[k]); version <= len(c.history); version++ {
			if s := c.at(version)[k]; c.selects(s) {
				possible = append(possible, strconv.Itoa(s.uid)+"@"+strconv.Itoa(s.version))
			} else {
				possible = append(possible, "")
			}
		}
		got := c.feed.store.get(k)
		if !slices.Contains(possible, identify(got)) {
			t.Fatalf("%v reads as %q, want one of %q", k, identify(got), possible)
		}
		if got != nil && k.name == "a" && got.Body == nil {
			t.Fatalf("%v has lost the Body that is kept", k)
		}
	}
	spare, asked := 0, 0
	for _, e := range c.feed.store.entries {
		if spare += e.spare(); e.asked {
			asked++
		}
	}
	if s := c.feed.store; spare != s.spare || spare > s.budget || asked != s.asked {
		t.Fatalf("%d bytes are spare and %d objects asked for, but the store has %+v", spare, asked, s)
	}
}

// catchUp demands that the store and the handler end with the present state, and nothing else.
func (c *cluster) catchUp(t *rapid.T) {
	for c.reached < len(c.history) {
		c.event(t)
		c.check(t)
	}
	for len(c.unsent) > 0 {
		c.answer(t)
	}
	c.bookmark(t)
	c.check(t)
	want := map[key]string{}
	for k, o := range c.watched(c.reached) {
		want[k] = identify(o)
	}
	if s := c.feed.store; !cmp.Equal(want, c.replayed, cmpopts.EquateEmpty()) || len(s.entries) != len(want) || len(s.overlays) > 0 {
		t.Fatalf("want %v; the events give %v, and the store has %+v", want, c.replayed, s)
	}
}

func TestStoreFollowsALaggingWatchAndTheEnginesWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster(t)
		t.Repeat(map[string]func(*rapid.T){
			"change": c.change, "change again": c.change, "answer": c.answer, "event": c.event,
			"bookmark": c.bookmark, "list": c.list, "search": c.search, "": c.check,
		})
		c.catchUp(t)
	})
}
