package rules

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// watchCompiler compiles the watch section.
type watchCompiler struct {
	*validate.Validator
	rule     *Rule
	formulas *formulaCompiler
}

func (c *watchCompiler) watch(spec *ruleSpec) {
	if n := spec.YAML.Get("watch"); n.JSONType() == "array" && len(n.Items) == 0 {
		c.Errorf(n.At, "watch is empty").Suggest("name an apiVersion and a kind")
	}
	versions := map[schema.GroupKind]string{}
	for i, sourceSpec := range spec.Watch {
		source := c.source(sourceSpec, inPass("watch", strconv.Itoa(i)))
		c.rule.Watch = append(c.rule.Watch, source)
		kind := source.Kind
		if version, ok := versions[kind.GroupKind()]; ok && version != kind.Version {
			c.Errorf(sourceSpec.APIVersion.At, "%s is already watched as %s, so each object would be seen twice",
				kind.Kind, version).
				Suggest("watch one version")
		}
		versions[kind.GroupKind()] = kind.Version
	}
}

// WatchesOnlyNew reports whether an entry of watch has existing: false.
func (r *Rule) WatchesOnlyNew() bool {
	return slices.ContainsFunc(r.Watch, func(source *Source) bool { return source.OnlyNew })
}

func (c *watchCompiler) source(spec *sourceSpec, in location) *Source {
	source := &Source{
		Kind:              c.ParseKind(spec.APIVersion, spec.Kind),
		NamespaceSelector: c.watchSelector(spec.NamespaceSelector, "namespaceSelector"),
		Selector:          c.watchSelector(spec.Selector, "selector"),
		OnlyNew:           spec.Existing != nil && !spec.Existing.IsTrue(),
		Triggers:          c.formulas.triggers(spec.Triggers, in.at("triggers")),
	}
	c.RefuseBoth(spec.YAML, "name", "names")
	refuseNamespaces(c.Validator, c.rule, spec.YAML, source.Kind)
	source.Names = append(c.watchList(spec.Name, "name", nameProblems), c.watchList(spec.Names, "names", nameProblems)...)
	if spec.Namespace.Str() != "*" {
		source.Namespaces = c.watchList(spec.Namespace, "namespace", validation.IsDNS1123Label)
	}
	if c.watchFilter(spec.Fields, "fields") {
		for _, e := range spec.Fields.Entries {
			source.Fields = append(source.Fields, FieldValue{Path: c.ParseFieldPath(e.Key), Value: e.Value.Value})
		}
	}
	return source
}

// watchFilter reports whether a filter of watch is present, literal and not empty.
func (c *watchCompiler) watchFilter(n *yamlnode.Node, key string) bool {
	if !c.Literal(n, key+" in watch") {
		return false
	}
	if n.JSONType() != "string" && len(n.Entries)+len(n.Items) == 0 {
		c.refuseEmptyFilter(n, key)
		return false
	}
	return true
}

func (c *watchCompiler) refuseEmptyFilter(n *yamlnode.Node, key string) {
	c.Errorf(n.At, "%s is empty", key).Suggest("remove it to watch all objects")
}

func (c *watchCompiler) watchList(n *yamlnode.Node, key string, problems func(string) []string) []string {
	if !c.watchFilter(n, key) {
		return nil
	}
	var list []string
	for _, item := range n.List() {
		if c.Valid(item, "a "+strings.TrimSuffix(key, "s"), problems) && !slices.Contains(list, item.Str()) {
			list = append(list, item.Str())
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

func (c *watchCompiler) watchSelector(n *yamlnode.Node, key string) labels.Selector {
	if !c.watchFilter(n, key) {
		return nil
	}
	selector, err := labelselector.Parse(n.Value)
	if errors.Is(err, labelselector.ErrEmpty) {
		c.refuseEmptyFilter(n, key)
	} else if err != nil {
		c.Errorf(n.At, "%s: %v", key, err)
	}
	return selector
}
