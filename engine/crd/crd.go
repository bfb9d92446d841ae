// Package crd checks and applies the CustomResourceDefinition that a rule declares with `define`.
package crd

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

var apiextensionsV1 = schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}

// Change is what applying a rule's definition does to the cluster.
type Change int

const (
	// Unchanged means that nothing is written.
	Unchanged Change = iota
	// Create means that the CRD does not exist and is created.
	Create
	// Update means that the CRD differs from the definition and is updated.
	Update
	// Foreign means that the CRD belongs to someone else, so it is left as it is.
	Foreign
)

// InvalidError is an error in a rule's `define` that only the cluster can reveal: the API server rejects the CRD, or
// stored objects would lose data. Retrying does not help.
type InvalidError struct {
	// Position is where the rule has `define`.
	Position rules.Position
	Err      error
}

func (e *InvalidError) Error() string { return fmt.Sprintf("%s: %s", e.Position, e.Err) }

func (e *InvalidError) Unwrap() error { return e.Err }

// Ref returns the CRD of a rule that has a definition.
func Ref(rule *rules.Rule) object.Ref {
	return object.Ref{
		Kind: apiextensionsV1.WithKind("CustomResourceDefinition"),
		Name: object.TextAt(rule.Definition, "metadata", "name"),
	}
}

// Compare returns what an instance would do to the stored CRD, which is nil if there is none. It sends no request.
// Its error is an *InvalidError.
func Compare(instance string, rule *rules.Rule, stored map[string]any) (Change, error) {
	owner, hash, _ := strings.Cut(object.TextAt(stored, "metadata", "annotations", marks.DefinitionAnnotation), " ")
	switch {
	case stored == nil:
		return Create, nil
	case hash == jsonvalue.Hash(rule.Definition):
		return Unchanged, nil
	case owner == "", instance == marks.DefaultInstance && owner != instance:
		// The default instance is what a developer runs locally, so it must not take over a deployed instance's CRD.
		return Foreign, nil
	}
	if err := checkCompatible(stored, rule.Definition); err != nil {
		return Unchanged, &InvalidError{Position: rule.PositionOf("define"), Err: err}
	}
	return Update, nil
}

// Apply creates a rule's CRD if it is missing. If the CRD differs from the definition, Apply checks that updating it
// is safe, and with update set it also updates it. It returns what it did, which is Unchanged for a rule without
// `define`. The client must have the identity that the rule runs with.
func Apply(ctx context.Context, client *kube.Client, instance string, rule *rules.Rule, update bool) (Change, error) {
	if rule.Definition == nil {
		return Unchanged, nil
	}
	crds := client.Dynamic().Resource(apiextensionsV1.WithResource("customresourcedefinitions"))
	desired := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(rule.Definition)}
	var stored map[string]any
	switch found, err := crds.Get(ctx, desired.GetName(), metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		// Server-side apply ignores the resourceVersion when it creates. If someone else creates the CRD first, this
		// stale version causes a conflict, so their CRD is not overwritten.
		desired.SetResourceVersion("1")
	case err != nil:
		return Unchanged, err
	default:
		stored = found.Object
		desired.SetResourceVersion(found.GetResourceVersion())
	}
	change, err := Compare(instance, rule, stored)
	switch {
	case change == Unchanged, change == Foreign:
		return change, err
	case change == Update && !update:
		return Unchanged, nil
	}

	annotations := map[string]string{marks.DefinitionAnnotation: instance + " " + jsonvalue.Hash(rule.Definition)}
	maps.Copy(annotations, desired.GetAnnotations())
	desired.SetAnnotations(annotations)
	options := metav1.ApplyOptions{FieldManager: marks.ChildManager(instance), Force: true}
	switch _, err := crds.Apply(ctx, desired.GetName(), desired, options); {
	case apierrors.IsInvalid(err):
		return Unchanged, &InvalidError{Position: rule.PositionOf("define"), Err: err}
	case err != nil:
		return Unchanged, err
	}
	client.Forget(rule.Watch[0].Kind)
	return change, nil
}
