package graph

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// readers holds the names of the look-ups that each part of a rule reads, directly or through vars.
type readers struct {
	match, status []string
	actions       map[*rules.Action][]string
	lookups       map[string][]string
}

func readersOf(rule *rules.Rule) readers {
	r := readers{actions: map[*rules.Action][]string{}, lookups: map[string][]string{}}
	for _, site := range rule.Sites {
		roots := map[expression.Root]bool{}
		collectRoots(rule, site.Expression.Reads(fields.All()), roots)
		switch {
		case site.Action != nil:
			r.actions[site.Action] = withLookups(r.actions[site.Action], roots)
		case site.Lookup != nil:
			r.lookups[site.Lookup.Name] = withLookups(r.lookups[site.Lookup.Name], roots)
		case site.Path[0] == "match":
			r.match = withLookups(r.match, roots)
		case site.Path[0] == "status", site.Path[0] == "conditions":
			r.status = withLookups(r.status, roots)
		}
	}
	return r
}

// lookupsOfGroup names the look-ups that a group's own when and forEach read.
func lookupsOfGroup(rule *rules.Rule, group *rules.ActionGroup) []string {
	roots := map[expression.Root]bool{}
	collectRoots(rule, group.ForEach.Reads(fields.All()), roots)
	if group.When != nil {
		collectRoots(rule, group.When.Reads(fields.All()), roots)
	}
	return withLookups(nil, roots)
}

// collectRoots adds the roots that are read to a set, and those that the vars among them read.
func collectRoots(rule *rules.Rule, reads map[expression.Root]*fields.Set, roots map[expression.Root]bool) {
	for root := range reads {
		if roots[root] {
			continue
		}
		roots[root] = true
		if variable := rule.Vars[root.Member]; root.Variable == "vars" && variable != nil {
			collectRoots(rule, variable.Template.Reads(fields.All()), roots)
		}
	}
}

// withLookups adds the look-ups among some roots to a sorted list of names.
func withLookups(names []string, roots map[expression.Root]bool) []string {
	for root := range roots {
		if root.Variable == "related" {
			names = append(names, root.Member)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
