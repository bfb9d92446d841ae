package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Field is one changed field of a diff. Before is nil if the field is added, and After is nil if it is removed.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
}

// diff lists the fields in which two states of an object differ, metadata first. before is nil for a new object.
func diff(before, after map[string]any, parent *object.Object, m redact.Mask) []Field {
	var d differ
	d.maps("metadata", visibleMetadata(before, parent), visibleMetadata(after, parent), m.Key("metadata"))
	strip := map[string]any{"apiVersion": nil, "kind": nil, "metadata": nil}
	d.maps("", merge.Patch(before, strip), merge.Patch(after, strip), m)
	// The time at which a condition flips is only the time of the plan. Its old value would set equal diffs apart.
	return slices.DeleteFunc(d, func(field Field) bool {
		return strings.HasPrefix(field.Path, "status.conditions[") && strings.HasSuffix(field.Path, "].lastTransitionTime")
	})
}

// visibleMetadata returns an object's metadata without what every child has: its name and namespace, the engine's
// marks, and the owner reference to the parent.
func visibleMetadata(value map[string]any, parent *object.Object) map[string]any {
	metadata := merge.Patch(value["metadata"], map[string]any{"name": nil, "namespace": nil})
	for _, section := range [...]string{"labels", "annotations"} {
		entries := merge.CopyMap(metadata[section])
		maps.DeleteFunc(entries, func(key string, _ any) bool { return object.Hidden(key) })
		metadata[section] = entries
		if len(entries) == 0 {
			delete(metadata, section)
		}
	}
	metadata["ownerReferences"] = slices.DeleteFunc(merge.AsList(metadata["ownerReferences"]), func(owner any) bool {
		return parent != nil && object.TextAt(owner, "uid") == string(parent.UID)
	})
	for _, list := range [...]string{"ownerReferences", "finalizers"} {
		if items, _ := metadata[list].([]any); len(items) == 0 {
			delete(metadata, list)
		}
	}
	return metadata
}

// differ collects the fields of a diff. Each of its methods compares two values at a path, under that path's mask.
type differ []Field

func (d *differ) values(path string, before, after any, m redact.Mask) {
	if jsonvalue.Equal(before, after) {
		return
	}
	switch was := before.(type) {
	case map[string]any:
		if is, isMap := after.(map[string]any); isMap {
			d.maps(path, was, is, m)
			return
		}
	case []any:
		if is, isList := after.([]any); isList && d.lists(path, was, is, m.Item()) {
			return
		}
	}
	*d = append(*d, Field{Path: m.Text(path), Before: m.Hide(before), After: m.Hide(after)})
}

func (d *differ) maps(path string, before, after map[string]any, m redact.Mask) {
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		step := fields.Path{m.Text(key)}.String()
		if path != "" && !strings.HasPrefix(step, "[") {
			step = "." + step
		}
		d.values(path+step, before[key], after[key], m.Key(key))
	}
}

// lists pairs the items of two lists by name or type, or else by index. If neither works, it adds nothing and returns
// false, and the caller shows both lists whole.
func (d *differ) lists(path string, before, after []any, m redact.Mask) bool {
	for _, key := range [...]string{"name", "type"} {
		was, wasKeyed := indexBy(before, key)
		is, isKeyed := indexBy(after, key)
		// Pairing by key would hide a change of order, and would put a secret key in the path.
		sameOrder := slices.Equal(commonKeys(before, is, key), commonKeys(after, was, key))
		if !wasKeyed || !isKeyed || !sameOrder || m.Key(key).HidesAll() {
			continue
		}
		for _, item := range before {
			if name := object.TextAt(item, key); is[name] == nil {
				d.values(path+"["+key+"="+name+"]", item, nil, m)
			}
		}
		for _, item := range after {
			name := object.TextAt(item, key)
			d.values(path+"["+key+"="+name+"]", was[name], item, m)
		}
		return true
	}
	if len(before) != len(after) {
		return false
	}
	for i := range after {
		d.values(path+"["+strconv.Itoa(i)+"]", before[i], after[i], m)
	}
	return true
}

// indexBy indexes items by a field, and reports whether every item has a different value in it.
func indexBy(items []any, key string) (map[string]any, bool) {
	index := make(map[string]any, len(items))
	for _, item := range items {
		index[object.TextAt(item, key)] = item
	}
	return index, len(index) == len(items) && index[""] == nil && !slices.Contains(items, nil)
}

// commonKeys lists, in order, the keys of the items that are also in the index of another list.
func commonKeys(items []any, other map[string]any, key string) (names []string) {
	for _, item := range items {
		if name := object.TextAt(item, key); other[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

// hideBefore masks all the old values of a diff.
func hideBefore(diff []Field) {
	for i := range diff {
		if diff[i].Before != nil {
			diff[i].Before = redact.Placeholder
		}
	}
}

// unredacted takes the place of a function that redacts, for text that can hold no Secret value.
func unredacted(text string) string { return text }
