package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
)

// maxListed is the largest number of fields that a hint lists when no field has a similar name.
const maxListed = 12

// candidates lists the things that a value may be. There are several if, for example, a rule watches several kinds. An
// empty list means that nothing is known about the value, so nothing is reported.
type candidates []candidate

// candidate is an object of one kind, or a field of such an object.
type candidate struct {
	// path is the path of the field for use in messages. It is empty for the object itself.
	kind, path string
	schema     *openapi.Schema
	// listVariable is set if the value is a list of such objects. It names the root that holds it, such as related.pods.
	listVariable string
}

// object returns the candidate for a whole object. If the schema is nil, only the object's metadata is checked.
func object(kind string, described *openapi.Schema) candidate {
	if described == nil {
		described = openapi.Any()
	}
	return candidate{kind: kind, schema: described}
}

func (p candidate) isList() bool { return p.listVariable != "" || p.schema.Type() == openapi.TypeArray }

// pathTo returns the path of the field under a key.
func (p candidate) pathTo(key string) string {
	step := fields.Path{key}.String()
	if p.path == "" || step[0] == '[' {
		return p.path + step
	}
	return p.path + "." + step
}

// asList returns the candidates for a root that holds a list of such objects.
func (v candidates) asList(root expression.Root) candidates {
	list := slices.Clone(v)
	for i := range list {
		list[i].listVariable = root.String()
	}
	return list
}

func (v candidates) isList() bool {
	return len(v) > 0 && !slices.ContainsFunc(v, func(p candidate) bool { return !p.isList() })
}

// item returns the candidates for an item of a list, or for a value under a computed key of a map. It returns none for
// a struct, whose fields have different schemas.
func (v candidates) item() candidates {
	items := slices.Clone(v)
	for i, p := range v {
		switch {
		case p.listVariable != "":
			items[i].listVariable = ""
		case p.isList():
			items[i].schema = p.schema.Items()
			items[i].path += "[]"
		case len(p.schema.Names()) == 0:
			items[i].schema, _ = p.schema.Field("")
			items[i].path += "[]"
		default:
			return nil
		}
	}
	return items
}

// follow returns the candidates for the field at a path of keys, or an error if no candidate has that field.
func (v candidates) follow(keys ...string) (candidates, *expression.Error) {
	for _, key := range keys {
		var below candidates
		for _, p := range v {
			if field, allowed := p.schema.Field(key); allowed && p.listVariable == "" {
				below = append(below, candidate{kind: p.kind, path: p.pathTo(key), schema: field})
			}
		}
		if len(below) == 0 && len(v) > 0 {
			return nil, v.missingFieldError(key)
		}
		v = below
	}
	return v, nil
}

// missingFieldError builds the error for a key that no candidate has, with the most useful hint.
func (v candidates) missingFieldError(key string) *expression.Error {
	var kinds, names []string
	for _, p := range v {
		if !slices.Contains(kinds, p.kind) {
			kinds = append(kinds, p.kind)
		}
		names = append(names, p.schema.Names()...)
	}
	names = sets.List(sets.New(names...))
	first := v[0]
	problem := &expression.Error{Message: fmt.Sprintf("%s has no field %s", kinds[0], first.pathTo(key))}
	if len(kinds) > 1 {
		problem.Message = fmt.Sprintf("none of %s has a field %s", strings.Join(kinds, ", "), first.pathTo(key))
	}
	switch near := suggest.Nearest(key, names); {
	case first.isList():
		list := cmp.Or(first.listVariable, first.String())
		problem.Message = fmt.Sprintf("%s is a list, which has no field %s", list, fields.Path{key})
		problem.Suggestion = "take one item, as with [0], or go through all of them with map, any or all"
	case near != "":
		problem.Suggestion = suggest.DidYouMean(near)
	case len(names) == 0:
		problem.Suggestion = fmt.Sprintf("%s is %s", first.path, describeType(first.schema.Type()))
	case len(names) <= maxListed:
		problem.Suggestion = fmt.Sprintf("%s has %s", cmp.Or(first.path, "it"), strings.Join(names, ", "))
	}
	return problem
}

func (p candidate) String() string { return p.path + " of " + p.kind }

// describeType names an OpenAPI type for use in a message. The empty type is that of an IntOrString or a Quantity.
func describeType(name string) string {
	return map[string]string{
		openapi.TypeObject:  "a map",
		openapi.TypeArray:   "a list",
		openapi.TypeString:  "text",
		openapi.TypeInteger: "an integer",
		openapi.TypeNumber:  "a number",
		openapi.TypeBoolean: "a boolean",
		"":                  "a number or text",
	}[name]
}
