// Package validate checks the structure and the literal values of a rule document, and words the errors.
package validate

import (
	"cmp"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/yamlnode"
)

// Validator checks the values of one rule document, and collects the errors. It implements yamlnode.Checker.
type Validator struct {
	yamlnode.Report
	Format yamlnode.Format
}

// Decode decodes a map into a new struct, and returns nil for any other value. what names the map in errors.
func Decode[T any](v *Validator, n *yamlnode.Node, what string) *T {
	return yamlnode.Decode[T](v.Decoder(), n, what)
}

// Decoder returns a decoder that records its errors in the validator.
func (v *Validator) Decoder() yamlnode.Decoder { return yamlnode.Decoder{Format: v.Format, Checker: v} }

// CheckMap implements yamlnode.Checker.
func (v *Validator) CheckMap(e yamlnode.Entry, what string) bool {
	return v.CheckType(e.Value, what, []string{"object"}, false)
}

// MissingKeys implements yamlnode.Checker.
func (v *Validator) MissingKeys(e yamlnode.Entry, keys []string, what string) {
	v.Errorf(e.Value.At, "%s needs %s", what, Enumerate(keys, "and"))
}

// CheckField implements yamlnode.Checker.
func (v *Validator) CheckField(e yamlnode.Entry, f yamlnode.Field) bool {
	n := e.Value
	nullable := f.Types == nil && f.Blank
	if n.Value == nil && !n.Broken && !nullable {
		v.RefuseEmpty(e, f.Required, v.Format.RequiredIn(f)...)
		return false
	}
	return v.CheckType(n, f.Key, f.Types, f.Blank && f.Items == nil) && v.leafFits(n, f)
}

// CheckKeys reports the keys of a map that are not among the fields. It returns the field keys that they are probably
// misspellings of.
func (v *Validator) CheckKeys(n *yamlnode.Node, all []yamlnode.Field, what string) (meant []string) {
	keys := yamlnode.Keys(all)
	outdented := v.refuseOutdented(n, all)
	for _, e := range n.Entries {
		if slices.Contains(keys, e.Name()) || slices.Contains(outdented, e.Name()) {
			continue
		}
		err := v.Errorf(e.Key.At, "unknown key %q in %s", e.Name(), what)
		switch key := intendedKey(e.Name(), keys); {
		case key != "":
			meant = append(meant, key)
			err.Suggest(suggest.DidYouMean(key))
		default:
			err.Suggest("check its indentation; the keys here are " + Enumerate(keys, "and"))
		}
	}
	return meant
}

// refuseOutdented reports an empty key that should hold a map and is followed by unknown keys, which is the sign of
// missing indentation. It returns those unknown keys.
func (v *Validator) refuseOutdented(n *yamlnode.Node, all []yamlnode.Field) (outdented []string) {
	for _, f := range all {
		i := slices.IndexFunc(n.Entries, func(e yamlnode.Entry) bool { return e.Name() == f.Key })
		if i < 0 || n.Entries[i].Value.Value != nil || !slices.Contains(f.Types, "object") {
			continue
		}
		var unknown []string
		for _, e := range n.Entries[i+1:] {
			if yamlnode.HasField(all, e.Name()) {
				break
			}
			unknown = append(unknown, e.Name())
		}
		if unknown != nil {
			v.Errorf(n.KeyAt(f.Key), "%s is empty", f.Key).
				Suggest("indent " + Enumerate(unknown, "and") + " further than " + f.Key)
		}
		outdented = append(outdented, unknown...)
	}
	return outdented
}

// intendedKey returns the key that an unknown one is a misspelling or a synonym of, or "".
func intendedKey(unknown string, keys []string) string {
	if near := suggest.Nearest(unknown, keys); near != "" {
		return near
	}
	for _, key := range keys {
		if slices.Contains(synonyms[key], unknown) {
			return key
		}
	}
	return ""
}

// synonyms maps a key to the names that other tools use for it, so that an error can suggest the right one.
var synonyms = map[string][]string{
	"when":    {"if", "condition", "includeWhen"},
	"forEach": {"for", "loop", "range", "with_items"},
	"match": {
		"filter",
		"if",
		"when",
	},
	"where":    {"filter", "match"},
	"selector": {"labelSelector", "labels", "matchLabels"},
	"fields":   {"fieldSelector"},
	"vars":     {"variables"},
	"schedule": {"cron"},
	"every":    {"interval"},
	"generic":  {"schedule", "cron", "timer"},
	"added":    {"create", "created"},
	"modified": {"update", "updated"},
}

// RefuseEmpty reports a key that has no value. Treating it as absent would be dangerous: a truncated file could then
// match every object, or prune every child. needs lists the keys that belong under it.
func (v *Validator) RefuseEmpty(e yamlnode.Entry, required bool, needs ...string) {
	suggestion := "give it a value"
	if needs != nil {
		suggestion = "write " + Enumerate(needs, "and") + " below it, indented"
	} else if e.Value.IsComment() {
		suggestion += ", in quotes if that begins with #"
	}
	if !required {
		suggestion += ", or remove the key"
	}
	if e.Name() == "finalizer" {
		suggestion = "write finalizer: {} for one with no actions"
	}
	v.Errorf(e.Key.At, "%s is empty", e.Name()).Suggest(suggestion)
}

// leafFits checks a field's enum, or the types of its items.
func (v *Validator) leafFits(n *yamlnode.Node, f yamlnode.Field) bool {
	if f.Enum != nil {
		return v.OneOf(n, f.Key, f.Enum)
	}
	fits := true
	if f.Items != nil {
		for _, item := range n.Items {
			fits = v.CheckType(item, "an item of "+f.Key, f.Items, f.Blank) && fits
		}
		for _, e := range n.Entries {
			fits = v.CheckType(e.Value, f.Key+"."+e.Name(), f.Items, f.Blank) && fits
		}
	}
	return fits
}

// OneOf reports whether a string is one of the allowed values, and records an error if it is not.
func (v *Validator) OneOf(n *yamlnode.Node, what string, allowed []string) bool {
	if slices.Contains(allowed, n.Str()) {
		return true
	}
	v.Errorf(n.At, "%s must be %s, not %q", what, Enumerate(allowed, "or"), n.Raw).SuggestNearest(n.Raw, allowed)
	return false
}

// CheckType reports whether a value has one of the given JSON types, and records an error if it does not. Nil types
// allow any type. An empty string is an error unless blank is true.
func (v *Validator) CheckType(n *yamlnode.Node, what string, types []string, blank bool) bool {
	is := n.JSONType()
	switch {
	case n.Broken:
	case is == "null" && types != nil, is == "string" && !blank && strings.TrimSpace(n.Str()) == "":
		v.Errorf(n.At, "%s is empty", what).Suggest("give it a value, or remove it")
	case types == nil, slices.Contains(types, is), is == "integer" && slices.Contains(types, "number"):
		return true
	default:
		words := make([]string, len(types))
		for i, t := range types {
			words[i] = typeInWords(t)
		}
		v.Errorf(n.At, "%s must be %s, not %s", what, Enumerate(words, "or"), typeInWords(is)).
			Suggest(typeHint(n, what, types))
	}
	return false
}

func typeInWords(jsonType string) string {
	special := map[string]string{"object": "a map", "array": "a list", "integer": "a whole number"}
	return cmp.Or(special[jsonType], "a "+jsonType)
}

// Enumerate joins words as in "a, b and c".
func Enumerate(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// RefuseBoth records an error if a map has both of two mutually exclusive keys.
func (v *Validator) RefuseBoth(n *yamlnode.Node, first, second string) {
	if n.Has(first) && n.Has(second) {
		v.Errorf(n.KeyAt(second), "%s and %s exclude each other", first, second).Suggest("remove one")
	}
}

// typeHint suggests a fix for a value of the wrong type, or returns "".
func typeHint(n *yamlnode.Node, what string, types []string) string {
	is := n.JSONType()
	switch {
	case what == "match" && is == "object":
		return "match is an expression; labels go under watch.selector"
	case (what == "match" || what == "when" || what == "where") && is == "array":
		return "it is one expression: join conditions with &&"
	case what == "body" && is == "object":
		return "to send it as JSON, write json in place of body"
	case slices.Contains(types, "string") && (n.IsPlainScalar() || n.At.Char() == '[' || n.At.Char() == '{'):
		return "put it in quotes"
	case is == "object" && slices.Contains(types, "array"):
		return `begin each item with "- "`
	}
	return ""
}
