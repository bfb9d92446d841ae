package pass

import (
	"encoding/json"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
)

// Applied foresees, without a server, what a forced server-side apply makes of
// a value that has these managers. It knows no defaults and no admission.
func Applied(value, manifest map[string]any, manager string, managers []object.Ownership, schema *openapi.Schema) map[string]any {
	own, rest := shareOf(kindOf(manifest), managers, manager)
	if own.posted["f:type"] != nil {
		// The type of a Secret may be the server's default, and no pass drops it.
		delete(own.all, "f:type")
	}
	others := owned{}
	for _, entry := range rest {
		others.absorb(parseOwned(entry.Fields))
	}
	return appliedMap(value, manifest, own.all, others, schema)
}

func applied(current, stated any, own, others owned, schema *openapi.Schema) any {
	switch stated := stated.(type) {
	case map[string]any:
		if entries, isMap := current.(map[string]any); isMap && !schema.AtomicMap() {
			return appliedMap(entries, stated, own, others, schema)
		}
	case []any:
		if listType := schema.ListType(); current != nil && (listType == openapi.ListMap || listType == openapi.ListSet) {
			return appliedList(asList(current), stated, own, others, schema)
		}
	default:
		if sameScalar(current, stated, schema) {
			return current
		}
	}
	return stated
}

func appliedMap(current, stated map[string]any, own, others owned, schema *openapi.Schema) map[string]any {
	after := copyOf(current)
	for key, value := range current {
		mine, wasMine := own["f:"+key]
		if !wasMine || stated[key] != nil {
			continue
		}
		field, _ := schema.Field(key)
		if theirs, shared := others["f:"+key]; !shared {
			delete(after, key)
		} else if len(mine) > 0 {
			after[key] = applied(value, emptyLike(value), mine, theirs, field)
		}
	}
	for key, value := range stated {
		mine, wasMine := own["f:"+key]
		// The server owns but does not store a false, a zero or an empty value of a built-in kind.
		if value != nil && (current[key] != nil || !wasMine || !isZero(value)) {
			field, _ := schema.Field(key)
			after[key] = applied(current[key], value, mine, others["f:"+key], field)
		}
	}
	return after
}

func appliedList(current, stated []any, own, others owned, schema *openapi.Schema) []any {
	statedAt := map[string]int{}
	for i, item := range stated {
		statedAt[itemName(item, schema)] = i
	}
	// Stated items come in their stated order, and those of others after them.
	after := slices.Clone(stated)
	for _, item := range current {
		name := itemName(item, schema)
		mine, wasMine := own[name]
		theirs, shared := others[name]
		if i, isStated := statedAt[name]; isStated {
			after[i] = applied(item, stated[i], mine, theirs, schema.Items())
		} else if shared || !wasMine {
			after = append(after, applied(item, emptyLike(item), mine, theirs, schema.Items()))
		}
	}
	return after
}

// itemName gives the key of a list item in a fieldsV1 tree.
func itemName(item any, list *openapi.Schema) string {
	prefix, identity := "v:", item
	if step, err := itemStep(item, list); err == nil && list.ListType() == openapi.ListMap {
		prefix, identity = "k:", step
	}
	text, _ := json.Marshal(identity) // It is a JSON value.
	return prefix + string(text)
}

// emptyLike gives the value that states nothing of another.
func emptyLike(value any) any {
	switch value.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	}
	return value
}

func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == false || value == "" || value == int64(0)
}
