package define

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// These keys of a map of fields say something about the map itself. The name of a field never begins with $.
const (
	typeKey        = "$type"
	includeKey     = "$include"
	validationsKey = "$validations"
)

// maxFields limits the fields of spec or status once sets and built-in types are expanded. A PodSpec has about 1,200.
const maxFields = 10_000

var fieldName = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)

// FieldSets finds a library's set of fields by a name such as workload.common. It returns the set, and the FieldSets
// for the names inside it. If there is no such set, it records an error at the cursor and returns nil.
type FieldSets func(name string, at yamlnode.Cursor) (*yamlnode.Node, FieldSets)

// CheckFields records the errors of a library's set of fields. Its defaults and CEL rules are checked where a rule
// uses it, because they may depend on the fields that the rule adds.
func CheckFields(v *validate.Validator, set *yamlnode.Node, sets FieldSets) {
	p := newFieldParser(v, sets)
	p.open = []*yamlnode.Node{set}
	p.topLevel(set)
}

// specFields returns the schema of spec, and whether an object must have a spec.
func specFields(v *validate.Validator, n *yamlnode.Node, sets FieldSets) (schema map[string]any, required bool) {
	p := newFieldParser(v, sets)
	spec := p.topLevel(n)
	// Neither required fields, CEL rules nor defaults apply to an object that has no spec at all.
	required = len(spec.validations) > 0
	for _, property := range spec.properties {
		required = required || property.required
	}
	if !required {
		spec.keywords.Default = toJSON(map[string]any{})
	}
	return p.checkedSchema(spec), required
}

// statusFields returns the schema of status, without its conditions.
func statusFields(v *validate.Validator, n *yamlnode.Node, sets FieldSets) map[string]any {
	p := newFieldParser(v, sets)
	status := p.topLevel(n)
	for _, name := range status.names() {
		switch property := status.properties[name]; {
		case name == "conditions":
			p.errorf(property.at, ownConditions).Suggest("remove this one")
		case property.required:
			p.errorf(property.markers["required"], "a field at the top of status cannot be required").
				Suggest("remove the marker: a pass that waits or fails may write only the conditions")
		}
	}
	return p.checkedSchema(status)
}

// fieldParser parses maps of fields. A copy of it is made for each set that is included.
type fieldParser struct {
	*validate.Validator
	*parseTotals
	sets FieldSets
	// open holds the sets that are being included, outermost first.
	open []*yamlnode.Node
}

// parseTotals is shared by the copies of a fieldParser.
type parseTotals struct {
	fieldCount int
	// failed is set at the first error, also if the validator drops it as a repetition.
	failed bool
}

func newFieldParser(v *validate.Validator, sets FieldSets) fieldParser {
	return fieldParser{Validator: v, parseTotals: &parseTotals{}, sets: sets}
}

// errorf records an error, and that the parse has failed.
func (p fieldParser) errorf(at yamlnode.Cursor, format string, args ...any) yamlnode.Reported {
	p.failed = true
	return p.Errorf(at, format, args...)
}

// count adds to the number of fields, and reports whether that is still within the limit.
func (p fieldParser) count(fields int, at yamlnode.Cursor) bool {
	within := p.fieldCount <= maxFields
	p.fieldCount += fields
	if within && p.fieldCount > maxFields {
		p.errorf(at, "there may be at most %d fields, with those of sets and built-in types", maxFields)
	}
	return p.fieldCount <= maxFields
}

// topLevel parses fields, statusFields or a set, which are always plain objects.
func (p fieldParser) topLevel(n *yamlnode.Node) *field {
	if n.Has(typeKey) {
		p.errorf(n.KeyAt(typeKey), "%s belongs under a field, not at the top", typeKey)
	}
	return p.object(n)
}

// object parses the fields and the CEL rules of a map, with those that it includes.
func (p fieldParser) object(n *yamlnode.Node) *field {
	f := &field{at: n.At, keywords: openapi.Props{Type: openapi.TypeObject}, properties: map[string]*field{}}
	for _, name := range n.Get(includeKey).List() {
		p.include(f, name, n)
	}
	for _, e := range n.Entries {
		at := e.Key.At
		switch name := e.Name(); {
		case name == typeKey, name == includeKey:
		case name == validationsKey:
			f.validations = append(f.validations, p.validations(e.Value)...)
		case strings.HasPrefix(name, "$"):
			keys := []string{typeKey, includeKey, validationsKey}
			p.errorf(at, "unknown key %q", name).Suggest(nearestOr(name, keys, "the keys with $ are "))
		case !fieldName.MatchString(name):
			p.errorf(at, "%q is not valid as the name of a field", name).
				Suggest("begin with a letter, and use only letters, digits and _ . / -")
		case p.count(1, at):
			f.properties[name] = p.field(e)
			f.properties[name].at = at
		}
	}
	return f
}

// include adds a set's fields and CEL rules to the object that the map own declares.
func (p fieldParser) include(into *field, name, own *yamlnode.Node) {
	if !p.CheckType(name, includeKey, []string{"string"}, false) {
		p.failed = true
		return
	}
	set := p.set(name.Raw, name.At)
	for _, property := range set.names() {
		if into.properties[property] != nil && !own.Has(property) {
			p.errorf(name.At, "%s has the field %s, which an earlier set has too", name.Raw, property).
				Suggest("declare it here, which overrides both")
		}
	}
	maps.Copy(into.properties, set.properties)
	into.validations = append(into.validations, set.validations...)
}

// set parses a library's set of fields.
func (p fieldParser) set(name string, at yamlnode.Cursor) *field {
	if p.sets == nil {
		p.errorf(at, "%s names a library's fields, and no library is used", name).
			Suggest("list the library under use")
		return &field{}
	}
	set, inner := p.sets(name, at)
	if slices.Contains(p.open, set) {
		p.errorf(at, "%s contains itself", name)
	} else if set != nil && p.count(1, at) {
		p.sets, p.open = inner, append(slices.Clip(p.open), set)
		return p.topLevel(set.UsedAt(at))
	}
	p.failed = true
	return &field{}
}

// field parses one entry of a map of fields.
func (p fieldParser) field(e yamlnode.Entry) *field {
	switch n := e.Value; {
	case n.Broken:
		p.failed = true
	case n.JSONType() == "string":
		return p.declaration(n, nil)
	case n.JSONType() == "array":
		p.errorf(n.At, "the type of %s cannot be a YAML list", e.Name()).
			Suggest(`write it in quotes, as in "[]string", or as $type: "[]object" beside the fields of an item`)
	case len(n.Entries) == 0:
		p.errorf(e.Key.At, "%s needs a type", e.Name()).
			Suggest("write one such as string, or object for any map, or fields below it")
	case !n.Has(typeKey):
		return p.object(n)
	case p.CheckType(n.Get(typeKey), typeKey, []string{"string"}, false):
		return p.typedMap(n)
	default:
		p.failed = true
	}
	return &field{}
}

// typedMap parses a map that has $type. Its fields are those of the object in that type. Its CEL rules apply to that
// object, or to the whole value if it has no fields.
func (p fieldParser) typedMap(n *yamlnode.Node) *field {
	object := p.object(n)
	if len(object.properties) > 0 {
		return p.declaration(n.Get(typeKey), object)
	}
	f := p.declaration(n.Get(typeKey), nil)
	f.validations = append(f.validations, object.validations...)
	return f
}

// validations parses $validations.
func (p fieldParser) validations(n *yamlnode.Node) (rules []celRule) {
	for _, item := range n.List() {
		spec := validate.Decode[validationSpec](p.Validator, item, "an item of "+validationsKey)
		if spec == nil || spec.Rule == nil {
			continue
		}
		rule := apiextensionsv1.ValidationRule{
			Rule:              spec.Rule.Raw,
			Message:           strings.Join(strings.Fields(spec.Message.Str()), " "),
			MessageExpression: spec.MessageExpression.Str(),
			FieldPath:         spec.FieldPath.Str(),
		}
		if spec.OptionalOldSelf.IsTrue() {
			rule.OptionalOldSelf = new(true)
		}
		rules = append(rules, celRule{ValidationRule: rule, at: spec.Rule.At})
	}
	return rules
}

// nearestOr suggests the candidate that a misspelt name is closest to, or lists them all after an introduction.
func nearestOr(name string, candidates []string, introduction string) string {
	return cmp.Or(suggest.Hint(name, candidates), introduction+validate.Enumerate(candidates, "and"))
}
