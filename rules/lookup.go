package rules

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// lookupCompiler compiles the related section.
type lookupCompiler struct {
	*validate.Validator
	rule     *Rule
	formulas *formulaCompiler
}

func (c *lookupCompiler) related(spec *ruleSpec) {
	c.rule.Related = map[string]*Lookup{}
	for _, name := range c.formulas.members[varRelated] {
		if lookupSpec := spec.Related[name]; lookupSpec != nil {
			c.rule.Related[name] = c.lookup(name, lookupSpec)
		}
	}
}

func (c *lookupCompiler) lookup(name string, spec *lookupSpec) *Lookup {
	lookup := &Lookup{
		Name:     name,
		Kind:     c.ParseKind(spec.APIVersion, spec.Kind),
		Single:   spec.YAML.Has("name") || spec.YAML.Has("ownerOf"),
		Optional: spec.Optional.IsTrue(),
	}
	in := inPass(varRelated, name).refusing(actionsInLookup)
	in.owner = expression.Root{Variable: varRelated, Member: name}
	in.lookup = lookup
	c.formulas.definitions[in.owner] = &definition{yaml: spec.YAML}

	c.RefuseBoth(spec.YAML, "name", "names")
	if lookup.Optional && !lookup.Single {
		c.Errorf(spec.YAML.KeyAt("optional"), "optional is for a look-up of one object, by name or ownerOf").
			Suggest("remove it: a list may always be empty")
	}
	lookup.Names = c.filter(spec.Name, in.at("name"))
	if spec.Name == nil {
		lookup.Names = c.filter(spec.Names, in.at("names"))
	}
	c.ValidLiterals(spec.Name, "a name", nameProblems)
	c.ValidLiterals(spec.Names, "a name", nameProblems)
	c.lookupNamespaces(lookup, spec, in)
	lookup.Selector = c.lookupSelector(spec.Selector, in, "selector")
	for _, e := range spec.Fields.Pairs() {
		lookup.Fields = append(
			lookup.Fields,
			FieldTemplate{Path: c.ParseFieldPath(e.Key), Value: c.filter(e.Value, in.at("fields", e.Name()))},
		)
	}
	if spec.Fields != nil && lookup.Fields == nil {
		c.Errorf(spec.Fields.At, "fields is empty").Suggest("remove it")
	}
	owners := fields.Union(identity(), fields.Of(fields.Path{"metadata", "ownerReferences"}))
	lookup.OwnedBy = c.formulas.expression(spec.OwnedBy, in.at("ownedBy").demanding(identity())).expression
	lookup.OwnerOf = c.formulas.expression(spec.OwnerOf, in.at("ownerOf").demanding(owners)).expression
	lookup.Where = c.formulas.expression(spec.Where, in.at("where").with(varItem)).expression
	lookup.Cluster = c.formulas.cluster(spec.Cluster, in).template
	lookup.Triggers = c.formulas.triggers(spec.Triggers, in.at("triggers"))
	return lookup
}

func (c *lookupCompiler) lookupNamespaces(lookup *Lookup, spec *lookupSpec, in location) {
	refuseNamespaces(c.Validator, c.rule, spec.YAML, lookup.Kind)
	lookup.NamespaceSelector = c.lookupSelector(spec.NamespaceSelector, in, "namespaceSelector")
	switch {
	case spec.Namespace.Str() == "*", !spec.YAML.Has("namespace") && spec.YAML.Has("namespaceSelector"):
		lookup.AllNamespaces = true
	case spec.YAML.Has("namespace"):
		lookup.Namespaces = c.filter(spec.Namespace, in.at("namespace"))
		c.ValidLiterals(spec.Namespace, "a namespace", validation.IsDNS1123Label)
	case !spec.YAML.Has("ownerOf") && c.rule.needsNamespace(lookup.Kind):
		c.Errorf(spec.YAML.At, "related.%s needs a namespace, because the watched object is in none", lookup.Name).
			Suggest(`add namespace: NAME, or namespace: "*" for all`)
	}
}

// filter compiles a filter of a look-up. It is strict, so that a nil value selects nothing rather than everything.
func (c *lookupCompiler) filter(n *yamlnode.Node, in location) *template.Template {
	return c.formulas.template(n, in, template.Options{Strict: true}).template
}

func (c *lookupCompiler) lookupSelector(n *yamlnode.Node, in location, key string) *template.Template {
	filter := c.filter(n, in.at(key))
	if filter == nil {
		return nil
	}
	if value, ok := filter.Literal(); ok {
		if _, err := labelselector.Parse(value); err != nil && !errors.Is(err, labelselector.ErrEmpty) {
			c.Errorf(n.At, "%s: %v", key, err)
		}
	}
	return filter
}
