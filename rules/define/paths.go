package define

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// This file builds the parts of a CRD that name fields by their paths: printer columns and the scale subresource.

// columns returns the additionalPrinterColumns of the CRD: the rule's own, then Ready, Reason and Age.
func (b builder) columns(specs []*columnSpec, root map[string]any) []any {
	var columns []any
	taken := map[string]bool{}
	for _, column := range specs {
		path := column.JSONPath.Str()
		if _, err := jsonpath.Parse("", "{"+path+"}"); path != "" && (err != nil || path[0] != '.') {
			b.Errorf(column.JSONPath.At, "%q is not a JSONPath", path).Suggest("write it as in .spec.replicas")
		}
		declared, _ := column.YAML.Value.(map[string]any)
		declared = maps.Clone(declared)
		declared["type"] = cmp.Or(column.Type.Str(), columnType(root, path))
		columns = append(columns, declared)
		taken[strings.ToLower(column.Name.Str())] = true
	}
	addUnlessTaken := func(name, columnType, path string) {
		if !taken[strings.ToLower(name)] {
			columns = append(columns, map[string]any{"name": name, "type": columnType, "jsonPath": path})
		}
	}
	addUnlessTaken(ReadyCondition, "string", `.status.conditions[?(@.type=="Ready")].status`)
	addUnlessTaken("Reason", "string", `.status.conditions[?(@.type=="Ready")].reason`)
	addUnlessTaken("Age", "date", ".metadata.creationTimestamp")
	return columns
}

// columnType returns the printer column type that fits the schema of the field at a JSONPath.
func columnType(root map[string]any, path string) string {
	field, rest := follow(root, path)
	switch declared, _ := field["type"].(string); {
	case len(rest) > 0:
	case field["format"] == "date-time":
		return "date"
	case declared == "integer", declared == "number", declared == "boolean":
		return declared
	}
	return "string"
}

// follow returns the schema of the deepest declared field on a dotted path, and the names that come after it.
func follow(root map[string]any, path string) (field map[string]any, rest []string) {
	field, rest = root, strings.Split(strings.TrimPrefix(path, "."), ".")
	for len(rest) > 0 {
		properties, _ := field["properties"].(map[string]any)
		next, ok := properties[rest[0]].(map[string]any)
		if !ok {
			break
		}
		field, rest = next, rest[1:]
	}
	return field, rest
}

// scale returns the scale subresource of the CRD.
func (b builder) scale(spec *scaleSpec, root map[string]any) map[string]any {
	scale := map[string]any{
		"specReplicasPath":   b.scalePath(spec.Replicas, root, openapi.TypeInteger, "spec"),
		"statusReplicasPath": b.scalePath(spec.Status, root, openapi.TypeInteger, "status"),
	}
	if spec.Selector != nil {
		scale["labelSelectorPath"] = b.scalePath(spec.Selector, root, openapi.TypeString, "status", "spec")
	}
	return scale
}

var dottedPath = regexp.MustCompile(`^\w+(\.[\w-]+)+$`)

// scalePath returns a path of the scale subresource as a CRD spells it. It reports an error unless the schema allows a
// field of the given type there, under one of the sections.
func (b builder) scalePath(n *yamlnode.Node, root map[string]any, fieldType string, sections ...string) string {
	if n == nil {
		return ""
	}
	path := strings.TrimPrefix(n.Raw, ".")
	section, _, _ := strings.Cut(path, ".")
	field, rest := follow(root, path)
	switch {
	case !dottedPath.MatchString(path) || !slices.Contains(sections, section):
		b.Errorf(n.At, "%q is not the path of a field under %s", n.Raw, validate.Enumerate(sections, "or"))
	case len(rest) == 0 && field["type"] != fieldType:
		b.Errorf(n.At, "scale needs %s to be of type %s", path, fieldType)
	case len(rest) > 0 && field[preserveUnknown] != true && field["additionalProperties"] == nil:
		properties, _ := field["properties"].(map[string]any)
		b.Errorf(n.At, "the kind has no field %s", path).SuggestNearest(rest[0], slices.Sorted(maps.Keys(properties)))
	}
	return "." + path
}
