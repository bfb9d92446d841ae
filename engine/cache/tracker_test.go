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

// naiveTracker is the reference implementation. It evaluates every query of every reader.
type naiveTracker map[int][]object.Query

func (n naiveTracker) expect(t *rapid.T, got []int, affected func(object.Query) bool) {
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(reader int) bool {
		return !slices.ContainsFunc(n[reader], affected)
	})
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("got the readers %v, want %v of %v", got, want, n)
	}
}

func someEventObject(t *rapid.T) *object.Object {
	o := someState(t).object()
	elsewhere := *o
	elsewhere.Cluster = "edge"
	return rapid.SampledFrom([]*object.Object{o, o, nil, o.WithoutBody(), &elsewhere}).Draw(t, "form")
}

func TestTrackerAgreesWithALinearScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tracker, naive := NewTracker[int](), naiveTracker{}
		someReader := rapid.IntRange(0, 4)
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
				old, current, namespaces := someEventObject(t), someEventObject(t), someNamespaces(t)
				naive.expect(t, tracker.Affected(old, current, namespaces), func(q object.Query) bool {
					return q.Matches(old, namespaces) || q.Matches(current, namespaces)
				})
			},
			"change a namespace": func(t *rapid.T) {
				old, current := someNamespace(t), someNamespace(t)
				naive.expect(t, tracker.NamespaceChanged(old, current), func(q object.Query) bool {
					return q.MatchesNamespace(old) != q.MatchesNamespace(current)
				})
			},
		})
		for reader := range naive {
			tracker.Replace(reader, nil)
		}
		left := len(tracker.readers) + len(tracker.queries) + len(tracker.kinds)
		if left > 0 || !tracker.namespaceSelectors.Empty() {
			t.Fatalf("with no reader, the tracker holds %+v", tracker)
		}
	})
}

// countedSelector counts the calls of Matches.
type countedSelector struct {
	labels.Selector
	calls *int
}

func (s countedSelector) Matches(of labels.Labels) bool {
	*s.calls++
	return s.Selector.Matches(of)
}

func TestAChangeEvaluatesOnlyCandidateQueries(t *testing.T) {
	tracker := NewTracker[int]()
	calls := 0
	for i := range 1000 {
		selector := labels.Set{"app": "web", "instance": strconv.Itoa(i)}.AsSelector()
		counted := countedSelector{Selector: selector, calls: &calls}
		tracker.Add(i, object.Query{Kind: pods.Kind, Namespaces: []string{"a"}, Selector: counted})
	}
	changed := state{key: key{"a", "a"}, labels: map[string]string{"app": "web", "instance": "500"}}.object()
	if got := tracker.Affected(nil, changed, nil); !slices.Equal(got, []int{500}) || calls > 2 {
		t.Errorf("got %v after evaluating %d queries", got, calls)
	}
}
