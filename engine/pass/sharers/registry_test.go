package sharers

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
)

// model is what the registry is checked against: the children that each parent has rendered since its last complete
// pass, and in that one.
type model struct {
	*Registry
	renders  map[object.Ref]map[object.Ref]bool
	complete map[object.Ref]bool
}

func (m *model) pass(parent object.Ref, children []object.Ref, completes bool) {
	if m.renders[parent] == nil || completes {
		m.renders[parent] = map[object.Ref]bool{}
	}
	for _, child := range children {
		m.renders[parent][child] = true
		m.Add(parent, child, Want{})
	}
	m.NotePass(parent, m.Now())
	if !completes {
		return
	}
	dropped := map[object.Ref]Departure{}
	for child := range m.Wants(parent) {
		if !slices.Contains(children, child) {
			dropped[child] = Departure{}
		}
	}
	m.complete[parent] = true
	m.NoteComplete(parent, dropped, false)
}

func TestAChildIsReleasedExactlyWhenNoParentCanWantIt(t *testing.T) {
	refs := func(names ...string) (all []object.Ref) {
		for _, name := range names {
			all = append(all, object.Ref{Namespace: "n", Name: name})
		}
		return all
	}
	parents, children := refs("a", "b", "c"), refs("x", "y")
	rule := Rule{Confined: true, Parents: func() ([]object.Ref, error) { return parents, nil }}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{Registry: New(), renders: map[object.Ref]map[object.Ref]bool{}, complete: map[object.Ref]bool{}}
		m.Activate()
		fateOf := func(child object.Ref) Fate {
			fate, _ := m.FateOf(parents[0], child, "", Departure{})
			return fate
		}
		for range 20 {
			rendered := rapid.SliceOfDistinct(rapid.SampledFrom(children), rapid.ID).Draw(t, "children")
			m.pass(rapid.SampledFrom(parents).Draw(t, "parent"), rendered, rapid.Bool().Draw(t, "completes"))
			for _, child := range children {
				fateOf(child)
				if _, err := m.Advance(rule); err != nil {
					t.Fatal(err)
				}
				renders := func(of map[object.Ref]bool) bool { return of[child] }
				want := Undecided
				if slices.ContainsFunc(slices.Collect(maps.Values(m.renders)), renders) {
					want = Wanted
				} else if len(m.complete) == len(parents) {
					want = Released
				}
				if got := fateOf(child); got != want {
					t.Fatalf("the fate of %s is %d, want %d", child.Name, got, want)
				}
			}
		}
	})
}

func TestADeletedChildDoesNotCountOnceItsLastParentHasDroppedIt(t *testing.T) {
	r, parent, child := New(), object.Ref{Name: "a"}, object.Ref{Name: "x"}
	r.Add(parent, child, Want{})
	r.NoteChild(child, "new", parent)
	if r.NoteDeletion(child, "old"); r.Count() != 1 {
		t.Fatal("the late event of an earlier child was taken for that of the present one")
	}
	r.NoteDeletion(child, "new")
	r.NoteComplete(parent, map[object.Ref]Departure{child: {}}, false)
	if r.Count() != 0 || len(r.children) != 0 {
		t.Errorf("%d children count, and %d are remembered", r.Count(), len(r.children))
	}
}
