package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KeptByDefault reports whether children of a kind are never pruned unless reclaim says so, because deleting one
// destroys data.
func KeptByDefault(kind schema.GroupKind) bool {
	return slices.Contains([]string{
		"Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition.apiextensions.k8s.io",
	}, kind.String())
}

// AlwaysKept reports whether the action never deletes a child of the kind, either to prune it or to recreate it.
func (c *Child) AlwaysKept(kind schema.GroupKind) bool {
	reclaim, _ := c.Reclaim.Literal()
	return c.Key == nil && !c.Recreate && (reclaim == "keep" || c.Reclaim == nil && KeptByDefault(kind))
}
