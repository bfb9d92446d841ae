package fakecluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"windvane.dev/windvane/rules/openapi"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// resourceFields is the schema of the fields that every object has. It tells server-side apply how to merge the lists
// in metadata.
const resourceFields = `{
	"apiVersion": {"type": "string"},
	"kind": {"type": "string"},
	"metadata": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
		"finalizers": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
		"ownerReferences": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"],
			"items": {"type": "object", "x-kubernetes-map-type": "atomic", "x-kubernetes-preserve-unknown-fields": true,
			"properties": {"uid": {"type": "string"}}}}}}}`

// define starts to serve the kinds of a CustomResourceDefinition.
func (s *Server) define(crd map[string]any) error {
	described, err := openapi.FromCRD(crd)
	if err != nil {
		return err
	}
	var versions []struct {
		Name         string
		Schema       struct{ OpenAPIV3Schema *spec.Schema }
		Subresources struct{ Scale *replicaPaths }
	}
	data, err := json.Marshal(at(crd, "spec.versions"))
	if err := cmp.Or(err, json.Unmarshal(data, &versions)); err != nil {
		return fmt.Errorf("spec.versions: %w", err)
	}
	var names []string
	for _, version := range versions {
		names = append(names, version.Name)
	}
	for gvk, description := range described {
		k := newKind(gvk, description)
		k.hasGeneration = true
		var root *spec.Schema
		for _, version := range versions {
			if version.Name == gvk.Version {
				root, k.replicas = version.Schema.OpenAPIV3Schema, version.Subresources.Scale
			}
		}
		if err := k.describe(root, names); err != nil {
			return err
		}
		s.kinds[gvk] = k
	}
	return nil
}

// describe makes a kind behave as a custom resource with an OpenAPI schema. If root is nil, any field is accepted.
func (k *kind) describe(root *spec.Schema, versions []string) (err error) {
	if root == nil {
		root = new(spec.Schema).Typed(openapi.TypeObject, "")
		root.AddExtension(preserveUnknown, true)
	}
	declared, err := structuralOf(root)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(resourceFields), &root.Properties); err != nil {
		return err
	}
	// The type converter must know every version, or managedFields entries that were written in another would be dropped.
	var served []any
	for _, version := range versions {
		served = append(served, map[string]any{"group": k.Kind.Group, "version": version, "kind": k.Kind.Kind})
	}
	root.AddExtension("x-kubernetes-group-version-kind", served)
	k.format = custom{root: root, validator: newValidator(declared)}
	k.types, err = managedfields.NewTypeConverter(map[string]*spec.Schema{k.Kind.Kind: root}, false)
	return err
}

// custom is the format of a kind that an OpenAPI schema describes.
type custom struct {
	root      *spec.Schema
	validator validator
}

func (c custom) normalize(value *unstructured.Unstructured) error {
	var metadata metav1.ObjectMeta
	declared, _ := value.Object["metadata"].(map[string]any)
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(declared, &metadata, true)
	if err == nil {
		value.Object["metadata"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata)
	}
	unknown := conform(c.root, value.Object, nil)
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("unknown field %q", slices.Min(unknown))
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

// conform applies a schema's defaults to a value and prunes its nulls, in place. It returns the paths of the fields
// that the schema does not allow.
func conform(s *spec.Schema, value any, path *field.Path) (unknown []string) {
	switch value := value.(type) {
	case []any:
		if s.Items != nil && s.Items.Schema != nil {
			for i, item := range value {
				unknown = append(unknown, conform(s.Items.Schema, item, path.Index(i))...)
			}
		}
	case map[string]any:
		applyDefaults(s, value)
		for key, entry := range value {
			switch child, allowed := fieldSchema(s, key); {
			case !allowed:
				unknown = append(unknown, path.Child(key).String())
			case child == nil:
			case entry == nil && !child.Nullable:
				delete(value, key)
			default:
				unknown = append(unknown, conform(child, entry, path.Child(key))...)
			}
		}
	}
	return unknown
}

// applyDefaults sets each property with a default that is missing, or that is null without being nullable.
func applyDefaults(s *spec.Schema, value map[string]any) {
	for key, property := range s.Properties {
		declared, present := value[key]
		unset := !present || declared == nil && !property.Nullable
		if unset && property.Default != nil {
			value[key] = jsonCopy(property.Default)
		}
	}
}

// fieldSchema returns the schema of an object's field, or nil if it has none, and whether the field is allowed.
func fieldSchema(s *spec.Schema, key string) (*spec.Schema, bool) {
	embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource")
	if embedded && (key == "apiVersion" || key == "kind" || key == "metadata") {
		return nil, true
	}
	if property, ok := s.Properties[key]; ok {
		return &property, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Schema, s.AdditionalProperties.Allows
	}
	preserved, _ := s.Extensions.GetBool(preserveUnknown)
	return nil, preserved
}

// jsonCopy deep-copies a value that came from JSON, and turns whole numbers into int64, as in unstructured objects.
func jsonCopy(value any) (copied any) {
	data, _ := json.Marshal(value)
	_ = kjson.Unmarshal(data, &copied)
	return copied
}

func (custom) resetStatus(value *unstructured.Unstructured) { delete(value.Object, statusField) }

func (c custom) validate(old, next map[string]any) field.ErrorList {
	if old != nil {
		// The API server adds defaults when it reads an object, so a CRD's new default is no change.
		old = runtime.DeepCopyJSON(old)
		conform(c.root, old, nil)
	}
	return c.validator.validate(old, next)
}

func (custom) checkName(name string, prefix bool) []string {
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}

func (custom) checkImmutable(_, _ map[string]any) field.ErrorList { return nil }

func (custom) checkRequired(map[string]any) field.ErrorList { return nil }
