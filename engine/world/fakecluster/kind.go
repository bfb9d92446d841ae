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

// kind describes how a Server treats one version of a kind.
type kind struct {
	object.Resource
	format
	schema        *openapi.Schema
	types         managedfields.TypeConverter
	hasGeneration bool
	// replicas is nil unless the kind has a scale subresource.
	replicas *replicaPaths
}

// format is the behaviour that differs between built-in kinds and custom resources.
type format interface {
	// normalize rejects unknown fields, and applies defaults.
	normalize(value *unstructured.Unstructured) error
	// resetStatus sets the status with which a new object starts.
	resetStatus(value *unstructured.Unstructured)
	// validate checks the next state of an object. old is nil for a creation.
	validate(old, next map[string]any) field.ErrorList
	checkName(name string, prefix bool) []string
	checkImmutable(old, next map[string]any) field.ErrorList
	// checkRequired reports the required fields that an object lacks, if validate does not.
	checkRequired(value map[string]any) field.ErrorList
}

// Resource returns the REST resource of a kind, as discovery would.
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
		Resource: object.Resource{
			Kind:       gvk,
			Plural:     described.Plural,
			Namespaced: described.Namespaced,
			HasStatus:  described.HasStatus,
		},
		schema: described.Schema,
	}
}

func (k *kind) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Kind.Group, Resource: k.Plural}
}

// generationFields returns the part of an object whose change increments metadata.generation.
func (k *kind) generationFields(value *unstructured.Unstructured) map[string]any {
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

// relabeller converts between versions by changing only apiVersion. It implements only ConvertToVersion, because the
// field manager calls nothing else.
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

// at returns the value at a dotted path such as "spec.replicas", or nil.
func at(value map[string]any, path string) any { return dotted(path).Get(value) }

func dotted(path string) fields.Path { return strings.Split(strings.TrimPrefix(path, "."), ".") }
