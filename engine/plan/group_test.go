package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// updates returns an update of each of some Deployments, with one field that a function gives.
func updates(count int, field func(i int, name string) Field) (changes []Change) {
	for i := range count {
		name := Name{Kind: "Deployment", Namespace: fmt.Sprint("team-", i%3), Name: fmt.Sprint("app-", i/3)}
		changes = append(changes, Change{Effect: Update, Object: name, Parent: name, Diff: []Field{field(i, name.Name)}})
	}
	return changes
}

func TestGroups(t *testing.T) {
	for name, c := range map[string]struct {
		field func(i int, name string) Field
		want  string
	}{
		"equal": {
			func(int, string) Field { return Field{Path: "a", Before: 1, After: 2} }, "[30 [] []]",
		},
		"other old values": {
			func(i int, _ string) Field { return Field{Path: "a", Before: int64(i), After: "x"} }, "[30 [a] []]",
		},
		"an exception stands out": {
			func(i int, _ string) Field { return Field{Path: "a", Before: "x", After: i == 7} }, "[29 [] []][1 [] []]",
		},
		"the name is in the path": {
			func(_ int, name string) Field { return Field{Path: "c[name=" + name + "]", After: "x"} }, "[30 [] []]",
		},
		"one name is in all paths": {
			func(int, string) Field { return Field{Path: "c[name=app-1]", After: "x"} }, "[30 [] []]",
		},
		"other fields": {
			func(i int, _ string) Field { return Field{Path: fmt.Sprint("f", i%2), After: "x"} }, "[15 [] []][15 [] []]",
		},
		"a part of a new value": {
			func(_ int, name string) Field {
				return Field{Path: "spec", After: map[string]any{"same": "x", "app": name}}
			}, "[30 [] [spec.app]]",
		},
	} {
		got := ""
		for _, g := range Groups(updates(30, c.field)) {
			got += fmt.Sprint([]any{len(g.Changes), g.OtherBefore, g.OtherAfter})
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestGroupsHideNoChangeAndNoDifference(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		changes := updates(random.IntN(40), func(int, string) Field {
			return Field{Path: fmt.Sprint("f", random.IntN(2)), Before: "x", After: int64(random.IntN(int(seed%9 + 1)))}
		})
		for i := range changes {
			changes[i].Held = random.IntN(8) == 0
		}
		seen := map[Name]bool{}
		for _, g := range Groups(changes) {
			first := g.Changes[0]
			for _, c := range g.Changes {
				told := c.Diff[0] == first.Diff[0] || slices.Contains(g.OtherAfter, c.Diff[0].Path)
				if seen[c.Object] || c.Held != first.Held || !told {
					t.Fatalf("seed %d: %+v is shown as %+v", seed, c, first)
				}
				seen[c.Object] = true
			}
		}
		if len(seen) != len(changes) {
			t.Fatalf("seed %d: %d of %d changes are in a group", seed, len(seen), len(changes))
		}
	}
}

func TestStopGroups(t *testing.T) {
	stop := func(name, message string) Stop {
		return Stop{Parent: Name{Name: name}, Reason: "Waiting", Message: message}
	}
	groups := StopGroups([]Stop{
		stop("a", "waits for a-db"), stop("b", "is too big"), stop("c", "waits for c-db"), stop("big", "is too big"),
	})
	if got := fmt.Sprint(len(groups), groups[0][1].Parent.Name, groups[1][1].Parent.Name); got != "2cbig" {
		t.Errorf("the groups are %+v", groups)
	}
}
