package pass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// A route leads to a part of a value. Each step is a field's name, the keys of
// a list item as a map, or a member of a set in a list of one.
type route []any

func (r route) then(step any) route { return append(slices.Clip(r), step) }

func (r route) String() string {
	var parts []string
	for _, step := range r {
		if name, ok := step.(string); ok {
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, ".")
}

// setting is one part that a patch states. was is nil if the part is absent; existed then counts the steps that are there.
type setting struct {
	route     route
	was, set  any
	existed   int
	schema    *openapi.Schema
	unchanged bool
}

// merger lays a partial object over a whole one. It only sets.
type merger struct {
	// settings lists what the partial object states, outer parts first.
	settings []setting
	// original, if set, gives what an atomic list held before the rule itself changed it.
	original func(route, any) any
}

func (m *merger) merge(at route, existed int, current, partial any, schema *openapi.Schema) (any, error) {
	if current != nil {
		existed = len(at)
	}
	merged := partial
	switch partial := partial.(type) {
	case nil:
		return current, nil
	case map[string]any:
		if len(partial) > 0 {
			return m.mergeMap(at, existed, current, partial, schema)
		}
		if current != nil {
			merged = current
		}
	case []any:
		items, _ := current.([]any)
		if listType := schema.ListType(); listType == openapi.ListMap || listType == openapi.ListSet {
			return m.mergeList(at, existed, current, partial, schema)
		}
		if len(items) == len(partial) && holdsAll(current, partial, schema) {
			merged = current
		} else if err := m.checkKeepsItems(at, current, partial, schema); err != nil {
			return nil, err
		}
	default:
		if sameScalar(current, partial, schema) {
			merged = current
		}
	}
	m.settings = append(m.settings, setting{at, current, partial, existed, schema, current != nil && jsonvalue.Equal(merged, current)})
	return merged, nil
}

func (m *merger) mergeMap(at route, existed int, current any, partial map[string]any, schema *openapi.Schema) (any, error) {
	merged := copyOf(current)
	for _, key := range slices.Sorted(maps.Keys(partial)) {
		field, _ := schema.Field(key)
		value, err := m.merge(at.then(key), existed, merged[key], partial[key], field)
		if err != nil {
			return nil, err
		}
		// A map of nothing but nils sets nothing.
		if entries, isMap := value.(map[string]any); value != nil && (!isMap || len(entries) > 0 || schema == nil || len(field.Names()) > 0 && len(copyOf(partial[key])) == 0) {
			merged[key] = value
		}
	}
	return merged, nil
}

func (m *merger) mergeList(at route, existed int, current any, partial []any, schema *openapi.Schema) (any, error) {
	merged := asList(current)
	for _, item := range partial {
		step, err := itemStep(item, schema)
		if err != nil {
			return nil, prefix(at.String(), err)
		}
		i := findItem(merged, step, schema)
		if i < 0 {
			m.settings = append(m.settings, setting{route: at.then(step), set: item, existed: existed, schema: schema.Items()})
			merged = append(merged, item)
			continue
		}
		m.settings = append(m.settings, setting{route: at.then(step), was: merged[i], set: item, schema: schema.Items(), unchanged: true})
		if schema.ListType() == openapi.ListMap {
			if merged[i], err = m.merge(at.then(step), existed, merged[i], item, schema.Items()); err != nil {
				return nil, err
			}
		}
	}
	if len(merged) == 0 {
		return current, nil
	}
	return merged, nil
}

func itemStep(item any, list *openapi.Schema) (any, error) {
	if list.ListType() == openapi.ListSet {
		return []any{item}, nil
	}
	stated, keys := copyOf(item), map[string]any{}
	for _, key := range list.ListKeys() {
		if keys[key] = stated[key]; keys[key] == nil {
			keys[key] = list.KeyDefault(key)
		}
		// The empty default is that of a field which is required.
		if stated[key] == nil && (keys[key] == nil || keys[key] == "" || keys[key] == int64(0)) {
			return nil, fmt.Errorf("an item lacks %s, by which this list merges", key)
		}
	}
	return keys, nil
}

func findItem(items []any, step any, list *openapi.Schema) int {
	return slices.IndexFunc(items, func(item any) bool {
		keys, keyed := step.(map[string]any)
		if !keyed {
			return jsonvalue.Equal([]any{item}, step)
		}
		entries, _ := item.(map[string]any)
		for key, want := range keys {
			if !jsonvalue.Equal(entries[key], want) && (entries[key] != nil || !jsonvalue.Equal(list.KeyDefault(key), want)) {
				return false
			}
		}
		return true
	})
}

func (m *merger) checkKeepsItems(at route, current any, partial []any, schema *openapi.Schema) error {
	if m.original != nil {
		current = m.original(at, current)
	}
	for _, item := range asList(current) {
		if !slices.ContainsFunc(partial, func(stated any) bool { return holdsAll(stated, item, schema.Items()) }) {
			return fmt.Errorf("%s is an atomic list, and the patch would drop items from it; use jsonPatch to change single items", at)
		}
	}
	return nil
}

// holdsAll reports whether a value is what was stated, but for what the server adds, respells or leaves out.
func holdsAll(value, stated any, schema *openapi.Schema) bool {
	switch stated := stated.(type) {
	case map[string]any:
		entries, _ := value.(map[string]any)
		for key, entry := range stated {
			if field, _ := schema.Field(key); !holdsAll(entries[key], entry, field) {
				return false
			}
		}
		return entries != nil || value == nil
	case []any:
		items, _ := value.([]any)
		return slices.EqualFunc(items, stated, func(item, want any) bool { return holdsAll(item, want, schema.Items()) })
	}
	return stated == nil || sameScalar(value, stated, schema) || value == nil && (stated == false || stated == "" || stated == int64(0))
}

func sameScalar(a, b any, schema *openapi.Schema) bool {
	if equal := jsonvalue.Equal(a, b); equal || !schema.IsQuantity() {
		return equal
	}
	first, firstErr := resource.ParseQuantity(scalarAt(a))
	second, secondErr := resource.ParseQuantity(scalarAt(b))
	return firstErr == nil && secondErr == nil && first.Cmp(second) == 0
}

// difference gives the JSON merge patch from one map to another, which is empty if they are equal.
func difference(before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for key, was := range before {
		if after[key] == nil && was != nil {
			patch[key] = nil
		}
	}
	for key, value := range after {
		was, wasMap := before[key].(map[string]any)
		if entries, isMap := value.(map[string]any); isMap && wasMap {
			if below := difference(was, entries); len(below) > 0 {
				patch[key] = below
			}
		} else if value != nil && !jsonvalue.Equal(before[key], value) {
			patch[key] = value
		}
	}
	return patch
}

// changeOf is difference for an object. For a built-in kind it is also empty
// if the server would store both alike, as it does a false and a missing field.
func changeOf(kind schema.GroupVersionKind, before, after map[string]any) map[string]any {
	patch := difference(before, after)
	if len(patch) == 0 || !scheme.Scheme.Recognizes(kind) {
		return patch
	}
	if was, is := asStored(kind, before), asStored(kind, after); was != nil && is != nil && len(difference(was, is)) == 0 {
		return map[string]any{}
	}
	return patch
}

// asStored takes a value through its Go type. It gives nil if that type does not know all of it.
func asStored(kind schema.GroupVersionKind, value map[string]any) map[string]any {
	typed, err := scheme.Scheme.New(kind)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(value, typed, true) != nil {
		return nil
	}
	stored, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return stored
}
