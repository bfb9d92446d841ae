package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Field is one difference. Before is nil for a field that is added, and After for one that is removed.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
}

// diff lists how two states of an object differ, without the engine's own records. before is nil for a new one.
func diff(before, after map[string]any, parent *object.Object, m mask) []Field {
	var d differ
	was, is := visible(before, parent), visible(after, parent)
	d.maps("metadata", was["metadata"].(map[string]any), is["metadata"].(map[string]any), m.key("metadata"))
	delete(was, "metadata")
	delete(is, "metadata")
	d.maps("", was, is, m)
	return d
}

// visible gives an object without its identity, its marks and its reference to the parent.
func visible(value map[string]any, parent *object.Object) map[string]any {
	metadata := mergePatch(value["metadata"], map[string]any{"name": nil, "namespace": nil})
	for _, section := range [...]string{"labels", "annotations"} {
		entries := mergePatch(metadata[section], nil)
		maps.DeleteFunc(entries, func(key string, _ any) bool { return object.Hidden(key) })
		if metadata[section] = entries; len(entries) == 0 {
			delete(metadata, section)
		}
	}
	owners, _ := metadata["ownerReferences"].([]any)
	metadata["ownerReferences"] = slices.DeleteFunc(slices.Clone(owners), func(owner any) bool { return parent != nil && object.TextAt(owner, "uid") == string(parent.UID) })
	for _, list := range [...]string{"ownerReferences", "finalizers"} {
		if items, _ := metadata[list].([]any); len(items) == 0 {
			delete(metadata, list)
		}
	}
	rest := mergePatch(value, map[string]any{"apiVersion": nil, "kind": nil})
	rest["metadata"] = metadata
	return rest
}

type differ []Field

func (d *differ) values(path string, before, after any, m mask) {
	if jsonvalue.Equal(before, after) {
		return
	}
	switch was := before.(type) {
	case map[string]any:
		if is, same := after.(map[string]any); same {
			d.maps(path, was, is, m)
			return
		}
	case []any:
		if is, same := after.([]any); same && d.lists(path, was, is, m.item()) {
			return
		}
	}
	*d = append(*d, Field{m.redact(path), m.hide(before), m.hide(after)})
}

func (d *differ) maps(path string, before, after map[string]any, m mask) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		step := fields.Path{m.redact(key)}.String()
		if path != "" && !strings.HasPrefix(step, "[") {
			step = "." + step
		}
		d.values(path+step, before[key], after[key], m.key(key))
	}
}

// lists compares items by name or type, or else by place. It reports false for lists that are best shown whole.
func (d *differ) lists(path string, before, after []any, m mask) bool {
	for _, key := range [...]string{"name", "type"} {
		was, wasKeyed := byKey(before, key)
		is, isKeyed := byKey(after, key)
		if !wasKeyed || !isKeyed || m.key(key).whole() || !slices.Equal(shared(before, is, key), shared(after, was, key)) {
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

// byKey indexes items by a field, and reports whether that tells them all apart.
func byKey(items []any, key string) (map[string]any, bool) {
	index := make(map[string]any, len(items))
	for _, item := range items {
		index[object.TextAt(item, key)] = item
	}
	return index, len(index) == len(items) && index[""] == nil && !slices.Contains(items, nil)
}

// shared lists, in order, the keys of the items that another list has too.
func shared(items []any, other map[string]any, key string) (names []string) {
	for _, item := range items {
		if name := object.TextAt(item, key); other[name] != nil {
			names = append(names, name)
		}
	}
	return names
}
