package crd

import (
	"fmt"
	"slices"

	"windvane.dev/windvane/rules"
)

// Clashes returns, by rule name, an error for each of some rules that defines a kind which another rule defines too.
//
// running holds the last good revisions of the instance's rules. A kind stays with the running rule that defines it,
// unless that rule is among next and no longer does. Otherwise it goes to the first of next.
func Clashes(next, running []*rules.Rule) map[string]*rules.Error {
	var owners []*rules.Rule
	for _, current := range running {
		i := slices.IndexFunc(next, func(r *rules.Rule) bool { return r.Name == current.Name || r.Formerly == current.Name })
		if i < 0 {
			owners = append(owners, current)
		} else if defineOneKind(next[i], current) {
			owners = append(owners, next[i])
		}
	}
	owners = append(owners, next...)
	clashes := map[string]*rules.Error{}
	for _, rule := range next {
		i := slices.IndexFunc(owners, func(owner *rules.Rule) bool { return defineOneKind(owner, rule) })
		if i >= 0 && owners[i] != rule {
			clashes[rule.Name] = &rules.Error{
				Position: rule.PositionOf("define"),
				Rule:     rule.Name,
				Message: fmt.Sprintf("rule %s defines %s already, and only one rule may; remove define from one of them",
					owners[i].Name, Ref(owners[i]).Name),
			}
		}
	}
	return clashes
}

// defineOneKind reports whether two rules define the same kind, or kinds with the same CRD.
func defineOneKind(a, b *rules.Rule) bool {
	if a.Definition == nil || b.Definition == nil {
		return false
	}
	return a.Watch[0].Kind.GroupKind() == b.Watch[0].Kind.GroupKind() || Ref(a) == Ref(b)
}
