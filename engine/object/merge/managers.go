package merge

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// handedOver is the field manager that keeps the fields which the engine has left to others, until one of them writes.
// A field without an owner would be removed together with the last of its siblings.
const handedOver = "handed-over"

// Managers edits the managedFields of an object on behalf of one manager. That changes no value by itself. It decides
// what the manager's next apply removes: the fields that it alone owns, and no longer declares.
type Managers struct {
	live    *object.Object
	manager string
	entries []*managerEntry
}

// managerEntry is an entry of managedFields, with its fields before and after the edit.
type managerEntry struct {
	object.Ownership
	before, after *fieldpath.Set
}

// Selector chooses entries of managedFields.
type Selector func(object.Ownership) bool

// ManagersOf starts an edit. The object must have been read with all its fields and managers.
func ManagersOf(live *object.Object, manager string) *Managers {
	m := &Managers{live: live, manager: manager}
	for _, entry := range live.Managed {
		set := parseSet(entry.Fields)
		m.entries = append(m.entries, &managerEntry{Ownership: entry, before: set, after: set})
	}
	return m
}

// parseSet decodes fieldsV1. Invalid input results in an empty set.
func parseSet(fieldsV1 string) *fieldpath.Set {
	set := &fieldpath.Set{}
	if set.FromJSON(strings.NewReader(fieldsV1)) != nil {
		return &fieldpath.Set{}
	}
	return set
}

// entry returns the entry of a manager and an operation, which it adds if there is none.
func (m *Managers) entry(manager string, applied bool) *managerEntry {
	for _, entry := range m.entries {
		if entry.Manager == manager && entry.Applied == applied && entry.Subresource() == "" {
			return entry
		}
	}
	details := &object.OwnershipDetails{APIVersion: m.live.Kind.GroupVersion().String()}
	added := &managerEntry{
		Ownership: object.Ownership{Manager: manager, Applied: applied, Details: details},
		before:    &fieldpath.Set{},
		after:     &fieldpath.Set{},
	}
	m.entries = append(m.entries, added)
	return added
}

// others returns the selected entries of other managers.
func (m *Managers) others(selects Selector) []*managerEntry {
	return slices.DeleteFunc(slices.Clone(m.entries), func(entry *managerEntry) bool {
		return entry.Manager == m.manager || !selects(entry.Ownership)
	})
}

// take moves fields from the selected entries to the manager's apply entry.
func (m *Managers) take(set *fieldpath.Set, from Selector) {
	for _, entry := range m.others(from) {
		entry.after = entry.after.Difference(set)
	}
	own := m.entry(m.manager, true)
	own.after = own.after.Union(set)
}

// TakeAll moves all the fields of the selected entries to the manager. Its next apply removes those that it does not
// declare, unless a further manager owns them too.
func (m *Managers) TakeAll(from Selector) {
	for _, entry := range m.others(from) {
		m.take(entry.after, from)
	}
}

// TakeDeclared makes the manager the owner of the fields that already have the value which a manifest declares, in
// place of the selected entries. An apply would only share those. It takes the other fields by force.
func (m *Managers) TakeDeclared(manifest map[string]any, schema *openapi.Schema, from Selector) {
	set := &fieldpath.Set{}
	compareDeclared(nil, Stored(m.live), withoutIdentity(manifest), schema, func(field comparison) {
		if field.stored != nil && (field.isItem || sameScalar(field.stored, field.declared, field.schema)) {
			set.Insert(field.path.forSet())
		}
	})
	m.take(set, from)
}

// StartTracking gives all fields of an object that has no managedFields to an anonymous manager, as the API server
// would before an apply. Without an owner, they would be removed together with the last of their siblings.
func (m *Managers) StartTracking(schema *openapi.Schema) {
	if len(m.live.Managed) > 0 {
		return
	}
	stored := Stored(m.live)
	content := Content(stored)
	content["metadata"] = fields.Of(fields.Path{"labels"}, fields.Path{"annotations"}).Project(stored["metadata"])
	anonymous := m.entry(object.BeforeFirstApply, false)
	compareDeclared(nil, nil, content, schema, func(field comparison) { anonymous.after.Insert(field.path.forSet()) })
}

// Unshare removes the fields of the manager's apply entry from the selected entries.
func (m *Managers) Unshare(from Selector) { m.take(m.entry(m.manager, true).after, from) }

// TakeExtras moves extras, with everything in them, from all others to the manager. Its next apply removes them.
func (m *Managers) TakeExtras(extras []Extra) {
	set := setOfExtras(extras)
	for _, entry := range m.others(AnyManager) {
		entry.after = entry.after.RecursiveDifference(set)
	}
	own := m.entry(m.manager, true)
	own.after = own.after.Union(set)
}

// Owning returns the names of the selected other managers that own some part of an extra.
func (m *Managers) Owning(extra Extra, selects Selector) (names []string) {
	set := setOfExtras([]Extra{extra})
	for _, entry := range m.others(selects) {
		if !entry.before.RecursiveDifference(set).Equals(entry.before) {
			names = append(names, entry.Manager)
		}
	}
	return names
}

// HandOver moves the manager's fields at a path to handedOver, so that an apply without them leaves their values.
// The path passes through lists.
func (m *Managers) HandOver(path fields.Path) {
	given := &fieldpath.Set{}
	for _, entry := range m.entries {
		if entry.Manager != m.manager {
			continue
		}
		entry.after.Iterate(func(owned fieldpath.Path) {
			if hasPrefix(fieldNames(owned), path) {
				given.Insert(owned)
			}
		})
		entry.after = entry.after.Difference(given)
	}
	keeper := m.entry(handedOver, false)
	keeper.after = keeper.after.Union(given)
}

// Patch returns the JSON merge patch that stores the edit, or nil if that has changed nothing.
func (m *Managers) Patch() map[string]any {
	if !slices.ContainsFunc(m.entries, func(entry *managerEntry) bool { return !entry.after.Equals(entry.before) }) {
		return nil
	}
	var entries []any
	for _, entry := range m.entries {
		if !entry.after.Empty() {
			entries = append(entries, entry.encode())
		}
	}
	return map[string]any{"metadata": map[string]any{"managedFields": entries}}
}

func (e *managerEntry) encode() map[string]any {
	// A set that was decoded from JSON, or built from decoded values, always encodes.
	data, _ := e.after.ToJSON()
	set, _ := jsonvalue.Decode(data)
	encoded := map[string]any{
		"manager":    e.Manager,
		"operation":  string(metav1.ManagedFieldsOperationUpdate),
		"fieldsType": "FieldsV1",
		"fieldsV1":   set,
	}
	if e.Applied {
		encoded["operation"] = string(metav1.ManagedFieldsOperationApply)
	}
	if e.Details != nil {
		encoded["apiVersion"], encoded["subresource"] = e.Details.APIVersion, e.Details.Subresource
	}
	if e.Time != 0 {
		encoded["time"] = time.Unix(int64(e.Time), 0).UTC().Format(time.RFC3339)
	}
	return encoded
}

// AnyManager selects every entry.
func AnyManager(object.Ownership) bool { return true }

// IsAnonymous selects the entries into which the API server puts the fields whose manager it no longer knows.
func IsAnonymous(entry object.Ownership) bool { return object.IsAnonymousManager(entry.Manager) }

// SharesWithAnonymous reports whether an anonymous entry owns a field that a manager has applied.
func SharesWithAnonymous(managed []object.Ownership, manager string) bool {
	if !slices.ContainsFunc(managed, IsAnonymous) {
		return false
	}
	own, anonymous := &fieldpath.Set{}, &fieldpath.Set{}
	for _, entry := range managed {
		if IsAnonymous(entry) {
			anonymous = anonymous.Union(parseSet(entry.Fields))
		} else if entry.Manager == manager && entry.Applied {
			own = own.Union(parseSet(entry.Fields))
		}
	}
	return !own.Intersection(anonymous).Empty()
}

// OwnsMark selects the entries that own a child's mark. If the engine has no entry, these have inherited its fields,
// as does the manager of a tool that restores the child from a backup.
func OwnsMark(entry object.Ownership) bool {
	return ParseFieldSet(entry.Fields).at(fields.Path{"metadata", "annotations", marks.ChildAnnotation}) != nil
}

func setOfExtras(extras []Extra) *fieldpath.Set {
	set := &fieldpath.Set{}
	for _, extra := range extras {
		set.Insert(extra.path.forSet())
	}
	return set
}

// forSet converts a path to the form that managedFields uses.
func (p fieldPath) forSet() (path fieldpath.Path) {
	for _, step := range p {
		switch step := step.(type) {
		case string:
			path = append(path, fieldpath.PathElement{FieldName: &step})
		case []any:
			path = append(path, fieldpath.PathElement{Value: new(value.NewValueInterface(step[0]))})
		case map[string]any:
			var keys value.FieldList
			for _, name := range jsonvalue.SortedKeys(step) {
				keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(step[name])})
			}
			path = append(path, fieldpath.PathElement{Key: &keys})
		}
	}
	return path
}

// fieldNames returns the field names of a path, without its list items.
func fieldNames(path fieldpath.Path) (names fields.Path) {
	for _, step := range path {
		if step.FieldName != nil {
			names = append(names, *step.FieldName)
		}
	}
	return names
}

func hasPrefix(path, prefix fields.Path) bool {
	return len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
}
