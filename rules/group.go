package rules

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// ActionGroup is a list of actions with a name, which is written in place or included from a library. Its actions stand
// in the rule's own lists, with names such as "net.service".
type ActionGroup struct {
	// Name begins with that of Parent, which is nil for a group that is in no other.
	Name   string
	Parent *ActionGroup
	// Include names the library's action, as in workload.expose. It is empty for a group that is written in place.
	Include string
	When    *expression.Expression
	// ForEach renders a list, a map or nil. Of the groups around an action, at most one has it.
	ForEach *template.Template
	// ItemReads holds the fields of an item that the rule reads.
	ItemReads *fields.Set
	// Actions holds the actions of the group and of the groups in it, in order.
	Actions []*Action
}

// These are the keys that an entry of actions.GROUP has beside the results of the group's actions.
const (
	EntryItem   = varItem
	EntryResult = varResult
)

// Loop returns the group with forEach among this one and those around it, or nil. The receiver may be nil.
func (g *ActionGroup) Loop() *ActionGroup {
	for g != nil && g.ForEach == nil {
		g = g.Parent
	}
	return g
}

// PathOf returns the names that lead from the group to one of its actions.
func (g *ActionGroup) PathOf(action *Action) []string {
	return strings.Split(strings.TrimPrefix(action.Name, g.Name+"."), ".")
}

// Repeats reports whether the action runs for each of some items: its own, or those of a group around it.
func (a *Action) Repeats() bool { return a.ForEach != nil || a.Group.Loop() != nil }

// IsListIn reports whether the action's result is a list for the expressions of a group with forEach, or of none if
// that is nil. In its own group, an action has the result for the current item.
func (a *Action) IsListIn(loop *ActionGroup) bool {
	return a.ForEach != nil || a.Group.Loop() != nil && a.Group.Loop() != loop
}

// IsConditional reports whether the action, or a group around it, has a when.
func (a *Action) IsConditional() bool {
	for g := a.Group; g != nil; g = g.Parent {
		if g.When != nil {
			return true
		}
	}
	return a.When != nil
}

// HasResult reports whether expressions can read a value as actions.NAME.
func (a *Action) HasResult() bool { return a.Child != nil || a.HTTP != nil && a.HTTP.Save != nil }

// Successor returns the action that one of an earlier revision has become by moving into a group, out of one, or to
// another. That is the one action with the same last name for which fits is true. Of several it is the one that shares
// the most names at its end. It returns nil if there is none, or if the rule still has an action of that name.
func (r *Rule) Successor(name string, fits func(*Action) bool) (successor *Action) {
	if r.Named[name] != nil || len(r.Groups) == 0 && !strings.Contains(name, ".") {
		return nil
	}
	most := 0
	for _, action := range r.Named {
		switch shared := sharedEnd(name, action.Name); {
		case shared == 0 || shared < most || !fits(action):
		case shared == most:
			successor = nil
		default:
			successor, most = action, shared
		}
	}
	return successor
}

// MovesFrom returns the new name of each action of an earlier revision that has a Successor of its own in this one.
func (r *Rule) MovesFrom(previous *Rule) map[string]string {
	earlier := map[string][]string{}
	for name, old := range previous.Named {
		isNew := func(action *Action) bool { return action.Verb == old.Verb && previous.Named[action.Name] == nil }
		if successor := r.Successor(name, isNew); successor != nil {
			earlier[successor.Name] = append(earlier[successor.Name], name)
		}
	}
	moves := map[string]string{}
	for successor, names := range earlier {
		if len(names) == 1 {
			moves[names[0]] = successor
		}
	}
	return moves
}

// sharedEnd counts the names at the end that two dotted names have in common.
func sharedEnd(a, b string) (count int) {
	first, second := strings.Split(a, "."), strings.Split(b, ".")
	slices.Reverse(first)
	slices.Reverse(second)
	for count < min(len(first), len(second)) && first[count] == second[count] {
		count++
	}
	return count
}
