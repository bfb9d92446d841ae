package merge

import (
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// Extra is a field or a list item of an object that a manifest or a patch does not declare. Either another manager
// has set it, or the API server has as a default.
type Extra struct {
	path   fieldPath
	value  any
	schema *openapi.Schema
	// inCollection is true for a list item, and for a key of a map whose keys the schema does not name.
	inCollection bool
	// replacement is what takes the extra's place. It is nil for one that simply goes.
	replacement any
}

// String returns the extra's path, as in spec.ports[port=80,protocol=TCP].name.
func (e Extra) String() string {
	var text strings.Builder
	for _, step := range e.path {
		switch step := step.(type) {
		case string:
			text.WriteString("." + step)
		case map[string]any:
			text.WriteString("[" + describeKeys(step) + "]")
		default:
			fmt.Fprint(&text, step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func describeKeys(keys map[string]any) string {
	var pairs []string
	for _, name := range jsonvalue.SortedKeys(keys) {
		pairs = append(pairs, fmt.Sprintf("%s=%v", name, keys[name]))
	}
	return strings.Join(pairs, ",")
}

func (e Extra) same(other Extra) bool { return jsonvalue.Equal([]any(e.path), []any(other.path)) }

// Content returns an object without its identity, metadata and status, which no repair touches.
func Content(value map[string]any) map[string]any {
	content := CopyMap(value)
	for _, key := range [...]string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, key)
	}
	return content
}

// Extras returns the largest parts of an object's Content that a manifest does not declare.
func Extras(value, manifest map[string]any, schema *openapi.Schema) []Extra {
	return extrasIn(nil, Content(value), manifest, schema)
}

func extrasIn(path fieldPath, value, declared any, schema *openapi.Schema) (extras []Extra) {
	for _, member := range membersOf(path, value, schema) {
		if declaredMember := memberAt(declared, member.path[len(path)], schema); declaredMember == nil {
			extras = append(extras, member)
		} else {
			extras = append(extras, extrasIn(member.path, member.value, declaredMember, member.schema)...)
		}
	}
	return extras
}

// membersOf returns the fields of a map or the items of a list, if a manager can own them singly.
// The merge keys of a list item are no members, as they go only with the item.
func membersOf(path fieldPath, value any, schema *openapi.Schema) (members []Extra) {
	if entries, isMap := value.(map[string]any); isMap && !schema.AtomicMap() {
		var mergeKeys map[string]any
		if len(path) > 0 {
			mergeKeys, _ = path[len(path)-1].(map[string]any)
		}
		open := len(schema.Names()) == 0
		for _, key := range jsonvalue.SortedKeys(entries) {
			if mergeKeys[key] == nil && entries[key] != nil {
				members = append(members, Extra{
					path: path.child(key), value: entries[key], schema: fieldSchema(schema, key), inCollection: open,
				})
			}
		}
	}
	if items, isList := value.([]any); isList && mergesItems(schema) {
		for _, item := range items {
			if step, err := itemStep(item, schema); err == nil {
				members = append(members, Extra{path: path.child(step), value: item, schema: schema.Items(), inCollection: true})
			}
		}
	}
	return members
}

// memberAt returns what one step of a fieldPath leads to, or nil.
func memberAt(value, step any, schema *openapi.Schema) any {
	if key, isField := step.(string); isField {
		entries, _ := value.(map[string]any)
		return entries[key]
	}
	return itemAt(value, step, schema)
}

// parts returns the smaller extras that could go in place of this one. Of a list item those are only the items of its
// own lists: a container still makes sense without one of its mounts, but a port does not without its name.
func (e Extra) parts() []Extra {
	if e.replacement != nil {
		return nil
	}
	members := membersOf(e.path, e.value, e.schema)
	if _, isField := e.path[len(e.path)-1].(string); isField {
		return members
	}
	return slices.DeleteFunc(members, func(member Extra) bool { return !mergesItems(member.schema) })
}

// IsEntry reports whether an extra is an entry of a map or a list that holds any number of them, or a whole such map
// or list, outside any metadata. Unlike the fields of a struct, these are not defaults of the API server.
func (e Extra) IsEntry() bool {
	_, isMap := e.value.(map[string]any)
	isCollection := mergesItems(e.schema) || isMap && len(e.schema.Names()) == 0
	return (e.inCollection || isCollection) && !slices.Contains(e.path.names(), "metadata")
}

// Overlaps reports whether an extra is at, inside or around a path, which passes through lists.
func (e Extra) Overlaps(path fields.Path) bool {
	return hasPrefix(e.path.names(), path) || hasPrefix(path, e.path.names())
}

// Outdated returns those of some extras that a new object would get with another value, which then replaces them.
func Outdated(extras []Extra, fresh map[string]any, schema *openapi.Schema) (outdated []Extra) {
	for _, extra := range extras {
		extra.replacement = valueAt(fresh, extra.path, schema)
		if extra.replacement != nil && !jsonvalue.Equal(extra.replacement, extra.value) {
			outdated = append(outdated, extra)
		}
	}
	return outdated
}

// HasReplacement reports whether an extra is replaced by another value, rather than removed.
func (e Extra) HasReplacement() bool { return e.replacement != nil }

// Preferring returns some extras, followed by those of others that are at none of their paths.
func Preferring(preferred, others []Extra) []Extra {
	return slices.Concat(preferred, slices.DeleteFunc(slices.Clone(others), func(other Extra) bool {
		return slices.ContainsFunc(preferred, other.same)
	}))
}

func valueAt(value any, path fieldPath, schema *openapi.Schema) any {
	for _, step := range path {
		value = memberAt(value, step, schema)
		if name, isField := step.(string); isField {
			schema = fieldSchema(schema, name)
		} else {
			schema = schema.Items()
		}
	}
	return value
}

// Without returns an object without some extras. It holds their replacements, where they have one.
func Without(value map[string]any, extras []Extra, schema *openapi.Schema) map[string]any {
	for _, extra := range extras {
		value = replaceAt(value, extra.path, extra.replacement, schema).(map[string]any)
	}
	return value
}

// replaceAt returns a value with a replacement at a path. A nil replacement removes what is there.
func replaceAt(value any, path fieldPath, replacement any, schema *openapi.Schema) any {
	if len(path) == 0 {
		return replacement
	}
	if value == nil {
		return nil
	}
	if key, isField := path[0].(string); isField {
		entries := CopyMap(value)
		if entries[key] = replaceAt(entries[key], path[1:], replacement, fieldSchema(schema, key)); entries[key] == nil {
			delete(entries, key)
		}
		return entries
	}
	items := AsList(value)
	if i := findItem(items, path[0], schema); i >= 0 {
		items[i] = replaceAt(items[i], path[1:], replacement, schema.Items())
	}
	if items = AsList(items); len(items) == 0 {
		return nil
	}
	return items
}
