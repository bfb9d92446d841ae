package openapi

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Builtin returns the schema and resource information of a built-in kind, according to the linked version of
// k8s.io/api. It returns false for any other kind.
func Builtin(kind schema.GroupVersionKind) (*Schema, Info, bool) {
	describe, ok := builtins()[kind]
	if !ok {
		return nil, Info{}, false
	}
	described := describe()
	return described.Schema, described.Info, true
}

// BuiltinKinds returns the sorted kinds that Builtin knows, including versions that Kubernetes has removed.
func BuiltinKinds() []schema.GroupVersionKind {
	return slices.SortedFunc(maps.Keys(builtins()), func(a, b schema.GroupVersionKind) int {
		return cmp.Compare(a.String(), b.String())
	})
}

// RemovedIn returns the minor version of Kubernetes in which a built-in kind is removed, or 0 if no removal is planned.
func RemovedIn(kind schema.GroupVersionKind) (minor int) {
	empty, _ := scheme.Scheme.New(kind)
	if prerelease, ok := empty.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		_, minor = prerelease.APILifecycleRemoved()
	}
	return minor
}

// builtins maps each built-in kind to a function that builds its description on first use.
var builtins = sync.OnceValue(func() map[schema.GroupVersionKind]func() Kind {
	all := map[schema.GroupVersionKind]func() Kind{}
	for kind, t := range scheme.Scheme.AllKnownTypes() {
		if reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]()) {
			all[kind] = sync.OnceValue(func() Kind { return describeBuiltin(kind, t) })
		}
	}
	// The Go types of these two kinds are in modules that are not linked, so their spec and status are not described.
	for plural, kind := range map[string]schema.GroupVersionKind{
		"customresourcedefinitions": {Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
		"apiservices":               {Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	} {
		all[kind] = sync.OnceValue(func() Kind {
			top := &Schema{fields: map[string]*Schema{"spec": nil, "status": nil}}
			return Kind{Schema: asResource(top), Info: Info{Plural: plural, HasStatus: true}}
		})
	}
	return all
})

// describeBuiltin derives a kind's description from its Go type.
func describeBuiltin(kind schema.GroupVersionKind, t reflect.Type) Kind {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	status, ok := t.FieldByName("Status")
	// These kinds have a status field that holds the response to a request, but no status subresource.
	isRequest := strings.HasSuffix(kind.Kind, "Review") || kind.Kind == "TokenRequest" || kind.Kind == "Scale"
	return Kind{Schema: reflector{}.schema(t), Info: Info{
		Plural:     resource.Resource,
		Namespaced: !slices.Contains(clusterScopedKinds, kind.Kind),
		HasStatus:  ok && status.Type.Kind() != reflect.String && !isRequest,
	}}
}

// clusterScopedKinds lists the built-in kinds that are cluster-scoped, which cannot be derived from their Go types.
// Tests compare this list with client-go's typed clients and with a real API server.
var clusterScopedKinds = []string{
	"CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "ComponentStatus", "DeviceClass", "DeviceTaintRule", "FlowSchema", "IPAddress",
	"IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
	"Namespace", "Node", "PersistentVolume", "PriorityClass", "PriorityLevelConfiguration",
	"ResourcePoolStatusRequest", "ResourceSlice", "RuntimeClass", "SelfSubjectAccessReview", "SelfSubjectReview",
	"SelfSubjectRulesReview", "ServiceCIDR", "StorageClass", "StorageVersion", "StorageVersionMigration",
	"SubjectAccessReview", "TokenReview", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
}
