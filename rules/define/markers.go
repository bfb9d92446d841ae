package define

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// marker is what may follow the | of a field, such as required or minimum=0.
type marker struct {
	// types lists the OpenAPI types that the marker fits. Nil stands for all.
	types []string
	// ofElements is set if, on a list or a map, the marker describes the values at its bottom.
	ofElements bool
	// isFlag is set if the marker needs no value. It then takes true or false.
	isFlag bool
	apply  func(f *field, value string) error
}

// markers returns the markers by name.
func markers() map[string]marker {
	text, numeric := []string{openapi.TypeString}, []string{openapi.TypeInteger, openapi.TypeNumber}
	list, object := []string{openapi.TypeArray}, []string{openapi.TypeObject}
	return map[string]marker{
		"required":  flag(nil, func(f *field) { f.required = true }),
		"immutable": flag(nil, func(f *field) { f.immutable = true }),
		"default":   {apply: setDefault},
		"description": {apply: func(f *field, value string) error {
			f.keywords.Description = value
			return nil
		}},
		"validation": {apply: addValidation},
		"message":    {apply: setMessage},

		"enum":      {types: slices.Concat(text, numeric), ofElements: true, apply: setEnum},
		"pattern":   {types: text, ofElements: true, apply: setPattern},
		"format":    {types: slices.Concat(text, numeric), ofElements: true, apply: setFormat},
		"minimum":   {types: numeric, ofElements: true, apply: bound(func(p *openapi.Props) **float64 { return &p.Minimum })},
		"maximum":   {types: numeric, ofElements: true, apply: bound(func(p *openapi.Props) **float64 { return &p.Maximum })},
		"minLength": {types: text, ofElements: true, apply: size(func(p *openapi.Props) **int64 { return &p.MinLength })},
		"maxLength": {types: text, ofElements: true, apply: size(func(p *openapi.Props) **int64 { return &p.MaxLength })},

		"minItems":      {types: list, apply: size(func(p *openapi.Props) **int64 { return &p.MinItems })},
		"maxItems":      {types: list, apply: size(func(p *openapi.Props) **int64 { return &p.MaxItems })},
		"uniqueItems":   flag(list, func(f *field) { f.keywords.XListType = new(openapi.ListSet) }),
		"listMapKeys":   {types: list, apply: setListMapKeys},
		"minProperties": {types: object, apply: size(func(p *openapi.Props) **int64 { return &p.MinProperties })},
		"maxProperties": {types: object, apply: size(func(p *openapi.Props) **int64 { return &p.MaxProperties })},
	}
}

// markerSynonyms maps the names that other tools have for a marker to the one that is used here.
var markerSynonyms = map[string]string{
	"min": "minimum", "max": "maximum", "regex": "pattern", "desc": "description", "unique": "uniqueItems",
	"rule": "validation", "oneOf": "enum",
}

// applyMarkers applies the markers that begin at an offset in a scalar.
func (p fieldParser) applyMarkers(f *field, n *yamlnode.Node, offset int) {
	f.markers = map[string]yamlnode.Cursor{}
	all := markers()
	words, err := splitMarkers(n.Raw, offset)
	if err != nil {
		unclosed := words[len(words)-1]
		reported := p.errorf(n.Within(unclosed.offset), "%s: %v", unclosed.name, err)
		if n.IsPlainScalar() {
			reported.Suggest("if YAML cut it at # or a comma, put the type and its markers in single quotes")
		}
		return
	}
	for _, word := range words {
		at := n.Within(word.offset)
		m, known := all[word.name]
		if !known {
			hint := nearestOr(word.name, slices.Sorted(maps.Keys(all)), "put a value with spaces in quotes; the markers are ")
			if meant := markerSynonyms[word.name]; meant != "" {
				hint = suggest.DidYouMean(meant)
			}
			p.errorf(at, "unknown marker %q", word.name).Suggest(hint)
		} else if err := m.applyTo(f, word, at); err != nil {
			p.errorf(at, "%s: %v", word.name, err)
		}
	}
	p.checkMarkers(f)
}

func (m marker) applyTo(f *field, word markerWord, at yamlnode.Cursor) error {
	if _, repeated := f.markers[word.name]; repeated && word.name != "validation" && word.name != "message" {
		return errors.New("it is written twice")
	}
	f.markers[word.name] = at
	if m.ofElements {
		f = f.innermost()
	}
	switch {
	case m.types != nil && !slices.Contains(m.types, f.keywords.Type):
		return errors.New("it fits only a value of type " + validate.Enumerate(m.types, "or"))
	case !word.hasValue && m.isFlag:
		return m.apply(f, "true")
	case !word.hasValue:
		return fmt.Errorf("it needs a value, as in %s=VALUE, with no space around =", word.name)
	}
	return m.apply(f, word.value)
}

// checkMarkers reports markers that contradict each other or the type.
func (p fieldParser) checkMarkers(f *field) {
	values := f.innermost().keywords
	for maximum, isBelowMinimum := range map[string]bool{
		"maximum":       isBelow(values.Maximum, values.Minimum),
		"maxLength":     isBelow(values.MaxLength, values.MinLength),
		"maxItems":      isBelow(f.keywords.MaxItems, f.keywords.MinItems),
		"maxProperties": isBelow(f.keywords.MaxProperties, f.keywords.MinProperties),
	} {
		if isBelowMinimum {
			p.errorf(f.markers[maximum], "%s is below the minimum, so no value is valid", maximum)
		}
	}
	if at, ok := f.markers["uniqueItems"]; ok && f.keywords.XListType != nil && !isScalar(f.element.keywords) {
		p.errorf(at, "uniqueItems fits only a list of strings, numbers or booleans").
			Suggest("for objects, name the fields that identify one, as in listMapKeys=name")
	}
	if f.required && f.keywords.Default != nil {
		// A field with a default is never missing.
		f.required = false
	}
}

func isBelow[T int64 | float64](maximum, minimum *T) bool {
	return maximum != nil && minimum != nil && *maximum < *minimum
}

func isScalar(props openapi.Props) bool {
	return props.XIntOrString || props.Type != "" && props.Type != openapi.TypeObject && props.Type != openapi.TypeArray
}

func flag(types []string, set func(*field)) marker {
	return marker{types: types, isFlag: true, apply: func(f *field, value string) error {
		if value == "true" {
			set(f)
		} else if value != "false" {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		return nil
	}}
}

func bound(keyword func(*openapi.Props) **float64) func(*field, string) error {
	return func(f *field, value string) error {
		number, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("%q is not a number", value)
		}
		if f.keywords.Type == openapi.TypeInteger && number != math.Trunc(number) {
			return fmt.Errorf("%q is not a whole number", value)
		}
		*keyword(&f.keywords) = &number
		return nil
	}
}

func size(keyword func(*openapi.Props) **int64) func(*field, string) error {
	return func(f *field, value string) error {
		count, err := strconv.ParseInt(value, 10, 64)
		if err != nil || count < 0 {
			return fmt.Errorf("%q is not a whole number from 0", value)
		}
		*keyword(&f.keywords) = &count
		return nil
	}
}

// valueOf parses a value for a field. For a string it is the text itself, and for any other type YAML.
func valueOf(f *field, text string) (value any, err error) {
	if f.keywords.Type == openapi.TypeString {
		return text, nil
	}
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil || kjson.Unmarshal(data, &value) != nil || value == nil {
		return nil, fmt.Errorf("%q is not a value in YAML or JSON", text)
	}
	if _, isFraction := value.(float64); isFraction && f.keywords.XIntOrString {
		// The quantity 0.5 is valid only as a string.
		return text, nil
	}
	return value, nil
}

func setDefault(f *field, text string) error {
	value, err := valueOf(f, text)
	if err == nil {
		f.keywords.Default = toJSON(value)
	}
	return err
}

func setEnum(f *field, list string) error {
	if strings.HasPrefix(list, "[") || strings.HasSuffix(list, ",") {
		return errors.New("write the values with only commas between them, as in enum=small,large")
	}
	for text := range strings.SplitSeq(list, ",") {
		value, err := valueOf(f, strings.TrimSpace(text))
		actual := (&yamlnode.Node{Value: value}).JSONType()
		isWholeNumber := actual == openapi.TypeInteger && f.keywords.Type == openapi.TypeNumber
		if err != nil || actual != f.keywords.Type && !isWholeNumber {
			return fmt.Errorf("%q is not of type %s", text, f.keywords.Type)
		}
		f.keywords.Enum = append(f.keywords.Enum, *toJSON(value))
	}
	return nil
}

func setPattern(f *field, pattern string) error {
	_, err := regexp.Compile(pattern)
	f.keywords.Pattern = pattern
	return err
}

// setFormat refuses a format that is unknown, because the API server would ignore it in silence.
func setFormat(f *field, format string) error {
	known, examples := strfmt.Default.ContainsName(format), "date-time, duration, uri, email, hostname, ipv4 or cidr"
	switch f.keywords.Type {
	case openapi.TypeInteger:
		known, examples = format == "int32" || format == "int64", "int32 or int64"
	case openapi.TypeNumber:
		known, examples = format == "float" || format == "double", "float or double"
	}
	if !known {
		return fmt.Errorf("%q is not a format of the type %s, such as %s", format, f.keywords.Type, examples)
	}
	f.keywords.Format = format
	return nil
}

func setListMapKeys(f *field, list string) error {
	item := f.element.schema()
	for key := range strings.SplitSeq(list, ",") {
		property, exists := item.Properties[key]
		if !exists {
			return fmt.Errorf("an item has no field %q", key)
		}
		if !isScalar(property) || property.Default == nil && !slices.Contains(item.Required, key) {
			return fmt.Errorf("%s must be a string, number or boolean that is required or has a default", key)
		}
		if !slices.Contains(f.keywords.XListMapKeys, key) {
			f.keywords.XListMapKeys = append(f.keywords.XListMapKeys, key)
		}
	}
	f.keywords.XListType = new(openapi.ListMap)
	return nil
}

func addValidation(f *field, rule string) error {
	written := celRule{ValidationRule: apiextensionsv1.ValidationRule{Rule: rule}, at: f.markers["validation"]}
	f.validations = append(f.validations, written)
	return nil
}

func setMessage(f *field, message string) error {
	if _, ok := f.markers["validation"]; !ok || len(f.validations) == 0 {
		return errors.New("it must follow the validation that it is the message of")
	}
	f.validations[len(f.validations)-1].Message = strings.Join(strings.Fields(message), " ")
	return nil
}
