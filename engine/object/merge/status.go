package merge

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// StatusFields returns the fields under status that are owned by the managers which isOwn selects.
func StatusFields(managed []object.Ownership, isOwn func(manager string) bool) FieldSet {
	owned := FieldSet{}
	for _, entry := range managed {
		if isOwn(entry.Manager) {
			owned.add(ParseFieldSet(entry.Fields)["f:status"])
		}
	}
	return owned
}

// TemplateFields returns the fields that a template names literally. It stands in for StatusFields when an object
// has no managedFields at all.
func TemplateFields(t *template.Template) FieldSet {
	set := FieldSet{}
	for _, key := range t.Keys() {
		if field := t.Field(key); field != nil {
			set["f:"+key] = TemplateFields(field)
		}
	}
	return set
}

// CreatedCondition reports, for a set from StatusFields, whether its manager added the condition of a type to
// status.conditions. Updating a condition that another controller added does not count.
func (s FieldSet) CreatedCondition(conditionType string) bool {
	_, created := s["f:conditions"][`k:{"type":`+strconv.Quote(conditionType)+`}`]["."]
	return created
}

// Status merges the fields that a rule declares into the current status, and removes those that the rule owns and no
// longer declares. Maps merge key by key, unless the schema makes them atomic. The spared fields are never removed:
// they are the ones whose expressions failed, and the conditions if the rule sets them separately.
func Status(current, declared map[string]any, owned FieldSet, spared *fields.Set, schema LazySchema) map[string]any {
	after := CopyMap(current)
	keys := slices.Collect(maps.Keys(declared))
	for name := range owned {
		key, isField := strings.CutPrefix(name, "f:")
		if isField && declared[key] == nil {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		node, isOwned := owned["f:"+key]
		dropped := declared[key] == nil
		if dropped && (!isOwned || spared.Child(key).Whole()) {
			continue
		}
		field := func() *openapi.Schema { return fieldSchema(schema(), key) }
		value, keep := statusField(current[key], declared[key], node, spared.Child(key), field)
		if keep {
			after[key] = value
		} else {
			delete(after, key)
		}
	}
	return after
}

// statusField returns the new value of one field of a status, and false if the field is to be removed.
func statusField(current, declared any, owned FieldSet, spared *fields.Set, schema LazySchema) (any, bool) {
	old, wasMap := current.(map[string]any)
	entries, isMap := declared.(map[string]any)
	if !wasMap || !isMap && declared != nil {
		return declared, declared != nil
	}
	// The schema comes last, because getting it may cost a request.
	if owned.Empty() && spared == nil && len(old) > 0 && schema().AtomicMap() {
		return declared, isMap
	}
	merged := Status(old, entries, owned, spared, schema)
	return merged, isMap || len(merged) > 0
}
