// Package lint checks rules against the OpenAPI schemas of the kinds that they
// use: the paths that expressions read, and the fields that manifests, patches
// and status write. It reports only what every schema in question rules out,
// because a finding keeps a rule from running.
package lint

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Check gives a rule's mistakes, in the order of its text. schemas gives nil for
// a kind that is not known. It is asked neither about the kind that the rule
// defines, of which a cluster may hold an earlier form, nor about those of remote clusters.
func Check(rule *rules.Rule, schemas func(schema.GroupVersionKind) *openapi.Schema) []*rules.Error {
	c := &checker{
		rule: rule, schemas: schemas, defined: catalog.DefinedBy(rule),
		vars: map[*template.Template]value{}, spliced: map[splice]bool{},
	}
	for _, site := range rule.Sites {
		c.site(site)
	}
	for i, source := range rule.Watch {
		for _, field := range source.Fields {
			c.filter(c.kinds(false, source.Kind), field.Path, "watch", strconv.Itoa(i))
		}
	}
	for name, lookup := range rule.Related {
		for _, field := range lookup.Fields {
			c.filter(c.found(lookup), field.Path, "related", name)
		}
	}
	for _, action := range rule.AllActions() {
		c.action(action)
	}
	c.status()
	c.schedule()
	return inOrder(c.errors)
}

// inOrder sorts errors, and drops those that an alias or a var repeats.
func inOrder(errs []*rules.Error) []*rules.Error {
	slices.SortStableFunc(errs, func(a, b *rules.Error) int { return a.Compare(b.Position) })
	return slices.CompactFunc(errs, func(a, b *rules.Error) bool { return a.Position == b.Position && a.Message == b.Message })
}

type checker struct {
	rule    *rules.Rule
	schemas func(schema.GroupVersionKind) *openapi.Schema
	defined map[schema.GroupVersionKind]openapi.Kind
	// vars holds the parts of vars whose values have been worked out.
	vars map[*template.Template]value
	// spliced holds the vars that have been checked as parts of a manifest.
	spliced map[splice]bool
	errors  []*rules.Error
}

// kinds gives an object of any of some kinds.
func (c *checker) kinds(remote bool, kinds ...schema.GroupVersionKind) value {
	var v value
	for _, kind := range kinds {
		described := c.defined[kind].Schema
		if remote {
			described, _, _ = openapi.Builtin(kind)
		} else if described == nil {
			described = c.schemas(kind)
		}
		v = append(v, object(kind.Kind, described))
	}
	return v
}

// objects gives one of the objects behind object, old, a look-up or a child.
func (c *checker) objects(root expression.Root) value {
	kinds, anyKind := c.rule.KindsOf(root)
	if anyKind {
		return value{object("an object", nil)}
	}
	remote := false
	if root.Variable == "related" {
		remote = c.rule.Related[root.Member].Cluster != nil
	} else if root.Variable == "actions" && kinds != nil {
		remote = c.rule.Named[root.Member].Cluster != nil
	}
	return c.kinds(remote, kinds...)
}

// filter checks a key of fields.
func (c *checker) filter(v value, path fields.Path, source ...string) {
	if _, problem := v.follow(path...); problem != nil {
		c.reportAtKey(append(source, "fields", path.String()), problem)
	}
}

func (c *checker) reportAtKey(path []string, problem *expression.Error) {
	c.report(path, false, -1, problem)
}

func (c *checker) report(path []string, inKey bool, offset int, problem *expression.Error) {
	err := c.rule.ErrorAt(path, inKey, offset, problem.Message)
	err.Suggestion = problem.Suggestion
	c.errors = append(c.errors, err)
}
