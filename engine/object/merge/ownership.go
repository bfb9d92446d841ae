package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
)

// Ownership holds the fields of a child that the engine's field manager owns.
type Ownership struct {
	kind schema.GroupVersionKind
	// all holds every owned field. posted holds those that the manager owns through a POST or a patch, and not
	// through a server-side apply: see CanCreateByPOST.
	all, posted FieldSet
}

// OwnershipOf reads one manager's fields from the managedFields of an object of a kind.
func OwnershipOf(kind schema.GroupVersionKind, managed []object.Ownership, manager string) Ownership {
	own := Ownership{kind: kind, all: FieldSet{}, posted: FieldSet{}}
	for _, entry := range managed {
		switch {
		case !isOwnEntry(kind, entry, manager):
		case entry.Applied:
			own.all.add(ParseFieldSet(entry.Fields))
		default:
			own.posted.add(ParseFieldSet(entry.Fields))
		}
	}
	// When others have taken over every key of a map, its node is left empty. That would read as owning the whole map.
	for _, path := range postedMaps() {
		if own.posted.at(path).Empty() {
			delete(own.posted.at(path[:len(path)-1]), "f:"+path[len(path)-1])
		}
	}
	own.all.add(own.posted)
	return own
}

// isOwnEntry reports whether a managedFields entry holds fields that a manager has written from a manifest.
func isOwnEntry(kind schema.GroupVersionKind, entry object.Ownership, manager string) bool {
	return entry.Manager == manager && (entry.Applied || IsPostedKind(kind))
}

// IsPostedKind reports whether a kind is ConfigMap or Secret.
func IsPostedKind(kind schema.GroupVersionKind) bool {
	return kind.Group == "" && (kind.Kind == "ConfigMap" || kind.Kind == "Secret")
}

// postedMaps lists the maps of a ConfigMap or a Secret whose keys DropKeysPatch removes.
func postedMaps() []fields.Path {
	return []fields.Path{{"data"}, {"binaryData"}, {"metadata", "labels"}, {"metadata", "annotations"}}
}

// CanCreateByPOST reports whether a child may be created by a POST, which costs the API server less than a
// server-side apply. That holds only for ConfigMaps and Secrets: with other kinds, a POST would make the engine the
// owner of the server's defaults. A later apply does not remove what a POST wrote, so the manifest may hold only
// fields that never change or that [Ownership.DropKeysPatch] can remove.
func CanCreateByPOST(manifest map[string]any) bool {
	kind := KindOf(manifest)
	kindField := "binaryData"
	if kind.Kind == "Secret" {
		kindField = "type"
	}
	return IsPostedKind(kind) &&
		hasOnly(manifest, "apiVersion", "kind", "metadata", "data", "immutable", kindField) &&
		hasOnly(manifest["metadata"], "name", "namespace", "labels", "annotations")
}

func hasOnly(value any, keys ...string) bool {
	entries, _ := value.(map[string]any)
	for key := range entries {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// DropKeysPatch returns the JSON merge patch that removes the keys which a POST wrote and the manifest no longer
// declares, or nil if there are none. The patch also sets the declared keys, so that a reader never sees a renamed
// key missing under both names. It leaves the child's mark alone: after a crash, the old mark shows that the apply
// which follows is still needed.
func (o Ownership) DropKeysPatch(manifest map[string]any) map[string]any {
	patch := map[string]any{"metadata": map[string]any{}}
	dropped := false
	for _, path := range postedMaps() {
		entries := CopyMap(path.Get(manifest))
		for name := range o.posted.at(path) {
			key, isKey := strings.CutPrefix(name, "f:")
			isMark := key == marks.InstanceLabel || key == marks.ChildAnnotation
			if isKey && !isMark && entries[key] == nil {
				entries[key] = nil
				dropped = true
			}
		}
		if len(entries) > 0 {
			parent := path[:len(path)-1].Get(patch).(map[string]any)
			parent[path[len(path)-1]] = entries
		}
	}
	if !dropped {
		return nil
	}
	return patch
}
