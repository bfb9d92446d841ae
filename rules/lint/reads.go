package lint

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Expression checks the fields that a standalone expression reads from object and old, which both have the given kind
// and schema.
func Expression(e *expression.Expression, kind string, described *openapi.Schema) []*expression.Error {
	return checkReads(e, func(reference expression.Reference) (candidates, *expression.Error) {
		if reference.Variable != "object" && reference.Variable != "old" {
			return nil, nil
		}
		return candidates{object(kind, described)}.walk(reference.Steps)
	})
}

// checkReads returns an error for each field that an expression reads and that does not exist, and for each comparison
// of a field with a literal of another type.
func checkReads(e *expression.Expression, resolve resolver) (problems []*expression.Error) {
	for _, reference := range e.References() {
		if _, problem := resolve(reference); problem != nil {
			problems = append(problems, problem)
		}
	}
	if len(problems) == 0 {
		problems = checkIndirectReads(e, resolve)
	}
	for _, comparison := range e.Comparisons() {
		if problem := resolve.all(comparison.Paths).incomparable(comparison); problem != nil {
			problems = append(problems, problem)
		}
	}
	return problems
}

// resolver returns the candidates for the field at the end of a path, or an error if no such field can exist.
type resolver func(expression.Reference) (candidates, *expression.Error)

// all returns the combined candidates of several paths. It returns none if nothing is known about one of the paths.
func (resolve resolver) all(references []expression.Reference) (all candidates) {
	for _, reference := range references {
		v, _ := resolve(reference)
		if len(v) == 0 {
			return nil
		}
		for _, p := range v {
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	}
	return all
}

// resolverAt returns the resolver for the expression at a site.
func (c *checker) resolverAt(site rules.Site) resolver {
	return func(reference expression.Reference) (candidates, *expression.Error) {
		return c.resolve(reference, site)
	}
}

// checkSite checks one expression of the rule.
func (c *checker) checkSite(site rules.Site) {
	c.checkCondition(site)
	for _, problem := range checkReads(site.Expression, c.resolverAt(site)) {
		c.report(site.Path, site.InKey, site.Offset+problem.Offset, problem)
	}
}

// resolve implements resolver. The meaning of object and item depends on the site of the expression.
func (c *checker) resolve(reference expression.Reference, site rules.Site) (candidates, *expression.Error) {
	root, steps := reference.Root, reference.Steps
	var v candidates
	switch root.Variable {
	case "object", "old":
		v = c.objectsOfRoot(root)
		// In the triggers of a look-up, object is the related object that changed instead of the watched one.
		if site.Lookup != nil && site.Path[2] == "triggers" {
			v = c.lookupResult(site.Lookup)
		}
	case "related":
		v = c.objectsOfRoot(root)
		if !c.rule.Related[root.Member].Single {
			v = v.asList(root)
		}
	case "actions":
		v = c.objectsOfRoot(root)
		if v != nil && c.rule.Named[root.Member].IsListIn(site.Loop) {
			v = v.asList(root)
		}
	case "item":
		if site.Lookup != nil {
			v = c.lookupResult(site.Lookup)
		} else if all := c.resolveItems(site); all.isList() {
			v = all.item()
		}
	case "vars":
		v, steps = c.resolveVar(root.Member, steps)
	}
	return v.walk(steps)
}

// resolveItems returns the candidates for the forEach that gives item its value at a site.
func (c *checker) resolveItems(site rules.Site) candidates {
	if a := site.Action; a != nil && a.ForEach != nil && site.Path[len(a.Path)] != "forEach" {
		return c.resolveTemplate(a.ForEach, site.Loop)
	}
	return c.resolveTemplate(site.Loop.ForEach, nil)
}

// lookupResult returns the candidate for one object that a look-up finds.
func (c *checker) lookupResult(lookup *rules.Lookup) candidates {
	return c.objectsOfKinds(lookup.Cluster != nil, lookup.Kind)
}

// walk follows the steps of a reference. An error has the offset of the step that failed.
func (v candidates) walk(steps []expression.Step) (_ candidates, problem *expression.Error) {
	for _, step := range steps {
		if step.Item {
			v = v.item()
		} else if v, problem = v.read(step.Key); problem != nil {
			problem.Offset = step.Offset
			return nil, problem
		}
	}
	return v, nil
}

// resolveVar follows steps as far as they match literal keys in a var's template. It returns the candidates for the
// template that it reaches, and the remaining steps.
func (c *checker) resolveVar(name string, steps []expression.Step) (candidates, []expression.Step) {
	t := c.rule.Vars[name].Template
	for len(steps) > 0 && !steps[0].Item && t.Field(steps[0].Key) != nil {
		t, steps = t.Field(steps[0].Key), steps[1:]
	}
	if _, known := c.vars[t]; !known {
		c.vars[t] = c.resolveTemplate(t, c.rule.Vars[name].Loop)
	}
	return c.vars[t], steps
}

// resolveTemplate returns the candidates for a var or a forEach that is a single expression and returns a field of an
// object unchanged. It returns none for any other template. loop is the group with forEach around it, if any.
func (c *checker) resolveTemplate(t *template.Template, loop *rules.ActionGroup) candidates {
	if t.Unwrap() == nil {
		return nil
	}
	references, complete := t.Unwrap().Results()
	if !complete {
		return nil
	}
	return c.resolverAt(rules.Site{Loop: loop}).all(references)
}
