package rules

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

func (c *compiler) related(spec *ruleSpec) {
	c.rule.Related = map[string]*Lookup{}
	for _, name := range c.members[varRelated] {
		if lookupSpec := spec.Related[name]; lookupSpec != nil {
			c.rule.Related[name] = c.lookup(name, lookupSpec)
		}
	}
}

func (c *compiler) lookup(name string, spec *lookupSpec) *Lookup {
	lookup := &Lookup{
		Name:     name,
		Kind:     c.kind(spec.APIVersion, spec.Kind),
		Single:   spec.yaml.has("name") || spec.yaml.has("ownerOf"),
		Optional: spec.Optional.isTrue(),
	}
	in := inPass(varRelated, name).refusing(actionsInLookup)
	in.owner, in.lookup = expression.Root{Variable: varRelated, Member: name}, lookup
	c.definitions[in.owner] = &definition{yaml: spec.yaml}

	c.refuseBoth(spec.yaml, "name", "names")
	if lookup.Optional && !lookup.Single {
		c.errorf(spec.yaml.keyAt("optional"), "optional is for a look-up of one object, by name or ownerOf").suggest("remove it: a list may always be empty")
	}
	if lookup.Names = c.filter(spec.Name, in.at("name")); spec.Name == nil {
		lookup.Names = c.filter(spec.Names, in.at("names"))
	}
	c.validLiterals(spec.Name, "a name", nameProblems)
	c.validLiterals(spec.Names, "a name", nameProblems)
	c.lookupNamespaces(lookup, spec, in)
	lookup.Selector = c.lookupSelector(spec.Selector, in, "selector")
	for _, e := range spec.Fields.pairs() {
		lookup.Fields = append(lookup.Fields, FieldTemplate{Path: c.fieldPath(e.key), Value: c.filter(e.value, in.at("fields", e.name()))})
	}
	if spec.Fields != nil && lookup.Fields == nil {
		c.errorf(spec.Fields.at, "fields is empty").suggest("remove it")
	}
	owners := fields.Union(identity(), fields.Of(fields.Path{"metadata", "ownerReferences"}))
	lookup.OwnedBy = c.expression(spec.OwnedBy, in.at("ownedBy").demanding(identity())).expression
	lookup.OwnerOf = c.expression(spec.OwnerOf, in.at("ownerOf").demanding(owners)).expression
	lookup.Where = c.expression(spec.Where, in.at("where").with(varItem)).expression
	lookup.Cluster = c.cluster(spec.Cluster, in).template
	lookup.Triggers = c.triggers(spec.Triggers, in.at("triggers"))
	return lookup
}

func (c *compiler) lookupNamespaces(lookup *Lookup, spec *lookupSpec, in setting) {
	c.refuseNamespaces(spec.yaml, lookup.Kind)
	lookup.NamespaceSelector = c.lookupSelector(spec.NamespaceSelector, in, "namespaceSelector")
	switch {
	case spec.Namespace.str() == "*", !spec.yaml.has("namespace") && spec.yaml.has("namespaceSelector"):
		lookup.AllNamespaces = true
	case spec.yaml.has("namespace"):
		lookup.Namespaces = c.filter(spec.Namespace, in.at("namespace"))
		c.validLiterals(spec.Namespace, "a namespace", validation.IsDNS1123Label)
	case !spec.yaml.has("ownerOf") && c.needsNamespace(lookup.Kind):
		c.errorf(spec.yaml.at, "related.%s needs a namespace, because the watched object is in none", lookup.Name).
			suggest(`add namespace: NAME, or namespace: "*" for all`)
	}
}

// resolveOwned learns whose owner each look-up with ownerOf may find.
func (c *compiler) resolveOwned() {
	for _, f := range c.formulas {
		if f.lookup != nil && f.expression != nil && f.expression == f.lookup.OwnerOf {
			f.lookup.owned = c.objectsIn(f)
		}
	}
}

func (c *compiler) filter(n *node, in setting) *template.Template {
	return c.template(n, in, template.Options{Strict: true}).template
}

func (c *compiler) lookupSelector(n *node, in setting, key string) *template.Template {
	filter := c.filter(n, in.at(key))
	if filter == nil {
		return nil
	}
	if value, ok := filter.Literal(); ok {
		if _, err := expression.ParseSelector(value); err != nil && !errors.Is(err, expression.ErrEmptySelector) {
			c.errorf(n.at, "%s: %v", key, err)
		}
	}
	return filter
}

func (c *compiler) cluster(n *node, in setting) *formula {
	c.validLiterals(n, "the name of a Secret", validation.IsDNS1123Subdomain)
	return c.template(n, in.at("cluster"), template.Options{})
}
