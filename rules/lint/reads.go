package lint

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Expression gives the mistakes in what an expression reads of object and old, which are of one kind.
func Expression(e *expression.Expression, kind string, described *openapi.Schema) (problems []*expression.Error) {
	resolve := func(reference expression.Reference) (value, *expression.Error) {
		if reference.Variable != "object" && reference.Variable != "old" {
			return nil, nil
		}
		return value{object(kind, described)}.walk(reference.Steps)
	}
	for _, reference := range e.References() {
		if _, problem := resolve(reference); problem != nil {
			problems = append(problems, problem)
		}
	}
	return append(problems, comparisons(e, resolve)...)
}

// comparisons gives the mistakes among an expression's comparisons with literals.
func comparisons(e *expression.Expression, resolve resolver) (problems []*expression.Error) {
	for _, comparison := range e.Comparisons() {
		if problem := resolve.all(comparison.Paths).incomparable(comparison); problem != nil {
			problems = append(problems, problem)
		}
	}
	return problems
}

// resolver gives the value at the end of a path.
type resolver func(expression.Reference) (value, *expression.Error)

// all gives what any of some paths may hold, or nothing if one of them is not known.
func (resolve resolver) all(references []expression.Reference) (all value) {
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

func (c *checker) at(site rules.Site) resolver {
	return func(reference expression.Reference) (value, *expression.Error) { return c.resolve(reference, site) }
}

func (c *checker) site(site rules.Site) {
	c.condition(site)
	for _, reference := range site.Expression.References() {
		if _, problem := c.resolve(reference, site); problem != nil {
			c.report(site.Path, site.InKey, site.Offset+problem.Offset, problem)
		}
	}
	for _, problem := range comparisons(site.Expression, c.at(site)) {
		c.report(site.Path, site.InKey, site.Offset+problem.Offset, problem)
	}
}

// resolve gives the value at the end of a path that is read at a site.
func (c *checker) resolve(reference expression.Reference, site rules.Site) (value, *expression.Error) {
	root, steps := reference.Root, reference.Steps
	var v value
	switch root.Variable {
	case "object", "old":
		if v = c.objects(root); site.Lookup != nil && site.Path[2] == "triggers" {
			v = c.found(site.Lookup)
		}
	case "related":
		if v = c.objects(root); !c.rule.Related[root.Member].Single {
			v = v.listed(root)
		}
	case "actions":
		if v = c.objects(root); v != nil && c.rule.Named[root.Member].ForEach != nil {
			v = v.listed(root)
		}
	case "item":
		if site.Lookup != nil {
			v = c.found(site.Lookup)
		} else if all := c.result(site.Action.ForEach); all.isList() {
			v = all.item()
		}
	case "vars":
		v, steps = c.variable(root.Member, steps)
	}
	return v.walk(steps)
}

func (c *checker) found(lookup *rules.Lookup) value {
	return c.kinds(lookup.Cluster != nil, lookup.Kind)
}

func (v value) walk(steps []expression.Step) (_ value, problem *expression.Error) {
	for _, step := range steps {
		if step.Item {
			v = v.item()
		} else if v, problem = v.follow(step.Key); problem != nil {
			problem.Offset = step.Offset
			return nil, problem
		}
	}
	return v, nil
}

// variable follows steps through the literal keys of a var, and gives the value there and the steps that remain.
func (c *checker) variable(name string, steps []expression.Step) (value, []expression.Step) {
	t := c.rule.Vars[name].Template
	for len(steps) > 0 && !steps[0].Item && t.Field(steps[0].Key) != nil {
		t, steps = t.Field(steps[0].Key), steps[1:]
	}
	if _, known := c.vars[t]; !known {
		c.vars[t] = c.result(t)
	}
	return c.vars[t], steps
}

// result gives what a var or a forEach renders, if that is a part of some object.
func (c *checker) result(t *template.Template) value {
	if t.Unwrap() == nil {
		return nil
	}
	references, complete := t.Unwrap().Results()
	if !complete {
		return nil
	}
	return c.at(rules.Site{}).all(references)
}
