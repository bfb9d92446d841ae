package marks

import (
	"strings"

	"windvane.dev/windvane/engine/object"
)

// SharedKey returns the reference under which a cache indexes a shared child, besides the parent in its mark. With it,
// the other parents find the child. No kind has a space in its name, so it is the reference of no object.
func SharedKey(child object.Ref) object.Ref {
	key := child.Unversioned()
	key.Cluster, key.Kind.Kind = "", "shared "+child.Kind.Kind
	return key
}

// IsShared reports whether an object, which may be nil, has the mark of a shared child. Like NamesAny, it only searches
// the text, and verifies no signature.
func IsShared(o *object.Object) bool {
	return o != nil && strings.Contains(o.Annotations.Get(ChildAnnotation), `"shared":true`)
}
