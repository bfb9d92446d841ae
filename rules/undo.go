package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules/fields"
)

// checkUndoing refuses a rule that could make its own object stop matching,
// and so take back what it has just done.
func (c *compiler) checkUndoing(match *formula) {
	loss := c.lossOnUnmatch()
	if loss == "" {
		return
	}
	t := c.newTrace(dependencies)
	t.add(match, fields.All())
	t.settle()
	for _, reader := range []struct {
		name  string
		reads *fields.Set
	}{{"match", t.needs[objectRoot()]}, {"watch", c.selectedFields()}} {
		paths := slices.DeleteFunc(reader.reads.Paths(), isImmutable)
		for _, w := range c.writesTo(paths) {
			c.errorf(w.at, "the rule would undo itself: it may write %s, which %s reads, and an object that stops matching %s",
				append(fields.Path{varObject}, w.path...), reader.name, loss).suggest("move that test to an action's when")
		}
	}
}

// writesTo lists the writes that may change one of some fields of the object, each with the field that it changes.
func (c *compiler) writesTo(paths []fields.Path) []write {
	found := overlapping(c.statusWrites(), paths)
	for _, action := range c.rule.AllActions() {
		if action.Patch != nil && slices.Contains(action.Reaches, objectRoot()) {
			found = append(found, overlapping(c.steps[action].writes, slices.DeleteFunc(slices.Clone(paths), action.Patch.spares))...)
		}
	}
	return found
}

func overlapping(writes []write, paths []fields.Path) (found []write) {
	for _, w := range writes {
		if i := slices.IndexFunc(paths, func(read fields.Path) bool { return isPrefix(read, w.path) || isPrefix(w.path, read) }); i >= 0 {
			if len(paths[i]) > len(w.path) {
				w.path = paths[i]
			}
			found = append(found, w)
		}
	}
	return found
}

// spares reports whether the keys of a patch show that it leaves a field alone.
func (p *Patch) spares(field fields.Path) bool {
	if isPrefix([]string{"data"}, field) && p.Body.MaySet(slices.Concat([]string{"stringData"}, field[1:])) {
		return false
	}
	return p.Subresource == "" && !p.Body.MaySet(field)
}

// lossOnUnmatch says what an object loses when it stops matching, if anything.
func (c *compiler) lossOnUnmatch() string {
	actions := c.rule.AllActions()
	switch {
	case slices.ContainsFunc(actions, func(a *Action) bool { return a.Child != nil }):
		return "loses its children"
	case c.rule.Finalizer != nil:
		return "is finalized"
	case slices.ContainsFunc(actions, func(a *Action) bool { return a.Patch != nil && a.Patch.Revert }):
		return "has its patches reverted"
	}
	return ""
}

// selectedFields gives the fields of an object by which watch selects it.
func (c *compiler) selectedFields() *fields.Set {
	var paths []fields.Path
	for _, source := range c.rule.Watch {
		selectors := []labels.Selector{source.Selector}
		if isNamespace(source.Kind) {
			selectors = append(selectors, source.NamespaceSelector)
		}
		for _, selector := range selectors {
			if selector == nil {
				continue
			}
			requirements, _ := selector.Requirements()
			for _, requirement := range requirements {
				paths = append(paths, fields.Path{"metadata", "labels", requirement.Key()})
			}
		}
	}
	return fields.Union(fields.Of(paths...), c.filteredFields())
}

func isImmutable(path fields.Path) bool {
	return len(path) > 0 && fields.Union(identity(), fields.Of(fields.Path{"metadata", "creationTimestamp"})).Covers(fields.Of(path))
}
