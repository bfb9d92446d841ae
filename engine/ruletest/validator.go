package ruletest

import (
	"cmp"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/yamlnode"
)

// validator collects the errors of one RuleTest, and implements yamlnode.Checker. Errors are reported at the key of
// the value in question.
type validator struct {
	errors []*yamlnode.Error
}

func (v *validator) errorf(at *yamlnode.Node, format string, args ...any) yamlnode.Reported {
	err := at.At.Errorf(format, args...)
	v.errors = append(v.errors, err)
	return yamlnode.Reported{Err: err}
}

// hasType reports whether a value has a JSON type. If not, it records that the value must be as described.
func (v *validator) hasType(e yamlnode.Entry, subject, jsonType, description string) bool {
	ok := e.Value.JSONType() == jsonType
	if !ok {
		v.errorf(e.Key, "%s must be %s", subject, description)
	}
	return ok
}

// isStringItem reports whether an item of the named list is a string, and records an error if it is not.
func (v *validator) isStringItem(item *yamlnode.Node, list string) bool {
	return v.hasType(yamlnode.Entry{Key: item, Value: item}, "an item of "+list, "string", "a string")
}

// CheckMap implements yamlnode.Checker.
func (v *validator) CheckMap(e yamlnode.Entry, what string) bool {
	if e.Key != e.Value {
		what = e.Name()
	}
	return v.hasType(e, what, "object", "a map")
}

// CheckKeys implements yamlnode.Checker.
func (v *validator) CheckKeys(n *yamlnode.Node, fields []yamlnode.Field, _ string) []string {
	keys := yamlnode.Keys(fields)
	for _, e := range n.Entries {
		if !slices.Contains(keys, e.Name()) {
			v.errorf(e.Key, "unknown key %q", e.Name()).
				Suggest(didYouMean(e.Name(), keys, "the keys here are "+strings.Join(keys, ", ")))
		}
	}
	return nil
}

var typeDescriptions = map[string]string{
	"string":  "a string",
	"array":   "a list",
	"object":  "a map",
	"boolean": "true or false",
}

// CheckField implements yamlnode.Checker. It leaves numbers, durations and the items of lists to the parser, which
// has more specific messages for them.
func (v *validator) CheckField(e yamlnode.Entry, f yamlnode.Field) bool {
	if f.Enum != nil && !slices.Contains(f.Enum, e.Value.Str()) {
		v.errorf(e.Key, "%s must be %s", f.Key, strings.Join(f.Enum, " or "))
		return false
	}
	description, checked := typeDescriptions[strings.Join(f.Types, ",")]
	return !checked || v.hasType(e, f.Key, f.Types[0], description)
}

// MissingKeys implements yamlnode.Checker.
func (v *validator) MissingKeys(e yamlnode.Entry, keys []string, what string) {
	for _, key := range keys {
		v.errorf(e.Key, "%s is missing", strings.TrimPrefix(what+"."+key, "."))
	}
}

// didYouMean suggests the candidate that a misspelt name is closest to, or returns the fallback.
func didYouMean(name string, among []string, fallback string) string {
	return cmp.Or(suggest.Hint(name, among), fallback)
}
