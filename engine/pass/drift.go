package pass

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// settled reports whether a child is still as it was applied. Values cannot tell
// that, because the server normalises them. Ownership can: an edit takes it away.
func (p *pass) settled(d *draft, c *child, ownership owned) (bool, error) {
	if h := p.memory.history; h != nil && h.futile[p.hash(d.ref, "")] == p.hashOwnership(d, c) {
		return true, nil
	}
	var failure error
	schema := sync.OnceValue(func() (schema *openapi.Schema) {
		schema, failure = p.world.Schema(p.ctx, d.ref.Cluster, d.ref.Kind)
		return schema
	})
	// Marks are compared by value, and nobody owns an object's identity.
	stated, metadata := maps.Clone(d.manifest), copyOf(d.manifest["metadata"])
	delete(stated, "apiVersion")
	delete(stated, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	for _, section := range [...]string{"labels", "annotations"} {
		if len(copyOf(metadata[section])) == 0 {
			delete(metadata, section)
		}
	}
	if isPlainKind(d.ref.Kind) {
		// A POST of an empty map stores none, so nobody owns it.
		maps.DeleteFunc(stated, func(_ string, value any) bool {
			entries, isMap := value.(map[string]any)
			return isMap && len(entries) == 0
		})
	}
	if stated["metadata"] = metadata; len(metadata) == 0 {
		delete(stated, "metadata")
	}
	return ownership.coversMap(stated, schema), failure
}

func (p *pass) hashOwnership(d *draft, c *child) uint64 {
	var ownership strings.Builder
	for _, entry := range c.Managed {
		if entry.Manager == p.childManager() {
			ownership.WriteString(entry.Fields)
		}
	}
	return maphash.Comparable(p.book.seed, [3]string{d.mark.Manifest, string(c.UID), ownership.String()})
}

// lazySchema gives a schema, which few manifests make it necessary to ask for.
type lazySchema = func() *openapi.Schema

func (o owned) coversMap(stated map[string]any, schema lazySchema) bool {
	for key, value := range stated {
		below := func() *openapi.Schema {
			field, _ := schema().Field(key)
			return field
		}
		node, isOwned := o["f:"+key]
		switch value := value.(type) {
		case nil:
			isOwned = true
		case map[string]any:
			if len(node) > 0 || !isOwned || len(value) == 0 {
				isOwned = node.coversMap(value, below) && (isOwned || len(value) > 0)
			} else {
				// A leaf is an atomic map, or one that has lost all its keys. Only a map under a free key can remain so.
				isOwned = slices.Contains(schema().Names(), key) || below().AtomicMap()
			}
		case []any:
			switch {
			case len(value) == 0:
				// Nobody owns an empty list whose items merge.
				isOwned = isOwned || below().ListType() == openapi.ListMap || below().ListType() == openapi.ListSet
			case len(node) > 0:
				isOwned = node.coversList(value, func() *openapi.Schema { return below().Items() })
			}
		}
		if !isOwned {
			return false
		}
	}
	return true
}

func (o owned) coversList(items []any, schema lazySchema) bool {
	type entry struct {
		keys map[string]any
		node owned
	}
	// Entries go by the value of a key that every item states. A manifest may leave out others, which have defaults.
	byFirstKey, members, first := map[string][]entry{}, map[string]bool{}, ""
	var names []string
	for name, node := range o {
		var key any
		if len(name) < 2 || kjson.Unmarshal([]byte(name[2:]), &key) != nil {
			continue
		}
		keys, keyed := key.(map[string]any)
		if !keyed || !strings.HasPrefix(name, "k:") {
			members[jsonvalue.Hash(key)] = true
			continue
		}
		if first == "" {
			names = slices.Sorted(maps.Keys(keys))
			first = commonKey(names, items)
		}
		byFirstKey[scalarAt(keys, first)] = append(byFirstKey[scalarAt(keys, first)], entry{keys, node})
	}
	// Items that state more keys choose first.
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b any) int { return countKeys(b, names) - countKeys(a, names) })
	for _, item := range items {
		stated, _ := item.(map[string]any)
		if len(members) > 0 && members[jsonvalue.Hash(item)] {
			continue
		}
		candidates := byFirstKey[scalarAt(stated, first)]
		i := slices.IndexFunc(candidates, func(e entry) bool {
			return agrees(e.keys, stated) && (len(e.node) == 0 || e.node.coversMap(stated, schema))
		})
		if i < 0 {
			return false
		}
		byFirstKey[scalarAt(stated, first)] = slices.Delete(candidates, i, i+1)
	}
	return true
}

func countKeys(item any, keys []string) (count int) {
	for _, key := range keys {
		if scalarAt(item, key) != "" {
			count++
		}
	}
	return count
}

func commonKey(keys []string, items []any) string {
	for _, key := range keys {
		if !slices.ContainsFunc(items, func(item any) bool { return scalarAt(item, key) == "" }) {
			return key
		}
	}
	return "\x00"
}

// agrees reports whether an item has these keys, as far as it states them.
func agrees(keys, item map[string]any) bool {
	for key, value := range keys {
		if item[key] != nil && !jsonvalue.Equal(item[key], value) {
			return false
		}
	}
	return item != nil
}

// touches reports whether the manager owns any stated field.
func (o owned) touches(stated map[string]any) bool {
	for key, value := range stated {
		node, isOwned := o["f:"+key]
		if entries, isMap := value.(map[string]any); isOwned && (!isMap || len(node) == 0 || node.touches(entries)) {
			return true
		}
	}
	return false
}
