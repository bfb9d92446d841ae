package route

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// ParentKey returns the index key of a parent. It omits the API version, because a mark may have been written when
// the rule watched another version of the kind.
func ParentKey(parent object.Ref) string {
	return parent.Kind.Group + "/" + parent.Kind.Kind + "/" + parent.Namespace + "/" + parent.Name
}

// ParentKeys is an index function that returns the key of each parent that an object's marks name. It accepts nil.
func ParentKeys(o *object.Object) (keys []string) {
	if o == nil {
		return nil
	}
	for _, parent := range marks.Parents(o) {
		keys = append(keys, ParentKey(parent))
	}
	if marks.IsShared(o) {
		keys = append(keys, ParentKey(marks.SharedKey(o.Ref)))
	}
	return keys
}
