package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// question is what a trace asks of each formula.
type question int

const (
	// dependencies asks what a value depends on.
	dependencies question = iota
	// disclosures asks whose content can reach it.
	disclosures
	// provenance asks the same, and also follows a child's fields back to its manifest.
	provenance
)

const (
	// maxTracedFields is how large a demand may grow before it stands for the whole value.
	maxTracedFields = 2000
	// maxRounds is how often demands may go round children that read each other before they do the same.
	maxRounds = 8
)

// trace follows a demand for a formula's value back to the objects that it comes from.
type trace struct {
	c        *compiler
	question question
	// needs holds the demand on each root, and followed the part of it that was passed on.
	needs, followed map[expression.Root]*fields.Set
}

func (c *compiler) newTrace(q question) *trace {
	return &trace{c, q, map[expression.Root]*fields.Set{}, map[expression.Root]*fields.Set{}}
}

// add demands a part of a formula's value.
func (t *trace) add(f *formula, demand *fields.Set) {
	if f == nil || f.template == nil {
		return
	}
	ask := (*template.Template).Discloses
	if t.question == dependencies {
		ask = (*template.Template).Reads
	}
	t.addRoots(f.setting, ask(f.template, demand))
}

// addRoots takes demands on the variables of a setting.
func (t *trace) addRoots(in setting, demands map[expression.Root]*fields.Set) {
	for root, demand := range demands {
		if root.Variable == varOld {
			root.Variable = varObject
		}
		switch {
		case in.lookup != nil && (in.trigger || root.Variable == varItem):
			root = expression.Root{Variable: varRelated, Member: in.lookup.Name}
		case root.Variable == varItem:
			t.addItem(t.c.steps[in.action].forEach, demand)
			continue
		}
		t.needs[root] = fields.Union(t.needs[root], demand)
	}
}

// addItem demands a part of each item of a forEach.
func (t *trace) addItem(forEach *formula, demand *fields.Set) {
	// Over a map, key and value stand for entries whose keys are not known here.
	if !forEach.template.IsList() && (demand.Child("key") != nil || demand.Child("value") != nil) {
		demand = fields.All()
	}
	t.add(forEach, demand)
}

// settle passes the demands on vars, look-ups and children on, until none grows.
func (t *trace) settle() {
	for round, grew := 0, true; grew; round++ {
		grew = false
		for _, root := range slices.Backward(t.c.order) {
			if root.Variable == varVars || t.question == dependencies {
				grew = t.follow(root, round, t.c.definitions[root].formulas...) || grew
			}
		}
		if t.question != provenance {
			continue
		}
		for _, root := range sortedRoots(t.needs) {
			if action := t.c.rule.Named[root.Member]; root.Variable == varActions && action != nil {
				grew = t.follow(root, round, t.c.steps[action].manifest) || grew
			}
		}
	}
}

// follow passes the demand on a root to its formulas, and reports whether it was new.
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

func fitsIn(set *fields.Set, budget *int) bool {
	*budget--
	return *budget >= 0 && !slices.ContainsFunc(set.Keys(), func(key string) bool { return !fitsIn(set.Child(key), budget) })
}
