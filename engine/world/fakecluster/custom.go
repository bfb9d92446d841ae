package fakecluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"windvane.dev/windvane/rules/openapi"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// resourceFields are the fields of every object, and how the lists of metadata merge.
const resourceFields = `{
	"apiVersion": {"type": "string"},
	"kind": {"type": "string"},
	"metadata": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
		"finalizers": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
		"ownerReferences": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"], "items": {
			"type": "object", "x-kubernetes-map-type": "atomic", "x-kubernetes-preserve-unknown-fields": true,
			"properties": {"uid": {"type": "string"}}}}}}}`

// define serves the kinds of a CustomResourceDefinition.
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

// describe gives a kind the format of a custom resource. With no schema, it takes any fields.
func (k *kind) describe(root *spec.Schema, versions []string) (err error) {
	if root == nil {
		root = new(spec.Schema).Typed(openapi.TypeObject, "")
		root.AddExtension(preserveUnknown, true)
	}
	if err := json.Unmarshal([]byte(resourceFields), &root.Properties); err != nil {
		return err
	}
	// Managers of every version must be understood, or they lose their fields.
	var served []any
	for _, version := range versions {
		served = append(served, map[string]any{"group": k.Kind.Group, "version": version, "kind": k.Kind.Kind})
	}
	root.AddExtension("x-kubernetes-group-version-kind", served)
	k.format = custom{root}
	k.types, err = managedfields.NewTypeConverter(map[string]*spec.Schema{k.Kind.Kind: root}, false)
	return err
}

// custom is the format of a kind that a schema describes. It runs no CEL validation rules.
type custom struct{ root *spec.Schema }

func (c custom) normalize(value *unstructured.Unstructured) error {
	var metadata metav1.ObjectMeta
	stated, _ := value.Object["metadata"].(map[string]any)
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(stated, &metadata, true)
	if err == nil {
		value.Object["metadata"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata)
	}
	if unknown := conform(c.root, value.Object, nil); err == nil && len(unknown) > 0 {
		err = fmt.Errorf("unknown field %q", slices.Min(unknown))
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

// conform fills in a value's defaults and prunes its nulls, in place. It gives the paths of the unknown fields.
func conform(s *spec.Schema, value any, path *field.Path) (unknown []string) {
	switch value := value.(type) {
	case []any:
		if s.Items != nil && s.Items.Schema != nil {
			for i, item := range value {
				unknown = append(unknown, conform(s.Items.Schema, item, path.Index(i))...)
			}
		}
	case map[string]any:
		for key, property := range s.Properties {
			if stated, ok := value[key]; property.Default != nil && (!ok || stated == nil && !property.Nullable) {
				value[key] = jsonCopy(property.Default)
			}
		}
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

// fieldSchema gives the schema under a key, if it has one, and whether the key is kept.
func fieldSchema(s *spec.Schema, key string) (*spec.Schema, bool) {
	if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded && (key == "apiVersion" || key == "kind" || key == "metadata") {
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

// jsonCopy copies a value that came from JSON, and makes its whole numbers integers.
func jsonCopy(value any) (copied any) {
	data, _ := json.Marshal(value)
	_ = kjson.Unmarshal(data, &copied)
	return copied
}

func (custom) resetStatus(value *unstructured.Unstructured) { delete(value.Object, statusField) }

func (c custom) validate(value map[string]any) field.ErrorList {
	faults := map[string]*field.Error{}
	for _, err := range validate.NewSchemaValidator(c.root, nil, "", strfmt.Default).Validate(value).Errors {
		path := field.NewPath("<root>")
		if invalid, ok := errors.AsType[*openapierrors.Validation](err); ok && invalid.Name != "" {
			path = field.NewPath(invalid.Name)
		}
		faults[err.Error()] = field.Invalid(path, field.OmitValueType{}, err.Error())
	}
	var sorted field.ErrorList
	for _, text := range slices.Sorted(maps.Keys(faults)) {
		sorted = append(sorted, faults[text])
	}
	return sorted
}

func (custom) checkName(name string, prefix bool) []string {
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}

func (custom) checkImmutable(_, _ map[string]any) field.ErrorList { return nil }
