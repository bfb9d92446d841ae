// Package crd checks and applies the CustomResourceDefinition that a rule declares with `define`.
package crd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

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
// it changes the type or scope of stored objects. Retrying does not help.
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

// Outcome is what an instance does, or would do, to a rule's CRD.
type Outcome struct {
	Change Change
	// Merged holds the CRD that is applied. It is zero if the CRD is someone else's.
	Merged
}

// Plan returns what an instance would do to the stored CRD, which is nil if there is none. It sends no request.
// Its error is an *InvalidError.
func Plan(instance string, rule *rules.Rule, stored map[string]any) (Outcome, error) {
	if stored == nil {
		return Outcome{Change: Create, Merged: Merged{CRD: rule.Definition}}, nil
	}
	owner, hash := lastWrite(stored)
	merged, err := Merge(stored, rule.Definition)
	switch {
	case hash == jsonvalue.Hash(rule.Definition):
		// Someone may have edited the CRD by hand since, to prepare a change of type. That must not stop the rule.
		return Outcome{Change: Unchanged, Merged: merged}, nil
	case owner == "", instance == marks.DefaultInstance && owner != instance:
		// The default instance is what a developer runs locally, so it must not take over a deployed instance's CRD.
		return Outcome{Change: Foreign}, nil
	case err != nil:
		return Outcome{}, &InvalidError{Position: rule.PositionOf("define"), Err: err}
	}
	return Outcome{Change: Update, Merged: merged}, nil
}

// lastWrite returns the instance that last wrote a CRD, and the hash of the definition that it wrote.
func lastWrite(stored map[string]any) (instance, hash string) {
	instance, hash, _ = strings.Cut(object.TextAt(stored, "metadata", "annotations", marks.DefinitionAnnotation), " ")
	return instance, hash
}

// Mode says how far Ensure changes a CRD that exists.
type Mode int

const (
	// ServeOnly at most adds the watched version. It is for a revision that has not been admitted yet.
	ServeOnly Mode = iota
	// UpdateOwn updates a CRD that this instance was the last to write. Two instances that define one kind differently
	// then do not overwrite each other at every start.
	UpdateOwn
	// UpdateAny also takes a CRD over from another instance.
	UpdateAny
)

// Ensure makes the API server serve the kind and version that a rule watches, and checks that the stored CRD may be
// updated. It also updates it, if the mode allows. It returns what it did, which is Unchanged for a rule without
// `define`. The client must have the identity that the rule runs with.
func Ensure(ctx context.Context, client *kube.Client, instance string, rule *rules.Rule, mode Mode) (Outcome, error) {
	if rule.Definition == nil {
		return Outcome{}, nil
	}
	w := writer{
		crds:     client.Dynamic().Resource(apiextensionsV1.WithResource("customresourcedefinitions")),
		instance: instance,
		rule:     rule,
	}
	var stored map[string]any
	if found, err := w.crds.Get(ctx, Ref(rule).Name, metav1.GetOptions{}); err == nil {
		stored = found.Object
	} else if !apierrors.IsNotFound(err) {
		return Outcome{}, err
	}
	outcome, err := Plan(instance, rule, stored)
	switch owner, _ := lastWrite(stored); {
	case outcome.Change == Unchanged, outcome.Change == Foreign:
		return outcome, err
	case outcome.Change == Create, mode == UpdateAny, mode == UpdateOwn && owner == instance:
		err = w.apply(ctx, stored, outcome.CRD)
	case versionNamed(stored, rule.Watch[0].Kind.Version)["served"] == true:
		return Outcome{}, nil
	default:
		err = w.serveWatchedVersion(ctx, stored)
	}
	if apierrors.IsInvalid(err) {
		return Outcome{}, &InvalidError{Position: rule.PositionOf("define"), Err: err}
	} else if err != nil {
		return Outcome{}, err
	}
	client.Forget(rule.Watch[0].Kind)
	return outcome, nil
}

// writer writes the CRD of one rule. Each write fails if the CRD has changed since it was read.
type writer struct {
	crds     dynamic.ResourceInterface
	instance string
	rule     *rules.Rule
}

func (w writer) apply(ctx context.Context, stored, crd map[string]any) error {
	desired := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(crd)}
	// Server-side apply ignores the resourceVersion when it creates. If someone else creates the CRD first, the stale
	// version 1 causes a conflict, so their CRD is not overwritten.
	desired.SetResourceVersion(cmp.Or(object.TextAt(stored, "metadata", "resourceVersion"), "1"))
	hash := jsonvalue.Hash(w.rule.Definition)
	desired.SetAnnotations(map[string]string{marks.DefinitionAnnotation: w.instance + " " + hash})
	options := metav1.ApplyOptions{FieldManager: marks.ChildManager(w.instance), Force: true}
	_, err := w.crds.Apply(ctx, desired.GetName(), desired, options)
	return err
}

// serveWatchedVersion adds the watched version as a copy of the storage version, and changes nothing else. A revision
// must read its objects before it can be admitted, and until then its schema must not apply.
func (w writer) serveWatchedVersion(ctx context.Context, stored map[string]any) error {
	name := w.rule.Watch[0].Kind.Version
	versions := versionsOf(stored)
	added := maps.Clone(versions[slices.IndexFunc(versions, func(v map[string]any) bool { return v["storage"] == true })])
	added["storage"] = added["name"] == name
	added["name"], added["served"] = name, true
	versions = slices.DeleteFunc(versions, func(v map[string]any) bool { return v["name"] == name })
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": object.TextAt(stored, "metadata", "resourceVersion")},
		"spec":     map[string]any{"versions": append(versions, added)},
	})
	if err == nil {
		options := metav1.PatchOptions{FieldManager: marks.ChildManager(w.instance)}
		_, err = w.crds.Patch(ctx, Ref(w.rule).Name, types.MergePatchType, patch, options)
	}
	return err
}
