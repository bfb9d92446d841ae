package clusters

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// Inside reports whether the instance's --namespaces allow an object. They do not restrict remote clusters, nor
// cluster-scoped objects other than Namespaces, each of which counts as being inside itself.
func (c *Config) Inside(ref object.Ref) bool {
	namespace := ref.Namespace
	if ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		namespace = ref.Name
	}
	return ref.Cluster != "" || namespace == "" || c.Namespaces == nil || slices.Contains(c.Namespaces, namespace)
}

// CheckInside returns an error for an object that is not Inside.
func (p *Pool) CheckInside(ref object.Ref) error {
	switch namespace := cmp.Or(ref.Namespace, ref.Name); {
	case p.Inside(ref):
		return nil
	case p.tenant != nil && namespace != p.tenant.namespace:
		return fmt.Errorf("a tenant rule works only in namespace %s, and not in %s", p.tenant.namespace, namespace)
	default:
		return fmt.Errorf("namespace %s is outside the instance's --namespaces", namespace)
	}
}

// Visible reports whether an object may be a parent, or be found by a look-up. The ConfigMaps of the engine's status
// may not, or a rule over all ConfigMaps would act on each change of its own counts.
func (c *Config) Visible(ref object.Ref) bool {
	return c.Inside(ref) && !marks.IsStatus(ref, c.Namespace) && (c.Scope == nil || c.Scope(ref))
}

// Restrict returns those of some namespaces of the local cluster that the instance's --namespaces allow.
// Nil stands for all namespaces, in the argument and in the result.
func (c *Config) Restrict(namespaces []string) []string {
	switch {
	case c.Namespaces == nil:
		return namespaces
	case namespaces == nil:
		return c.Namespaces
	}
	return slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool {
		return !slices.Contains(c.Namespaces, name)
	})
}
