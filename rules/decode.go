package rules

import (
	"reflect"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
)

// decoder fills the structs of the rule format, and reports what does not fit them.
type decoder struct {
	*report
	format
}

// decodeAs decodes a map. It gives nil for any other value. What names the map in errors.
func decodeAs[T any](d *decoder, n *node, what string) *T {
	spec, _ := d.object(n, reflect.TypeFor[*T](), what).Interface().(*T)
	return spec
}

// object gives a pointer to a struct, which is nil unless the node is a map.
func (d *decoder) object(n *node, pointer reflect.Type, what string) reflect.Value {
	if !d.fits(n, what, []string{"object"}, false) {
		return reflect.Zero(pointer)
	}
	all, spec := d.fieldsOf(pointer.Elem()), reflect.New(pointer.Elem())
	strays := slices.ContainsFunc(n.entries, func(e entry) bool { return !hasField(all, e.name()) })
	spec.Interface().(interface{ setOrigin(origin) }).setOrigin(origin{n, strays})
	d.fill(spec.Elem(), n, what, d.unknownKeys(n, all, what))
	return spec
}

// fill sets the fields of a struct from a map. A key that a misspelt one was meant for does not count as missing.
func (d *decoder) fill(spec reflect.Value, n *node, what string, meant []string) {
	var missing []string
	for _, f := range d.fieldsOf(spec.Type()) {
		switch {
		case f.index == nil:
		case n.has(f.key):
			d.field(n.entry(f.key), f, spec.FieldByIndex(f.index))
		case f.required && !slices.Contains(meant, f.key):
			missing = append(missing, f.key)
		}
	}
	if missing != nil {
		d.errorf(n.at, "%s needs %s", what, enumerate(missing, "and"))
	}
}

// unknownKeys reports the keys that a struct lacks, and gives those that they seem to stand for.
func (d *decoder) unknownKeys(n *node, all []specField, what string) (meant []string) {
	keys := make([]string, len(all))
	for i, f := range all {
		keys[i] = f.key
	}
	outdented := d.refuseOutdented(n, all)
	for _, e := range n.entries {
		if slices.Contains(keys, e.name()) || slices.Contains(outdented, e.name()) {
			continue
		}
		err := d.errorf(e.key.at, "unknown key %q in %s", e.name(), what)
		if near := expression.Nearest(e.name(), keys); near != "" {
			meant = append(meant, near)
			err.nearest(e.name(), keys)
		} else if i := slices.IndexFunc(keys, func(key string) bool { return slices.Contains(synonyms[key], e.name()) }); i >= 0 {
			meant = append(meant, keys[i])
			err.nearest(keys[i], keys[i:i+1])
		} else if e.name() == "namespace" && what == "metadata" {
			err.suggest("a rule has no namespace: to watch only one, use watch.namespace")
		} else {
			err.suggest("check its indentation; the keys here are " + enumerate(keys, "and"))
		}
	}
	return meant
}

// refuseOutdented reports each empty map that unknown keys follow, and gives those keys, which belong in it.
func (d *decoder) refuseOutdented(n *node, all []specField) (outdented []string) {
	for _, f := range all {
		i, stated := n.byKey[f.key]
		if !stated || n.entries[i].value.value != nil || !slices.Contains(f.types, "object") {
			continue
		}
		var strays []string
		for _, e := range n.entries[i+1:] {
			if hasField(all, e.name()) {
				break
			}
			strays = append(strays, e.name())
		}
		if strays != nil {
			d.errorf(n.keyAt(f.key), "%s is empty", f.key).suggest("indent " + enumerate(strays, "and") + " further than " + f.key)
		}
		outdented = append(outdented, strays...)
	}
	return outdented
}

// synonyms lists what other tools call some keys.
var synonyms = map[string][]string{
	"when": {"if", "condition", "includeWhen"}, "forEach": {"for", "loop", "range", "with_items"},
	"match": {"filter", "if", "when"}, "where": {"filter", "match"}, "selector": {"labelSelector", "labels", "matchLabels"},
	"fields": {"fieldSelector"}, "vars": {"variables"}, "schedule": {"cron"}, "every": {"interval"},
	"generic": {"schedule", "cron", "timer"}, "added": {"create", "created"}, "modified": {"update", "updated"},
}

func (d *decoder) field(e entry, f specField, into reflect.Value) {
	n := e.value
	if n.value == nil && !n.broken && (f.types != nil || !f.blank) {
		d.refuseEmpty(e, f.required, d.requiredIn(f)...)
		return
	}
	if !d.fits(n, f.key, f.types, f.blank && f.items == nil) {
		return
	}
	switch {
	case f.isLeaf():
		if d.leafFits(n, f) {
			into.Set(reflect.ValueOf(n))
		}
	case f.goType.Kind() == reflect.Slice:
		for _, item := range n.list() {
			what := f.key
			if item != n {
				what = "an item of " + f.key
			}
			if spec := d.object(item, f.goType.Elem(), what); !spec.IsNil() {
				into.Set(reflect.Append(into, spec))
			}
		}
	case f.goType.Kind() == reflect.Map:
		into.Set(reflect.MakeMap(f.goType))
		for _, e := range n.entries {
			into.SetMapIndex(reflect.ValueOf(e.name()), d.object(e.value, f.goType.Elem(), f.key+"."+e.name()))
		}
	default:
		into.Set(d.object(n, f.goType, f.key))
	}
}

// refuseEmpty reports a key with no value. It is never read as a missing key:
// a file that was cut short would match all, or prune all.
func (d *decoder) refuseEmpty(e entry, required bool, needs ...string) {
	suggestion := "give it a value"
	if needs != nil {
		suggestion = "write " + enumerate(needs, "and") + " below it, indented"
	} else if e.value.at.skip(func(char rune) bool { return char == ' ' }).char() == '#' {
		suggestion += ", in quotes if that begins with #"
	}
	if !required {
		suggestion += ", or remove the key"
	}
	if e.name() == "finalizer" {
		suggestion = "write finalizer: {} for one with no actions"
	}
	d.errorf(e.key.at, "%s is empty", e.name()).suggest(suggestion)
}

func (d *decoder) leafFits(n *node, f specField) bool {
	if f.enum != nil {
		return d.oneOf(n, f.key, f.enum)
	}
	fits := true
	if f.items != nil {
		for _, item := range n.items {
			fits = d.fits(item, "an item of "+f.key, f.items, f.blank) && fits
		}
		for _, e := range n.entries {
			fits = d.fits(e.value, f.key+"."+e.name(), f.items, f.blank) && fits
		}
	}
	return fits
}

// oneOf demands that a string is one of a few.
func (d *decoder) oneOf(n *node, what string, allowed []string) bool {
	if slices.Contains(allowed, n.str()) {
		return true
	}
	d.errorf(n.at, "%s must be %s, not %q", what, enumerate(allowed, "or"), n.raw).nearest(n.raw, allowed)
	return false
}

// fits checks a value's type.
func (d *decoder) fits(n *node, what string, types []string, blank bool) bool {
	is := n.jsonType()
	switch {
	case n.broken:
	case is == "null" && types != nil, is == "string" && !blank && strings.TrimSpace(n.str()) == "":
		d.errorf(n.at, "%s is empty", what).suggest("give it a value, or remove it")
	case types == nil, slices.Contains(types, is), is == "integer" && slices.Contains(types, "number"):
		return true
	default:
		words := make([]string, len(types))
		for i, t := range types {
			words[i] = typeInWords(t)
		}
		err := d.errorf(n.at, "%s must be %s, not %s", what, enumerate(words, "or"), typeInWords(is))
		switch {
		case what == "match" && is == "object":
			err.suggest("match is an expression; labels go under watch.selector")
		case (what == "match" || what == "when" || what == "where") && is == "array":
			err.suggest("it is one expression: join conditions with &&")
		case what == "body" && is == "object":
			err.suggest("to send it as JSON, write json in place of body")
		case slices.Contains(types, "string") && (n.isPlainScalar() || n.at.char() == '[' || n.at.char() == '{'):
			err.suggest("put it in quotes")
		case is == "object" && slices.Contains(types, "array"):
			err.suggest(`begin each item with "- "`)
		}
	}
	return false
}

func typeInWords(jsonType string) string {
	switch jsonType {
	case "object":
		return "a map"
	case "array":
		return "a list"
	case "integer":
		return "a whole number"
	}
	return "a " + jsonType
}

// enumerate writes "a, b and c".
func enumerate(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// refuseBoth refuses two keys that exclude each other.
func (d *decoder) refuseBoth(n *node, first, second string) {
	if n.has(first) && n.has(second) {
		d.errorf(n.keyAt(second), "%s and %s exclude each other", first, second).suggest("remove one")
	}
}
