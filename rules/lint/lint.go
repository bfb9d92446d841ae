// Package lint checks rules against the OpenAPI schemas of the kinds that they use. It checks the fields that
// expressions read, and the fields that manifests, patches and status write.
//
// An error keeps a rule from running, so lint avoids false positives: if a value may have several kinds, it reports a
// field only if none of them has it.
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

// Check returns the errors in a rule, sorted by position. schemas returns the schema of a kind, or nil if it is
// unknown. It is not called for kinds in remote clusters, or for the kind that the rule defines, because the cluster
// may still have an older version of that CRD.
func Check(rule *rules.Rule, schemas func(schema.GroupVersionKind) *openapi.Schema) []*rules.Error {
	c := &checker{
		rule:        rule,
		schemas:     schemas,
		defined:     catalog.DefinedBy(rule),
		vars:        map[*template.Template]candidates{},
		checkedVars: map[varUse]bool{},
	}
	for _, site := range rule.Sites {
		c.checkSite(site)
	}
	for i, source := range rule.Watch {
		for _, field := range source.Fields {
			c.checkFieldFilter(c.objectsOfKinds(false, source.Kind), field.Path, "watch", strconv.Itoa(i))
		}
	}
	for name, lookup := range rule.Related {
		for _, field := range lookup.Fields {
			c.checkFieldFilter(c.lookupResult(lookup), field.Path, "related", name)
		}
	}
	for _, action := range rule.AllActions() {
		c.checkAction(action)
	}
	c.checkStatus()
	c.checkSchedule()
	return sortAndDedupe(c.errors)
}

// sortAndDedupe sorts errors by position and removes duplicates, which arise when a YAML alias or a var is used twice.
func sortAndDedupe(errs []*rules.Error) []*rules.Error {
	slices.SortStableFunc(errs, func(a, b *rules.Error) int { return a.Compare(b.Position) })
	return slices.CompactFunc(errs, func(a, b *rules.Error) bool {
		return a.Position == b.Position && a.Message == b.Message
	})
}

// checker holds the state for checking one rule.
type checker struct {
	rule    *rules.Rule
	schemas func(schema.GroupVersionKind) *openapi.Schema
	defined map[schema.GroupVersionKind]openapi.Kind
	// vars caches the candidates for each var, or part of a var, that has been resolved.
	vars map[*template.Template]candidates
	// checkedVars records the vars that have been checked against a field of a manifest, so that each is checked once.
	checkedVars map[varUse]bool
	errors      []*rules.Error
}

// objectsOfKinds returns one candidate for each kind. For a remote cluster, only built-in kinds have known schemas.
func (c *checker) objectsOfKinds(remote bool, kinds ...schema.GroupVersionKind) candidates {
	var v candidates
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

// objectsOfRoot returns the candidates for one object of a root: the watched object, a look-up's result or a child.
func (c *checker) objectsOfRoot(root expression.Root) candidates {
	kinds, anyKind := c.rule.KindsOf(root)
	if anyKind {
		return candidates{object("an object", nil)}
	}
	remoteLookup := root.Variable == "related" && c.rule.Related[root.Member].Cluster != nil
	remoteChild := root.Variable == "actions" && kinds != nil && c.rule.Named[root.Member].Cluster != nil
	return c.objectsOfKinds(remoteLookup || remoteChild, kinds...)
}

// checkFieldFilter checks one key of the fields filter of a watch or a look-up. source is the path to that in the rule.
func (c *checker) checkFieldFilter(v candidates, path fields.Path, source ...string) {
	if _, problem := v.read(path...); problem != nil {
		c.reportAtKey(append(source, "fields", path.String()), problem)
	}
}

// reportAtKey records an error at the last key of a path in the rule, instead of at its value.
func (c *checker) reportAtKey(path []string, problem *expression.Error) {
	c.report(path, false, -1, problem)
}

func (c *checker) report(path []string, inKey bool, offset int, problem *expression.Error) {
	c.errors = append(c.errors, errorAt(c.rule, path, inKey, offset, problem))
}

// errorAt gives a problem its position in the rule's file.
func errorAt(rule *rules.Rule, path []string, inKey bool, offset int, problem *expression.Error) *rules.Error {
	err := rule.ErrorAt(path, inKey, offset, problem.Message)
	err.Suggestion = problem.Suggestion
	return err
}
