package fakecluster

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const scaleSubresource = "scale"

// replicaPaths holds the paths of the fields behind a kind's scale subresource.
type replicaPaths struct {
	Spec   string `json:"specReplicasPath"`
	Status string `json:"statusReplicasPath"`
}

// scale returns an object's scale subresource.
func (k *kind) scale(r *record) map[string]any {
	none := any(int64(0))
	scale := map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale",
		"metadata": map[string]any{
			"name":            r.Name,
			"namespace":       r.Namespace,
			"uid":             string(r.UID),
			"resourceVersion": r.ResourceVersion,
		},
		"spec":   map[string]any{},
		"status": map[string]any{"replicas": cmp.Or(at(r.value, k.replicas.Status), none)},
	}
	// The API server omits spec.replicas from a Scale when it is zero.
	if wanted := cmp.Or(at(r.value, k.replicas.Spec), none); wanted != none {
		scale["spec"] = map[string]any{"replicas": wanted}
	}
	return scale
}

// scalePatch turns a patch of the scale subresource into one of the object.
func (k *kind) scalePatch(body map[string]any) map[string]any {
	patch := map[string]any{}
	if wanted, declared, _ := unstructured.NestedFieldNoCopy(body, "spec", "replicas"); declared {
		// Setting a field in an empty map cannot fail.
		_ = unstructured.SetNestedField(patch, cmp.Or(wanted, any(int64(0))), dotted(k.replicas.Spec)...)
	}
	return patch
}
