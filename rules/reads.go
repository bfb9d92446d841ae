package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

func objectRoot() expression.Root { return expression.Root{Variable: varObject} }

// computeReads works out which fields the rule needs of the watched object, of each look-up and of each child. The
// cache keeps only those fields.
func (g *graph) computeReads() {
	g.narrowForEach()
	t := g.newTrace(dependencies)
	addAll := func(events bool) *fields.Set {
		for _, f := range g.formulas {
			if f.owner == (expression.Root{}) && events == (f.trigger || f.inHook()) {
				t.add(f, f.demand)
			}
		}
		t.settle()
		return t.needs[objectRoot()]
	}
	reads := &g.rule.Reads
	reads.Expressions = fields.Union(g.rule.filteredFields(), addAll(false))
	reads.Pass = fields.Union(reads.Expressions, pathsOf(g.statusWrites))
	// An edit of the spec, which raises the generation, restarts the clock of a wait.
	hasTimeout := func(a *Action) bool { return a.Wait != nil && a.Wait.Timeout > 0 }
	if g.rule.Conditions != nil || slices.ContainsFunc(g.rule.AllActions(), hasTimeout) {
		reads.Pass = fields.Union(reads.Pass, fields.Of(fields.Path{"metadata", "generation"}))
	}
	reads.Object = fields.Union(reads.Pass, addAll(true))
	if g.rule.Hooks[Modified] != nil && slices.ContainsFunc(g.rule.Watch, firesOnAnyChange) {
		reads.Object = fields.All()
	}
	for _, group := range g.groups {
		group.ItemReads = fields.Union(fields.Of(), t.onItems[group.forEach])
	}
	for name, lookup := range g.rule.Related {
		paths := make([]fields.Path, len(lookup.Fields))
		for i, field := range lookup.Fields {
			paths[i] = field.Path
		}
		lookup.Reads = fields.Union(fields.Of(paths...), t.needs[expression.Root{Variable: varRelated, Member: name}])
	}
	for action := range g.actions {
		if action.Child != nil {
			action.Child.Reads = t.needs[expression.Root{Variable: varActions, Member: action.Name}]
		}
	}
}

// narrowForEach lowers the demand on each forEach that gives a list to what the engine itself needs of it.
func (g *graph) narrowForEach() {
	for _, s := range g.actions {
		if s.forEach.template.IsList() {
			// To iterate over a list, the engine needs only its length. Expressions that read item add their own
			// fields.
			s.forEach.demand = fields.Of()
		}
	}
	for _, group := range g.groups {
		if group.loops && group.ForEach.IsList() {
			// The engine tells the items of a group apart by their names.
			group.forEach.demand = fields.Union(identity(), fields.Of(fields.Path{"name"}))
		}
	}
}

// filteredFields returns the paths that the fields filters of watch compare.
func (r *Rule) filteredFields() *fields.Set {
	var paths []fields.Path
	for _, source := range r.Watch {
		for _, field := range source.Fields {
			if field.Path != nil {
				paths = append(paths, field.Path)
			}
		}
	}
	return fields.Of(paths...)
}

// firesOnAnyChange reports whether a source's modified trigger may be true for a change to a field that the trigger
// does not read.
func firesOnAnyChange(source *Source) bool {
	trigger := source.Triggers[Modified]
	return trigger == nil || !trigger.NeedsChange()
}
