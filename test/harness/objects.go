package harness

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/objects"
)

// Apply applies YAML documents with server-side apply, and returns the last resulting object. The default namespace is
// $NS.
func (h *Test) Apply(text string) objects.Object {
	h.t.Helper()
	applied, err := h.Client.Apply(h.Context(), h.Expand(text))
	h.Must(err)
	if len(applied) == 0 {
		h.t.Fatal("there is no object in the text to apply")
	}
	return applied[len(applied)-1]
}

// Put applies the object that ref names, with these other fields: h.Put("ConfigMap/a", `data: {k: v}`).
func (h *Test) Put(ref, fields string) objects.Object {
	h.t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{}}
	if fields != "" {
		object = h.parse(fields)
	}
	live, err := h.Client.Put(h.Context(), h.Expand(ref), object)
	h.Must(err)
	return live
}

// Widget applies a Widget with these other fields: h.Widget("a", `spec: {size: 3}`).
func (h *Test) Widget(name, fields string) objects.Object {
	h.t.Helper()
	return h.Put("Widget.test.example/"+name, fields)
}

// Pod applies a Pod with this metadata, such as `labels: {app: a}`. It is never scheduled, so it is deleted without a
// grace period.
func (h *Test) Pod(name, metadata string) objects.Object {
	h.t.Helper()
	return h.Put("Pod/"+name, "{metadata: {"+metadata+"}, spec: {containers: [{name: main, image: app}]}}")
}

// NewKind creates a CRD for a namespaced kind in $GROUP/v1, whose schema preserves unknown fields.
func (h *Test) NewKind(kind string) {
	h.t.Helper()
	h.Apply(objects.CRD(h.Group, kind, "Namespaced"))
}

// AwaitGarbageCollector returns once the garbage collector knows a new kind.
// Until then it may take 30 seconds to act on owner references to that kind.
func (h *Test) AwaitGarbageCollector(kind string) {
	h.t.Helper()
	h.AwaitKind(kind)
	mapping, err := h.Client.Mapping(h.Expand(kind))
	h.Must(err)
	h.Must(h.Cluster.AwaitGarbageCollector(h.Context(), mapping.Resource.Group, mapping.Resource.Resource))
}

// Get returns an object, which must exist.
func (h *Test) Get(ref string) objects.Object {
	h.t.Helper()
	object, err := h.Client.Get(h.Context(), h.Expand(ref))
	h.Must(err)
	h.markRead(object)
	return object
}

// Field returns a field of an object as text. See [objects.Field] for the syntax of path.
func (h *Test) Field(ref, path string) string {
	h.t.Helper()
	return objects.Field(h.Get(ref), path)
}

// Exists reports whether an object exists now.
func (h *Test) Exists(ref string) bool {
	h.t.Helper()
	_, err := h.Client.Get(h.Context(), h.Expand(ref))
	if apierrors.IsNotFound(err) {
		return false
	}
	h.Must(err)
	return true
}

// List returns the objects of "Kind", "Kind/namespace" or "Kind/*" that match a label selector.
func (h *Test) List(kind, selector string) []objects.Object {
	h.t.Helper()
	list, err := h.Client.List(h.Context(), h.Expand(kind), h.Expand(selector))
	h.Must(err)
	h.markRead(list...)
	return list
}

// Patch sends YAML as a merge patch, or as a JSON patch if it is a list.
func (h *Test) Patch(ref, patch string, subresources ...string) objects.Object {
	h.t.Helper()
	object, err := h.Client.Patch(h.Context(), h.Expand(ref), h.Expand(patch), subresources...)
	h.Must(err)
	return object
}

// SetStatus merges fields into an object's status: h.SetStatus("Pod/a", `phase: Running`).
func (h *Test) SetStatus(ref, fields string) objects.Object {
	h.t.Helper()
	patch, err := yaml.Marshal(map[string]any{"status": h.parse(fields).Object})
	h.Must(err)
	return h.Patch(ref, string(patch), "status")
}

// RollOut reports all the replicas of a Deployment as available, as its controller would.
func (h *Test) RollOut(ref string) {
	h.t.Helper()
	h.Await(ref, "")
	h.Must(h.Client.RollOut(h.Context(), h.Expand(ref)))
}

// Delete deletes an object with background propagation, and does not wait for it to go.
func (h *Test) Delete(ref string) {
	h.t.Helper()
	h.DeleteWith(ref, metav1.DeletePropagationBackground)
}

// DeleteWith deletes an object with a propagation policy, such as "Orphan" or "Foreground".
func (h *Test) DeleteWith(ref string, propagation metav1.DeletionPropagation) {
	h.t.Helper()
	h.Must(h.Client.Delete(h.Context(), h.Expand(ref), propagation))
}
