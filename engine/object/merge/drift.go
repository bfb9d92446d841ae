package merge

import (
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// Covers reports whether the manager still owns every field of a manifest that it has applied, which means that the
// child has not drifted. Comparing values cannot tell, because the API server normalizes and defaults them.
// Ownership can: the server moves a field to whoever edits it.
func (o Ownership) Covers(manifest map[string]any, schema LazySchema) bool {
	declared := withoutIdentity(manifest)
	metadata := CopyMap(declared["metadata"])
	// Empty labels and annotations are not stored, so they have no owner. Nor has an empty map that was sent by POST.
	for _, section := range [...]string{"labels", "annotations"} {
		if entries, _ := metadata[section].(map[string]any); len(entries) == 0 {
			delete(metadata, section)
		}
	}
	if IsPostedKind(o.kind) {
		maps.DeleteFunc(declared, func(_ string, value any) bool { return isEmptyMap(value) })
	}
	declared["metadata"] = metadata
	if len(metadata) == 0 {
		delete(declared, "metadata")
	}
	return o.all.coversMap(declared, schema)
}

func (s FieldSet) coversMap(declared map[string]any, schema LazySchema) bool {
	for key, value := range declared {
		if !s.coversField(key, value, schema) {
			return false
		}
	}
	return true
}

func (s FieldSet) coversField(key string, declared any, parent LazySchema) bool {
	schema := func() *openapi.Schema { return fieldSchema(parent(), key) }
	node, owned := s["f:"+key]
	switch declared := declared.(type) {
	case nil:
		return true
	case map[string]any:
		if len(declared) == 0 {
			return owned
		}
		if owned && node.Empty() {
			// A leaf is either an atomic map or a map whose keys others have all taken over. The server keeps the
			// second kind of leaf only under a key that the schema does not name.
			return slices.Contains(parent().Names(), key) || schema().AtomicMap()
		}
		return node.coversMap(declared, schema)
	case []any:
		if len(declared) == 0 {
			// An empty list whose items merge has no owner.
			return owned || mergesItems(schema())
		}
		if !node.Empty() {
			return node.coversList(declared, func() *openapi.Schema { return schema().Items() })
		}
	}
	return owned
}

// coversList reports whether each declared item has an owned item of its own. It takes the merge keys from the set,
// so it needs no schema. An item may omit a merge key that has a default, such as the protocol of a port.
func (s FieldSet) coversList(items []any, itemSchema LazySchema) bool {
	index := s.indexItems(items)
	// An item that declares more merge keys chooses first, so that a vaguer one does not take its only match.
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b any) int { return index.countKeys(b) - index.countKeys(a) })
	for _, item := range items {
		if len(index.members) > 0 && index.members[jsonvalue.Hash(item)] {
			continue
		}
		declared, _ := item.(map[string]any)
		bucket := ScalarAt(declared, index.bucketKey)
		candidates := index.buckets[bucket]
		i := slices.IndexFunc(candidates, func(owned ownedItem) bool {
			return owned.matches(declared) && (owned.fields.Empty() || owned.fields.coversMap(declared, itemSchema))
		})
		if i < 0 {
			return false
		}
		index.buckets[bucket] = slices.Delete(candidates, i, i+1)
	}
	return true
}

// ownedItem is a "k:" node of a FieldSet, with its merge keys decoded.
type ownedItem struct {
	keys   map[string]any
	fields FieldSet
}

// matches reports whether the merge keys that an item declares are those of the owned item.
func (o ownedItem) matches(item map[string]any) bool {
	for key, value := range o.keys {
		if item[key] != nil && !jsonvalue.Equal(item[key], value) {
			return false
		}
	}
	return item != nil
}

// itemIndex holds the owned items of one list, so that a long list is not matched in quadratic time.
type itemIndex struct {
	// members holds the hashes of the owned members of a set.
	members map[string]bool
	// keyNames lists the merge keys. bucketKey is one that every declared item has, and buckets groups the owned
	// items by its value. If there is no such key, all items share the bucket "".
	keyNames  []string
	bucketKey string
	buckets   map[string][]ownedItem
}

func (s FieldSet) indexItems(declared []any) itemIndex {
	index := itemIndex{buckets: map[string][]ownedItem{}}
	for name, node := range s {
		var identity any
		if len(name) < 2 || kjson.Unmarshal([]byte(name[2:]), &identity) != nil {
			continue
		}
		keys, keyed := identity.(map[string]any)
		if !keyed || !strings.HasPrefix(name, "k:") {
			if index.members == nil {
				index.members = map[string]bool{}
			}
			index.members[jsonvalue.Hash(identity)] = true
			continue
		}
		if index.bucketKey == "" {
			index.keyNames = slices.Sorted(maps.Keys(keys))
			index.bucketKey = commonKey(index.keyNames, declared)
		}
		bucket := ScalarAt(keys, index.bucketKey)
		index.buckets[bucket] = append(index.buckets[bucket], ownedItem{keys: keys, fields: node})
	}
	return index
}

// countKeys counts the merge keys that an item declares.
func (x itemIndex) countKeys(item any) (count int) {
	for _, key := range x.keyNames {
		if ScalarAt(item, key) != "" {
			count++
		}
	}
	return count
}

// commonKey returns the first key that every item declares, or else a name that no item has.
func commonKey(keys []string, items []any) string {
	for _, key := range keys {
		if !slices.ContainsFunc(items, func(item any) bool { return ScalarAt(item, key) == "" }) {
			return key
		}
	}
	return "\x00"
}
