package fakecluster

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// kind is how a server treats one version of a kind.
type kind struct {
	object.Resource
	format
	schema        *openapi.Schema
	types         managedfields.TypeConverter
	hasGeneration bool
	// replicas is nil unless the kind has a scale subresource.
	replicas *replicaPaths
}

// format is what differs between built-in kinds and custom ones.
type format interface {
	// normalize refuses unknown fields, and fills in defaults.
	normalize(value *unstructured.Unstructured) error
	// resetStatus gives a new object the status that it starts with.
	resetStatus(value *unstructured.Unstructured)
	validate(value map[string]any) field.ErrorList
	checkName(name string, prefix bool) []string
	checkImmutable(old, next map[string]any) field.ErrorList
}

// Resource says how the server serves a kind.
func (s *Server) Resource(gvk schema.GroupVersionKind) (object.Resource, error) {
	k, err := s.kind(gvk)
	if err != nil {
		return object.Resource{}, err
	}
	return k.Resource, nil
}

func (s *Server) kind(gvk schema.GroupVersionKind) (*kind, error) {
	if k := s.kinds[gvk]; k != nil {
		return k, nil
	}
	if !Serves(gvk) {
		return nil, fmt.Errorf("the cluster does not serve %s in %s", gvk.Kind, gvk.GroupVersion())
	}
	k, err := builtinKind(gvk)
	if err == nil {
		s.kinds[gvk] = k
	}
	return k, err
}

func newKind(gvk schema.GroupVersionKind, described openapi.Kind) *kind {
	return &kind{
		Resource: object.Resource{Kind: gvk, Plural: described.Plural, Namespaced: described.Namespaced, HasStatus: described.HasStatus},
		schema:   described.Schema,
	}
}

func (k *kind) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Kind.Group, Resource: k.Plural}
}

// intent is the part of an object whose change starts a new generation.
func (k *kind) intent(value *unstructured.Unstructured) map[string]any {
	part := maps.Clone(value.Object)
	delete(part, "metadata")
	if k.HasStatus {
		delete(part, statusField)
	}
	if k.Kind == deploymentKind {
		part["metadata"] = at(value.Object, "metadata.annotations")
	}
	return part
}

func (k *kind) fieldManager(subresource string) (*managedfields.FieldManager, error) {
	return managedfields.NewDefaultCRDFieldManager(k.types, relabeller{}, unstructuredscheme.NewUnstructuredDefaulter(),
		unstructuredscheme.NewUnstructuredCreator(), k.Kind, k.Kind.GroupVersion(), subresource, nil)
}

// relabeller converts between versions by changing apiVersion. Field managers call only ConvertToVersion.
type relabeller struct{ runtime.ObjectConvertor }

func (relabeller) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out := &unstructured.Unstructured{Object: maps.Clone(in.(*unstructured.Unstructured).Object)}
	out.SetAPIVersion(target.Identifier())
	return out, nil
}

func compareManagers(a, b metav1.ManagedFieldsEntry) int {
	return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Manager, b.Manager),
		cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
}

// at gives what a value holds at a path of plain keys, such as "spec.replicas", or nil.
func at(value map[string]any, path string) any { return dotted(path).Get(value) }

func dotted(path string) fields.Path { return strings.Split(strings.TrimPrefix(path, "."), ".") }
