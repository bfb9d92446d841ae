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

// commit is one change to the cluster. Its resourceVersion is its position in the history, starting at 1.
type commit struct {
	before, after *state
}

// cluster is the test's model: a history of changes, a watch that lags behind it, and the engine's own writes, whose
// responses arrive independently of the watch.
type cluster struct {
	history []commit
	// reached is the resourceVersion that the watch has reached.
	reached int
	// recorded holds, for each key, the resourceVersion of the newest write that was recorded in the cache.
	recorded map[key]int
	// inFlight holds the resourceVersions of the engine's writes whose responses have not arrived yet.
	inFlight []int
	selector labels.Selector
	// replayed is the state that a handler reconstructs from the events.
	replayed map[key]string

	informer     *informer
	subscription *Subscription
}

func newCluster(t *rapid.T) *cluster {
	c := &cluster{history: []commit{{}}, recorded: map[key]int{}, replayed: map[key]string{}}
	request := Request{
		Resource: pods, Projection: object.Whole(),
		LabelSelector: rapid.SampledFrom([]string{"", "a"}).Draw(t, "selector"),
		Index: index.Indexer{Name: "label values", Keys: func(o *object.Object) (values []string) {
			for _, label := range o.Labels {
				values = append(values, label.Value)
			}
			return values
		}},
	}
	cache := New(t.Context(), nil, "", slog.New(slog.DiscardHandler))
	c.subscription = cache.Subscribe(request, Handler{Changed: func(e Event) { c.replay(t, e) }})
	c.informer = c.subscription.subscribers[0].informer
	c.selector = c.informer.store.selector
	c.informer.store.budget = rapid.SampledFrom([]int{optionalBodyBudget, 300}).Draw(t, "budget")
	c.informer.addSubscribers(c.subscription.subscribers)
	c.list(t)
	c.informer.syncNewSubscribers()
	return c
}

// replay checks that each event continues from the state that the previous one left.
func (c *cluster) replay(t *rapid.T, e Event) {
	if e.Old != nil {
		known := c.replayed[keyOf(e.Old)]
		badUpdate := e.New != nil && (known != identify(e.Old) || e.New.UID != e.Old.UID || known == identify(e.New))
		if badUpdate || known == "" {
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

// watched returns the objects that match the watch's selector at a resourceVersion.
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
	change := commit{before: c.at(len(c.history))[next.key], after: &next}
	next.uid = next.version
	if change.before != nil {
		next.uid = change.before.uid
		if rapid.IntRange(0, 2).Draw(t, "delete") == 0 {
			change.after = nil
		}
	}
	c.history = append(c.history, change)
	if rapid.Bool().Draw(t, "by the engine") {
		c.inFlight = append(c.inFlight, next.version)
	}
}

// recordResponse records the response to any one of the writes in flight, since workers finish in any order.
func (c *cluster) recordResponse(t *rapid.T) {
	if len(c.inFlight) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(c.inFlight)-1).Draw(t, "response")
	version := c.inFlight[i]
	c.inFlight = slices.Delete(c.inFlight, i, i+1)
	if change := c.history[version-1]; change.after != nil {
		c.informer.cache.RecordWrite(pods.Kind, change.after.json(), object.Projection{})
		c.recorded[change.after.key] = max(c.recorded[change.after.key], version)
	} else {
		c.informer.cache.RecordDelete(change.before.object())
		c.recorded[change.before.key] = max(c.recorded[change.before.key], version)
	}
}

// event advances the watch by one change. A change to an object outside the selector produces no event.
func (c *cluster) event(t *rapid.T) {
	if c.reached == len(c.history) {
		t.Skip()
	}
	change := c.history[c.reached]
	c.reached++
	c.informer.updateAndNotify(func(s *store) []Event {
		if c.selects(change.after) {
			return s.put(item{Object: change.after.object(), kept: change.after.name == "a"})
		}
		if !c.selects(change.before) {
			return nil
		}
		last := *change.before
		last.version = c.reached
		return s.remove(last.object())
	})
}

func (c *cluster) bookmark(*rapid.T) { c.informer.store.bookmark(strconv.Itoa(c.reached)) }

func (c *cluster) list(t *rapid.T) {
	c.reached = rapid.IntRange(max(c.reached, 1), len(c.history)).Draw(t, "listed at")
	var items []item
	for _, o := range sortByKey(slices.Collect(maps.Values(c.watched(c.reached)))) {
		items = append(items, item{Object: o, kept: o.Name == "a"})
	}
	c.informer.updateAndNotify(func(s *store) []Event {
		return s.replace(items, strconv.Itoa(c.reached), object.Whole())
	})
}

// search compares the results of the indexes with a linear scan.
func (c *cluster) search(t *rapid.T) {
	query, namespaces, word := someQuery(t), someNamespaces(t), someWord.Draw(t, "key")
	var found, matching, indexed []*object.Object
	for _, search := range must(c.subscription.searches(query)) {
		found = append(found, must(search.matches(namespaces))...)
	}
	c.subscription.Each(func(o *object.Object) {
		if query.Matches(o, namespaces) {
			matching = append(matching, o)
		}
		if slices.Contains(c.subscription.request.Index.Keys(o), word) {
			indexed = append(indexed, o)
		}
	})
	c.informer.requestBodies(found)
	diff := cmp.Diff(identifyAll(matching), identifyAll(found)) +
		cmp.Diff(identifyAll(indexed), identifyAll(c.subscription.Indexed(word)))
	if diff != "" {
		t.Fatalf("%s, or the key %s: %s", query, word, diff)
	}
}

// check verifies that a read returns a state that the cluster has really had, and never one older than the watch or a
// recorded write. It also verifies the store's counters.
func (c *cluster) check(t *rapid.T) {
	for _, k := range []key{{"a", "a"}, {"a", "b"}, {"b", "a"}, {"b", "b"}} {
		var possible []string
		for version := max(c.reached, c.recorded[k]); version <= len(c.history); version++ {
			if s := c.at(version)[k]; c.selects(s) {
				possible = append(possible, strconv.Itoa(s.uid)+"@"+strconv.Itoa(s.version))
			} else {
				possible = append(possible, "")
			}
		}
		got := c.informer.store.get(k)
		if !slices.Contains(possible, identify(got)) {
			t.Fatalf("%v reads as %q, want one of %q", k, identify(got), possible)
		}
		if got != nil && k.name == "a" && got.Body == nil {
			t.Fatalf("%v has lost the Body that is kept", k)
		}
	}
	optionalBytes, requested := 0, 0
	for _, e := range c.informer.store.entries {
		optionalBytes += e.optionalBytes()
		if e.requested {
			requested++
		}
	}
	s := c.informer.store
	if optionalBytes != s.optionalBytes || optionalBytes > s.budget || requested != s.requested {
		t.Fatalf("counted %d optional bytes and %d requested objects, but the store has %+v", optionalBytes, requested, s)
	}
}

// catchUp delivers everything that is outstanding, and verifies that the store and the handler end up with exactly the
// cluster's current state.
func (c *cluster) catchUp(t *rapid.T) {
	for c.reached < len(c.history) {
		c.event(t)
		c.check(t)
	}
	for len(c.inFlight) > 0 {
		c.recordResponse(t)
	}
	c.bookmark(t)
	c.check(t)
	want := map[key]string{}
	for k, o := range c.watched(c.reached) {
		want[k] = identify(o)
	}
	s := c.informer.store
	if !cmp.Equal(want, c.replayed, cmpopts.EquateEmpty()) || len(s.entries) != len(want) || len(s.overlays) > 0 {
		t.Fatalf("want %v; the events give %v, and the store has %+v", want, c.replayed, s)
	}
}

func TestStoreFollowsALaggingWatchAndTheEnginesWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster(t)
		t.Repeat(map[string]func(*rapid.T){
			"change": c.change, "change again": c.change, "response": c.recordResponse, "event": c.event,
			"bookmark": c.bookmark, "list": c.list, "search": c.search, "": c.check,
		})
		c.catchUp(t)
	})
}
