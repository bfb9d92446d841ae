package cache

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
)

// naiveTracker asks every query of every reader.
type naiveTracker map[int][]object.Query

func (n naiveTracker) expect(t *rapid.T, got []int, concerned func(object.Query) bool) {
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(reader int) bool { return !slices.ContainsFunc(n[reader], concerned) })
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("got the readers %v, want %v of %v", got, want, n)
	}
}

func someSighting(t *rapid.T) *object.Object {
	o := someState(t).object()
	elsewhere := *o
	elsewhere.Cluster = "edge"
	return rapid.SampledFrom([]*object.Object{o, o, nil, o.WithoutBody(), &elsewhere}).Draw(t, "form")
}

func TestTrackerAgreesWithAskingEveryQuery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tracker, naive, someReader := NewTracker[int](), naiveTracker{}, rapid.IntRange(0, 4)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				reader, query := someReader.Draw(t, "reader"), someQuery(t)
				tracker.Add(reader, query)
				naive[reader] = append(naive[reader], query)
			},
			"replace": func(t *rapid.T) {
				reader := someReader.Draw(t, "reader")
				naive[reader] = rapid.SliceOfN(rapid.Custom(someQuery), 0, 3).Draw(t, "queries")
				tracker.Replace(reader, naive[reader])
			},
			"change an object": func(t *rapid.T) {
				old, current, namespaces := someSighting(t), someSighting(t), someNamespaces(t)
				naive.expect(t, tracker.Affected(old, current, namespaces), func(q object.Query) bool {
					return q.Matches(old, namespaces) || q.Matches(current, namespaces)
				})
			},
			"change a namespace": func(t *rapid.T) {
				old, current := someNamespace(t), someNamespace(t)
				naive.expect(t, tracker.NamespaceChanged(old, current), func(q object.Query) bool {
					return q.AdmitsNamespace(old) != q.AdmitsNamespace(current)
				})
			},
		})
		for reader := range naive {
			tracker.Replace(reader, nil)
		}
		if left := len(tracker.readers) + len(tracker.queries) + len(tracker.kinds); left > 0 || !tracker.namespaceSelectors.Empty() {
			t.Fatalf("with no reader, the tracker holds %+v", tracker)
		}
	})
}

// countedSelector counts how often it is asked.
type countedSelector struct {
	labels.Selector
	asked *int
}

func (s countedSelector) Matches(of labels.Labels) bool {
	*s.asked++
	return s.Selector.Matches(of)
}

func TestAChangeAsksOnlyTheQueriesThatItMayConcern(t *testing.T) {
	tracker, asked := NewTracker[int](), 0
	for i := range 1000 {
		selector := labels.Set{"app": "web", "instance": strconv.Itoa(i)}.AsSelector()
		tracker.Add(i, object.Query{Kind: pods.Kind, Namespaces: []string{"a"}, Selector: countedSelector{selector, &asked}})
	}
	changed := state{key: key{"a", "a"}, labels: map[string]string{"app": "web", "instance": "500"}}.object()
	if got := tracker.Affected(nil, changed, nil); !slices.Equal(got, []int{500}) || asked > 2 {
		t.Errorf("got %v after asking %d queries", got, asked)
	}
}
