package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules/fields"
)

// undoChecker finds rules that would undo their own work.
type undoChecker struct{ *graph }

// check reports a rule that writes a field that its own match or watch reads. The object could then stop matching, and
// the engine would undo what the rule has just done.
func (c undoChecker) check(match *formula) {
	loss := c.rule.lossOnUnmatch()
	if loss == "" {
		return
	}
	t := c.newTrace(dependencies)
	t.add(match, fields.All())
	t.settle()
	for _, reader := range []struct {
		name  string
		reads *fields.Set
	}{
		{name: "match", reads: t.needs[objectRoot()]},
		{name: "watch", reads: c.rule.selectedFields()},
	} {
		paths := slices.DeleteFunc(reader.reads.Paths(), isImmutable)
		for _, w := range c.writesTo(paths) {
			c.Errorf(w.at, "the rule would undo itself: it may write %s, which %s reads, and an object that stops matching %s",
				append(fields.Path{varObject}, w.path...), reader.name, loss).Suggest("move that test to an action's when")
		}
	}
}

// writesTo returns the rule's writes that may change one of the given fields of the watched object.
func (c undoChecker) writesTo(paths []fields.Path) []write {
	found := overlapping(c.statusWrites, paths)
	for _, action := range c.rule.AllActions() {
		if action.Patch != nil && slices.Contains(action.Reaches, objectRoot()) {
			atRisk := slices.DeleteFunc(slices.Clone(paths), action.Patch.spares)
			found = append(found, overlapping(c.actions[action].writes, atRisk)...)
		}
	}
	return found
}

// overlapping returns the writes that are at, above or below one of the paths, each with the more specific of the two
// paths.
func overlapping(writes []write, paths []fields.Path) (found []write) {
	for _, w := range writes {
		overlaps := func(read fields.Path) bool { return isPrefix(read, w.path) || isPrefix(w.path, read) }
		if i := slices.IndexFunc(paths, overlaps); i >= 0 {
			if len(paths[i]) > len(w.path) {
				w.path = paths[i]
			}
			found = append(found, w)
		}
	}
	return found
}

// spares reports whether the patch certainly does not change a field.
func (p *Patch) spares(field fields.Path) bool {
	if isPrefix([]string{"data"}, field) && p.Body.MaySet(slices.Concat([]string{"stringData"}, field[1:])) {
		return false
	}
	return p.Subresource == "" && !p.Body.MaySet(field)
}

// lossOnUnmatch describes what happens to an object that stops matching. It returns "" if nothing does.
func (r *Rule) lossOnUnmatch() string {
	actions := r.AllActions()
	switch {
	case slices.ContainsFunc(actions, func(a *Action) bool { return a.Child != nil }):
		return "loses its children"
	case r.Finalizer != nil:
		return "is finalized"
	case slices.ContainsFunc(actions, func(a *Action) bool { return a.Patch != nil && a.Patch.Revert }):
		return "has its patches reverted"
	}
	return ""
}

// selectedFields returns the fields of an object that the selectors and filters of watch read.
func (r *Rule) selectedFields() *fields.Set {
	var paths []fields.Path
	for _, source := range r.Watch {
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
	return fields.Union(fields.Of(paths...), r.filteredFields())
}

func isImmutable(path fields.Path) bool {
	immutable := fields.Union(identity(), fields.Of(fields.Path{"metadata", "creationTimestamp"}))
	return len(path) > 0 && immutable.Covers(fields.Of(path))
}
