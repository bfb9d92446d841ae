package define

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/yamlnode"
)

const (
	listPrefix = "[]"
	mapPrefix  = "map[string]"
	// maxNesting limits the lists and maps in one type.
	maxNesting = 16
)

// plainTypes returns the schemas of the types whose name is one word.
func plainTypes() map[string]openapi.Props {
	return map[string]openapi.Props{
		"string":      {Type: openapi.TypeString},
		"integer":     {Type: openapi.TypeInteger},
		"number":      {Type: openapi.TypeNumber},
		"boolean":     {Type: openapi.TypeBoolean},
		"quantity":    openapi.Quantity(),
		"intOrString": openapi.IntOrString(),
		"object":      openapi.AnyObject(),
		"any":         openapi.AnyValue(),
	}
}

// typeSynonyms maps the names that other languages have for a type to the one that is used here.
var typeSynonyms = map[string]string{
	"int": "integer", "int32": "integer", "int64": "integer", "bool": "boolean", "float": "number", "float64": "number",
	"double": "number", "str": "string", "array": "[]string", "list": "[]string", "map": "map[string]string",
}

// declaration parses text such as "[]string | required". object holds the fields that are declared beside the text,
// and is nil if there are none.
func (p fieldParser) declaration(n *yamlnode.Node, object *field) *field {
	if !p.Literal(n, "the declaration of a field") {
		p.failed = true
		return &field{}
	}
	written, _, hasMarkers := strings.Cut(n.Raw, "|")
	name := strings.TrimSpace(written)
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		p.errorf(n.Within(strings.Index(written, name)+i), "a type is one word").
			Suggest("put | between the type and its markers")
		return &field{}
	}
	if strings.Count(name, "]") > maxNesting {
		p.errorf(n.At, "a type may have at most %d lists and maps", maxNesting)
		return &field{}
	}
	f := p.typeNamed(name, n, strings.Index(written, name), object)
	// Markers cannot be judged without a type.
	if hasMarkers && !f.innermost().isUnknown() {
		p.applyMarkers(f, n, len(written)+1)
	}
	return f
}

// isUnknown reports whether the field stands for a type that had an error.
func (f *field) isUnknown() bool {
	return f.keywords.Type == "" && !f.keywords.XIntOrString && f.keywords.XPreserveUnknownFields == nil
}

// typeNamed parses the type that begins at an offset in a scalar.
func (p fieldParser) typeNamed(name string, n *yamlnode.Node, offset int, object *field) *field {
	at := n.Within(offset)
	for prefix, container := range map[string]string{listPrefix: openapi.TypeArray, mapPrefix: openapi.TypeObject} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			element := p.typeNamed(rest, n, offset+len(prefix), object)
			return &field{at: at, keywords: openapi.Props{Type: container}, element: element}
		}
	}
	switch plain, isPlain := plainTypes()[name]; {
	case object != nil && name == "object":
		return object
	case object != nil:
		p.errorf(at, "fields are declared beside %s, so it must end in object, not in %q", typeKey, name)
	case isPlain:
		return &field{at: at, keywords: plain}
	case strings.Contains(name, "/"):
		return p.builtinType(name, at)
	case strings.Contains(name, ".") && (p.sets != nil || nearestBuiltinType(name) == ""):
		return p.set(name, at)
	default:
		p.errorf(at, "unknown type %q", name).Suggest(typeHint(name))
	}
	return &field{}
}

func (p fieldParser) builtinType(name string, at yamlnode.Cursor) *field {
	props, ok := openapi.BuiltinType(name)
	if !ok {
		p.errorf(at, "Kubernetes has no type %s", name).
			Suggest(cmp.Or(suggest.DidYouMean(nearestBuiltinType(name)), "write it as in core/v1.EnvVar"))
		return &field{}
	}
	p.count(countFields(&props), at)
	return &field{at: at, keywords: props}
}

func countFields(props *openapi.Props) (count int) {
	for _, property := range props.Properties {
		count += 1 + countFields(&property)
	}
	if props.Items != nil {
		count += countFields(props.Items.Schema)
	}
	if props.AdditionalProperties != nil {
		count += countFields(props.AdditionalProperties.Schema)
	}
	return count
}

// typeHint suggests what an unknown type was meant to be.
func typeHint(name string) string {
	plain := slices.Sorted(maps.Keys(plainTypes()))
	if near := cmp.Or(typeSynonyms[name], suggest.Nearest(name, plain), nearestBuiltinType(name)); near != "" {
		return suggest.DidYouMean(near)
	}
	return "the types are " + strings.Join(plain, ", ") + ", []TYPE, map[string]TYPE, and such as core/v1.EnvVar"
}

// nearestBuiltinType returns the built-in type that a name stands for, if its package is wrong or missing or if it is
// misspelt. Of several, it prefers one in core/v1, and then one in another v1.
func nearestBuiltinType(name string) string {
	all := openapi.BuiltinTypes()
	suffix := "." + name[strings.LastIndexByte(name, '.')+1:]
	for _, version := range []string{"core/v1", "/v1"} {
		if i := slices.IndexFunc(all, func(other string) bool { return strings.HasSuffix(other, version+suffix) }); i >= 0 {
			return all[i]
		}
	}
	return suggest.Nearest(name, all)
}
