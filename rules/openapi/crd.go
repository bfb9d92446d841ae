package openapi

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// crdSpec holds the fields of a CustomResourceDefinition's spec that FromCRD needs.
type crdSpec struct {
	Group string `json:"group"`
	Scope string `json:"scope"`
	Names struct {
		Kind   string `json:"kind"`
		Plural string `json:"plural"`
	} `json:"names"`
	PreserveUnknownFields bool `json:"preserveUnknownFields"`
	Versions              []struct {
		Name   string `json:"name"`
		Served *bool  `json:"served"`
		Schema struct {
			Root *node `json:"openAPIV3Schema"`
		} `json:"schema"`
		Subresources struct {
			Status *struct{} `json:"status"`
		} `json:"subresources"`
	} `json:"versions"`
}

// IsCRD reports whether a manifest is a CustomResourceDefinition.
func IsCRD(manifest map[string]any) bool {
	return manifest["apiVersion"] == "apiextensions.k8s.io/v1" && manifest["kind"] == "CustomResourceDefinition"
}

// FromCRD returns a Kind for each version that a CustomResourceDefinition serves.
func FromCRD(crd map[string]any) (map[schema.GroupVersionKind]Kind, error) {
	var spec crdSpec
	data, err := json.Marshal(crd["spec"])
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	if err != nil {
		return nil, fmt.Errorf("spec of the CustomResourceDefinition: %w", err)
	}
	if spec.Group == "" || spec.Names.Kind == "" || spec.Names.Plural == "" {
		return nil, errors.New("a CustomResourceDefinition needs spec.group, spec.names.kind and spec.names.plural")
	}
	kinds := map[schema.GroupVersionKind]Kind{}
	for _, version := range spec.Versions {
		if version.Served != nil && !*version.Served {
			continue
		}
		root := version.Schema.Root
		if spec.PreserveUnknownFields {
			root = nil
		}
		kinds[schema.GroupVersionKind{Group: spec.Group, Version: version.Name, Kind: spec.Names.Kind}] = Kind{
			Schema: asResource(converter{}.convert(root)),
			Info: Info{
				Plural:     spec.Names.Plural,
				Namespaced: spec.Scope != "Cluster",
				HasStatus:  version.Subresources.Status != nil,
			},
		}
	}
	return kinds, nil
}
