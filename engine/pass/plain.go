package pass

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
)

// A plain child is a ConfigMap or a Secret. It is created by POST, which costs the
// server less than an apply. For other kinds that would make the engine the
// owner of the server's defaults. The price is that an apply does not remove the
// keys that a POST wrote, so dropKeys does.

// plainMaps lists the maps of a plain child.
func plainMaps() []fields.Path {
	return []fields.Path{{"data"}, {"binaryData"}, {"metadata", "labels"}, {"metadata", "annotations"}}
}

func isPlainKind(kind schema.GroupVersionKind) bool {
	return kind.Group == "" && (kind.Kind == "ConfigMap" || kind.Kind == "Secret")
}

// isPlain reports whether a manifest has only fields that are known, and that dropKeys can remove or that never change.
func (d *draft) isPlain() bool {
	own := "binaryData"
	if d.ref.Kind.GroupKind() == secretKind {
		own = "type"
	}
	return isPlainKind(d.ref.Kind) && hasOnly(d.manifest, "apiVersion", "kind", "metadata", "data", "immutable", own) &&
		hasOnly(d.manifest["metadata"], "name", "namespace", "labels", "annotations")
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

// dropKeys removes the posted keys that a manifest no longer states. The keys that replace them come in the
// same write. The mark stays as it is, so the apply that follows is not lost to a crash.
func (p *pass) dropKeys(d *draft, c *child, posted owned) error {
	body, dropped := map[string]any{"metadata": map[string]any{}}, false
	for _, path := range plainMaps() {
		entries := copyOf(path.Get(d.manifest))
		for name := range posted.below(path) {
			key, isKey := strings.CutPrefix(name, "f:")
			if isKey && entries[key] == nil && key != marks.InstanceLabel && key != marks.ChildAnnotation {
				entries[key], dropped = nil, true
			}
		}
		if len(entries) > 0 {
			path[:len(path)-1].Get(body).(map[string]any)[path[len(path)-1]] = entries
		}
	}
	// A dry run shows both writes as one: see Applied.
	if !dropped || p.dry {
		return nil
	}
	after, err := p.mergePatch(Change{Effect: Updated, Action: d.action.Name}, Patch{Target: c.Object, Body: body, Manager: p.childManager()})
	if err == nil && after == nil {
		return stalef("%s is gone", c.Ref)
	} else if err == nil {
		c.Object = after
	}
	return err
}
