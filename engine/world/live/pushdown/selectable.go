package pushdown

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// builtinFields lists the fields that the API server accepts in a field selector, besides the name and the namespace.
// It leaves out those whose value is not simply that of the field of the same name, such as an Event's source.
var builtinFields = map[schema.GroupVersionKind][]string{
	podKind: {
		"spec.hostNetwork", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName",
		"status.nominatedNodeName", "status.phase", "status.podIP",
	},
	{Version: "v1", Kind: "Event"}: {
		"involvedObject.apiVersion", "involvedObject.fieldPath", "involvedObject.kind", "involvedObject.name",
		"involvedObject.namespace", "involvedObject.uid", "reason", "reportingComponent", "type",
	},
	{Group: "events.k8s.io", Version: "v1", Kind: "Event"}: {
		"reason", "regarding.apiVersion", "regarding.fieldPath", "regarding.kind", "regarding.name",
		"regarding.namespace", "regarding.uid", "reportingController", "type",
	},
	{Version: "v1", Kind: "Namespace"}: {"status.phase"},
	{Version: "v1", Kind: "Node"}:      {"spec.unschedulable"},
	{Version: "v1", Kind: "Secret"}:    {"type"},
	{Version: "v1", Kind: "Service"}:   {"spec.clusterIP", "spec.type"},
	{Group: "certificates.k8s.io", Version: "v1", Kind: "CertificateSigningRequest"}: {"spec.signerName"},
}

// podPhases lists all values of a Pod's status.phase. A field selector has no sets, but it can exclude the others.
var podPhases = []corev1.PodPhase{
	corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown,
}

// NeedsSchema reports whether the Filter of a kind depends on the selectableFields in its published schema.
func (p Predicate) NeedsSchema(kind schema.GroupVersionKind) bool {
	_, _, builtin := openapi.Builtin(kind)
	return !builtin && slices.ContainsFunc(p.constraints, isOutsideMetadata)
}

// selectableType returns the OpenAPI type of a field that the server can select by, and "" for any other field.
// published is the schema of a custom resource, or nil.
func selectableType(resource object.Resource, published *openapi.Schema, path fields.Path) string {
	field := strings.Join(path, ".")
	switch {
	case strings.Count(field, ".") != len(path)-1:
		return "" // A key with a dot in it would be read as two.
	case field == "metadata.name", field == "metadata.namespace" && resource.Namespaced:
		return openapi.TypeString
	case slices.Contains(builtinFields[resource.Kind], field):
		published, _, _ = openapi.Builtin(resource.Kind)
	case !published.IsSelectable(field):
		return ""
	}
	for _, key := range path {
		published, _ = published.Field(key)
	}
	return published.Type()
}
