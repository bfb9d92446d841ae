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

// Builtin describes a kind that Kubernetes itself serves, as of the version of k8s.io/api that is linked.
func Builtin(kind schema.GroupVersionKind) (*Schema, Info, bool) {
	describe, ok := builtins()[kind]
	if !ok {
		return nil, Info{}, false
	}
	described := describe()
	return described.Schema, described.Info, true
}

// BuiltinKinds lists the kinds that Builtin describes, sorted. It includes versions that servers no longer serve.
func BuiltinKinds() []schema.GroupVersionKind {
	return slices.SortedFunc(maps.Keys(builtins()), func(a, b schema.GroupVersionKind) int {
		return cmp.Compare(a.String(), b.String())
	})
}

// RemovedIn gives the minor version of Kubernetes that stops serving a built-in kind, or 0.
func RemovedIn(kind schema.GroupVersionKind) (minor int) {
	empty, _ := scheme.Scheme.New(kind)
	if early, ok := empty.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		_, minor = early.APILifecycleRemoved()
	}
	return minor
}

// builtins describes each kind when it is first asked for.
var builtins = sync.OnceValue(func() map[schema.GroupVersionKind]func() Kind {
	all := map[schema.GroupVersionKind]func() Kind{}
	for kind, t := range scheme.Scheme.AllKnownTypes() {
		if reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]()) {
			all[kind] = sync.OnceValue(func() Kind { return describeBuiltin(kind, t) })
		}
	}
	// The types of these two live in the servers' own modules, which are not linked.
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

func describeBuiltin(kind schema.GroupVersionKind, t reflect.Type) Kind {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	status, ok := t.FieldByName("Status")
	isRequest := strings.HasSuffix(kind.Kind, "Review") || kind.Kind == "TokenRequest" || kind.Kind == "Scale"
	return Kind{Schema: reflector{}.schema(t), Info: Info{
		Plural:     resource.Resource,
		Namespaced: !clusterScoped(kind.Kind),
		HasStatus:  ok && status.Type.Kind() != reflect.String && !isRequest,
	}}
}

// clusterScoped says what the Go types do not. Tests compare it with client-go's clients and with a real server.
func clusterScoped(kind string) bool {
	switch kind {
	case "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
		"ClusterTrustBundle", "ComponentStatus", "DeviceClass", "DeviceTaintRule", "FlowSchema", "IPAddress",
		"IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"Namespace", "Node", "PersistentVolume", "PriorityClass", "PriorityLevelConfiguration",
		"ResourcePoolStatusRequest", "ResourceSlice", "RuntimeClass", "SelfSubjectAccessReview", "SelfSubjectReview",
		"SelfSubjectRulesReview", "ServiceCIDR", "StorageClass", "StorageVersion", "StorageVersionMigration",
		"SubjectAccessReview", "TokenReview", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass":
		return true
	}
	return false
}
