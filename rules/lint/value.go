package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
)

// maxListed is how many fields a suggestion names when none is near.
const maxListed = 12

// value lists what something may be. Nothing is known of the empty value.
type value []part

// part is an object of a kind, or a field in one.
type part struct {
	kind, path string
	schema     *openapi.Schema
	// listedIn names the variable, if this is a list of such objects.
	listedIn string
}

func object(kind string, described *openapi.Schema) part {
	if described == nil {
		described = openapi.Any()
	}
	return part{kind: kind, schema: described}
}

func (p part) isList() bool { return p.listedIn != "" || p.schema.Type() == openapi.TypeArray }

func (p part) pathTo(key string) string {
	step := fields.Path{key}.String()
	if p.path == "" || step[0] == '[' {
		return p.path + step
	}
	return p.path + "." + step
}

// listed gives a list of such objects, held by a variable.
func (v value) listed(root expression.Root) value {
	list := slices.Clone(v)
	for i := range list {
		list[i].listedIn = root.String()
	}
	return list
}

func (v value) isList() bool {
	return len(v) > 0 && !slices.ContainsFunc(v, func(p part) bool { return !p.isList() })
}

// item gives an item of a list, or what lies under a computed key.
func (v value) item() value {
	items := slices.Clone(v)
	for i, p := range v {
		switch {
		case p.listedIn != "":
			items[i].listedIn = ""
		case p.isList():
			items[i].schema, items[i].path = p.schema.Items(), p.path+"[]"
		case len(p.schema.Names()) == 0:
			items[i].schema, _ = p.schema.Field("")
			items[i].path += "[]"
		default:
			return nil
		}
	}
	return items
}

// follow gives what lies under some keys, or why nothing can.
func (v value) follow(keys ...string) (value, *expression.Error) {
	for _, key := range keys {
		var below value
		for _, p := range v {
			if field, allowed := p.schema.Field(key); allowed && p.listedIn == "" {
				below = append(below, part{kind: p.kind, path: p.pathTo(key), schema: field})
			}
		}
		if len(below) == 0 && len(v) > 0 {
			return nil, v.lacks(key)
		}
		v = below
	}
	return v, nil
}

func (v value) lacks(key string) *expression.Error {
	var kinds, names []string
	for _, p := range v {
		if !slices.Contains(kinds, p.kind) {
			kinds = append(kinds, p.kind)
		}
		names = append(names, p.schema.Names()...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	first := v[0]
	problem := &expression.Error{Message: fmt.Sprintf("%s has no field %s", kinds[0], first.pathTo(key))}
	if len(kinds) > 1 {
		problem.Message = fmt.Sprintf("none of %s has a field %s", strings.Join(kinds, ", "), first.pathTo(key))
	}
	switch near := suggest.Nearest(key, names); {
	case first.isList():
		problem.Message = fmt.Sprintf("%s is a list, which has no field %s", cmp.Or(first.listedIn, first.String()), fields.Path{key})
		problem.Suggestion = "take one item, as with [0], or go through all of them with map, any or all"
	case near != "":
		problem.Suggestion = fmt.Sprintf("did you mean %q?", near)
	case len(names) == 0:
		problem.Suggestion = fmt.Sprintf("%s is %s", first.path, describeType(first.schema.Type()))
	case len(names) <= maxListed:
		problem.Suggestion = fmt.Sprintf("%s has %s", cmp.Or(first.path, "it"), strings.Join(names, ", "))
	}
	return problem
}

func (p part) String() string { return p.path + " of " + p.kind }

func describeType(name string) string {
	return map[string]string{
		openapi.TypeObject: "a map", openapi.TypeArray: "a list", openapi.TypeString: "text", openapi.TypeInteger: "an integer",
		openapi.TypeNumber: "a number", openapi.TypeBoolean: "a boolean", "": "a number or text",
	}[name]
}
