package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// traceMode selects which relation between values a trace follows.
type traceMode int

const (
	// dependencies follows everything that a value depends on, including conditions and look-up filters.
	dependencies traceMode = iota
	// disclosures follows only the data that can end up in a value.
	disclosures
	// provenance is like disclosures, but also follows a child's fields back to its manifest.
	provenance
)

const (
	// maxTracedFields is the size above which a demand is widened to the whole value, to bound the cost of a trace.
	maxTracedFields = 2000
	// maxRounds is the number of rounds after which demands are widened to the whole value, so that a trace ends even
	// if children read each other.
	maxRounds = 8
)

// trace works out which fields of which objects a formula's value comes from. A demand is the set of fields that are
// needed of a value. A root is a variable such as object, vars.NAME or related.NAME.
type trace struct {
	graph *graph
	mode  traceMode
	// needs holds the demand on each root. followed holds the part that has been propagated to the root's own
	// formulas.
	needs, followed map[expression.Root]*fields.Set
	// onItems holds the demand on the items of each forEach.
	onItems map[*formula]*fields.Set
}

func (g *graph) newTrace(mode traceMode) *trace {
	return &trace{
		graph:    g,
		mode:     mode,
		needs:    map[expression.Root]*fields.Set{},
		followed: map[expression.Root]*fields.Set{},
		onItems:  map[*formula]*fields.Set{},
	}
}

// add records a demand on a formula's value.
func (t *trace) add(f *formula, demand *fields.Set) {
	if f == nil || f.template == nil {
		return
	}
	ask := (*template.Template).Discloses
	if t.mode == dependencies {
		ask = (*template.Template).Reads
	}
	t.addRoots(f.location, ask(f.template, demand))
}

// addRoots records demands on the variables of a location. It maps old and item to the roots that they come from.
func (t *trace) addRoots(in location, demands map[expression.Root]*fields.Set) {
	for root, demand := range demands {
		if root.Variable == varOld {
			root.Variable = varObject
		}
		switch {
		case in.lookup != nil && (in.trigger || root.Variable == varItem):
			root = expression.Root{Variable: varRelated, Member: in.lookup.Name}
		case root.Variable == varItem:
			t.addItem(in.items, demand)
			continue
		case root.Variable == varActions && t.graph.groups[root.Member] != nil:
			t.addEntries(t.graph.groups[root.Member], demand)
			continue
		}
		t.needs[root] = fields.Union(t.needs[root], demand)
	}
}

// addEntries records a demand on actions.GROUP, whose entries hold each item and the results of the group's actions.
func (t *trace) addEntries(g *group, demand *fields.Set) {
	if item := demand.Child(EntryItem); item != nil {
		t.addItem(g.forEach, item)
	}
	for _, action := range g.Actions {
		part := demand
		for _, name := range g.PathOf(action) {
			part = part.Child(name)
		}
		if root := (expression.Root{Variable: varActions, Member: action.Name}); part != nil {
			t.needs[root] = fields.Union(t.needs[root], part)
		}
	}
}

// addItem records a demand on each item of a forEach.
func (t *trace) addItem(forEach *formula, demand *fields.Set) {
	t.onItems[forEach] = fields.Union(t.onItems[forEach], demand)
	// When forEach iterates over a map, item.key and item.value can refer to any entry, so all are needed.
	if !forEach.template.IsList() && (demand.Child("key") != nil || demand.Child("value") != nil) {
		demand = fields.All()
	}
	t.add(forEach, demand)
}

// settle propagates the demands on vars, look-ups and children until it reaches a fixed point.
func (t *trace) settle() {
	for round, grew := 0, true; grew; round++ {
		grew = false
		for _, root := range slices.Backward(t.graph.order) {
			if root.Variable == varVars || t.mode == dependencies {
				grew = t.follow(root, round, t.graph.definitions[root].formulas...) || grew
			}
		}
		if t.mode != provenance {
			continue
		}
		for _, root := range sortedRoots(t.needs) {
			if action := t.graph.rule.Named[root.Member]; root.Variable == varActions && action != nil {
				grew = t.follow(root, round, t.graph.actions[action].manifest) || grew
			}
		}
	}
}

// follow propagates the demand on a root to its formulas, and reports whether the demand had grown.
func (t *trace) follow(root expression.Root, round int, formulas ...*formula) bool {
	demand := t.needs[root]
	if demand == nil {
		return false
	}
	if budget := maxTracedFields; !fitsIn(demand, &budget) {
		demand = fields.All()
	}
	if t.followed[root].Covers(demand) {
		return false
	}
	if round > maxRounds {
		demand = fields.All()
	}
	t.followed[root] = demand
	for _, f := range formulas {
		if root.Variable == varRelated {
			t.add(f, f.demand)
		} else {
			t.add(f, demand)
		}
	}
	return true
}

// fitsIn reports whether a set has at most budget nodes.
func fitsIn(set *fields.Set, budget *int) bool {
	*budget--
	tooLarge := func(key string) bool { return !fitsIn(set.Child(key), budget) }
	return *budget >= 0 && !slices.ContainsFunc(set.Keys(), tooLarge)
}
