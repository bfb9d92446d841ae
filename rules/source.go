package rules

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

func (c *compiler) watch(spec *ruleSpec) {
	if n := spec.yaml.get("watch"); n.jsonType() == "array" && len(n.items) == 0 {
		c.errorf(n.at, "watch is empty").suggest("name an apiVersion and a kind")
	}
	versions := map[schema.GroupKind]string{}
	for i, sourceSpec := range spec.Watch {
		source := c.source(sourceSpec, inPass("watch", strconv.Itoa(i)))
		c.rule.Watch = append(c.rule.Watch, source)
		kind := source.Kind
		if version, ok := versions[kind.GroupKind()]; ok && version != kind.Version {
			c.errorf(sourceSpec.APIVersion.at, "%s is already watched as %s, so each object would be seen twice", kind.Kind, version).suggest("watch one version")
		}
		versions[kind.GroupKind()] = kind.Version
	}
}

func (c *compiler) source(spec *sourceSpec, in setting) *Source {
	source := &Source{
		Kind:              c.kind(spec.APIVersion, spec.Kind),
		NamespaceSelector: c.watchSelector(spec.NamespaceSelector, "namespaceSelector"),
		Selector:          c.watchSelector(spec.Selector, "selector"),
		Triggers:          c.triggers(spec.Triggers, in.at("triggers")),
	}
	c.refuseBoth(spec.yaml, "name", "names")
	c.refuseNamespaces(spec.yaml, source.Kind)
	source.Names = append(c.watchList(spec.Name, "name", nameProblems), c.watchList(spec.Names, "names", nameProblems)...)
	if spec.Namespace.str() != "*" {
		source.Namespaces = c.watchList(spec.Namespace, "namespace", validation.IsDNS1123Label)
	}
	if c.watchFilter(spec.Fields, "fields") {
		for _, e := range spec.Fields.entries {
			source.Fields = append(source.Fields, FieldValue{Path: c.fieldPath(e.key), Value: e.value.value})
		}
	}
	return source
}

// watchFilter reports whether a filter of watch is there, is literal and is not empty.
func (c *compiler) watchFilter(n *node, key string) bool {
	if !c.literal(n, key+" in watch") {
		return false
	}
	if n.jsonType() != "string" && len(n.entries)+len(n.items) == 0 {
		c.refuseEmptyFilter(n, key)
		return false
	}
	return true
}

func (c *compiler) refuseEmptyFilter(n *node, key string) {
	c.errorf(n.at, "%s is empty", key).suggest("remove it to watch all objects")
}

func (c *compiler) watchList(n *node, key string, problems func(string) []string) []string {
	if !c.watchFilter(n, key) {
		return nil
	}
	var list []string
	for _, item := range n.list() {
		if c.valid(item, "a "+strings.TrimSuffix(key, "s"), problems) && !slices.Contains(list, item.str()) {
			list = append(list, item.str())
		}
	}
	return list
}

func nameProblems(name string) []string {
	if strings.ContainsAny(name, "*/%") {
		return []string{"it is one object's name, with no namespace and no pattern"}
	}
	return nil
}

func (c *compiler) watchSelector(n *node, key string) labels.Selector {
	if !c.watchFilter(n, key) {
		return nil
	}
	selector, err := expression.ParseSelector(n.value)
	if errors.Is(err, expression.ErrEmptySelector) {
		c.refuseEmptyFilter(n, key)
	} else if err != nil {
		c.errorf(n.at, "%s: %v", key, err)
	}
	return selector
}

func (c *compiler) fieldPath(key *node) fields.Path {
	if !c.literal(key, "a path under fields") {
		return nil
	}
	path, err := fields.ParsePath(key.raw)
	if err != nil {
		c.errorf(key.at, "%v", err)
	}
	return path
}

func (c *compiler) triggers(spec *triggersSpec, in setting) Triggers {
	if spec == nil {
		return nil
	}
	in.trigger, in.owner, in.restrictions = true, expression.Root{}, []restriction{randomOutsideCreate, sustainedInTrigger}
	triggers := Triggers{}
	for _, stated := range []struct {
		event Event
		yaml  *node
	}{{Added, spec.Added}, {Modified, spec.Modified}, {Deleted, spec.Deleted}, {Generic, spec.Generic}} {
		if f := c.expression(stated.yaml, in.forEvent(stated.event)); f.expression != nil {
			triggers[stated.event] = f.expression
		}
	}
	return triggers
}

// forEvent gives the setting of an event's trigger or hook.
func (s setting) forEvent(event Event) setting {
	switch event {
	case Modified:
		s = s.with(varOld)
	case Errored:
		s = s.with(varError)
	}
	return s.at(string(event))
}
