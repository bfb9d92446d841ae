package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

func objectRoot() expression.Root { return expression.Root{Variable: varObject} }

// computeReads learns what the rule needs of the watched object, of each look-up and of each child.
func (c *compiler) computeReads() {
	for _, s := range c.steps {
		if s.forEach.template.IsList() {
			// Of a map the engine needs every key, but of a list only the length: those who read item ask for more.
			s.forEach.demand = fields.Of()
		}
	}
	t := c.newTrace(dependencies)
	addAll := func(events bool) *fields.Set {
		for _, f := range c.formulas {
			if f.owner == (expression.Root{}) && events == (f.trigger || f.inHook()) {
				t.add(f, f.demand)
			}
		}
		t.settle()
		return t.needs[objectRoot()]
	}
	reads := &c.rule.Reads
	reads.Expressions = fields.Union(c.filteredFields(), addAll(false))
	reads.Pass = fields.Union(reads.Expressions, pathsOf(c.statusWrites()))
	if c.rule.Conditions != nil {
		reads.Pass = fields.Union(reads.Pass, fields.Of(fields.Path{"metadata", "generation"}))
	}
	reads.Object = fields.Union(reads.Pass, addAll(true))
	if c.rule.Hooks[Modified] != nil && slices.ContainsFunc(c.rule.Watch, admitsAnyChange) {
		reads.Object = fields.All()
	}
	for name, lookup := range c.rule.Related {
		paths := make([]fields.Path, len(lookup.Fields))
		for i, field := range lookup.Fields {
			paths[i] = field.Path
		}
		lookup.Reads = fields.Union(fields.Of(paths...), t.needs[expression.Root{Variable: varRelated, Member: name}])
	}
	for action := range c.steps {
		if action.Child != nil {
			action.Child.Reads = t.needs[expression.Root{Variable: varActions, Member: action.Name}]
		}
	}
}

// filteredFields gives the paths under the fields of each source.
func (c *compiler) filteredFields() *fields.Set {
	var paths []fields.Path
	for _, source := range c.rule.Watch {
		for _, field := range source.Fields {
			if field.Path != nil {
				paths = append(paths, field.Path)
			}
		}
	}
	return fields.Of(paths...)
}

// admitsAnyChange reports whether a source's modified trigger may be true for
// a change to a field that it does not read.
func admitsAnyChange(source *Source) bool {
	trigger := source.Triggers[Modified]
	return trigger == nil || !trigger.NeedsChange()
}
