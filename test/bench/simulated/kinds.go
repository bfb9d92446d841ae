package simulated

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kind describes one resource of the server.
type kind struct {
	schema.GroupVersionKind
	plural                   string
	clusterScoped, hasStatus bool
	// selectable lists the fields, other than the name and the namespace, that a field selector may name.
	selectable []string
}

func servedKinds() []kind {
	of := schema.FromAPIVersionAndKind
	return []kind{
		{GroupVersionKind: of("v1", "ConfigMap"), plural: "configmaps"},
		{GroupVersionKind: of("v1", "Event"), plural: "events"},
		{GroupVersionKind: of("v1", "Namespace"), plural: "namespaces", clusterScoped: true},
		{GroupVersionKind: of("v1", "Pod"), plural: "pods", hasStatus: true, selectable: []string{podPhase, podNode}},
		{GroupVersionKind: of("v1", "Secret"), plural: "secrets", selectable: []string{"type"}},
		{GroupVersionKind: of("v1", "Service"), plural: "services", hasStatus: true},
		{GroupVersionKind: of("apps/v1", "Deployment"), plural: "deployments", hasStatus: true},
		{GroupVersionKind: of("coordination.k8s.io/v1", "Lease"), plural: "leases"},
		{GroupVersionKind: of("test.example/v1", "Widget"), plural: "widgets", hasStatus: true},
		{
			GroupVersionKind: of("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
			plural:           "customresourcedefinitions", clusterScoped: true,
		},
	}
}

const (
	podPhase = "status.phase"
	podNode  = "spec.nodeName"
)

func (k kind) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.plural}
}

// root returns the path of the kind's group version.
func (k kind) root() string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.GroupVersion().String()
}

func (k kind) apiResources() []metav1.APIResource {
	resource := metav1.APIResource{
		Name: k.plural, Kind: k.Kind, Namespaced: !k.clusterScoped,
		Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
	}
	if !k.hasStatus {
		return []metav1.APIResource{resource}
	}
	status := resource
	status.Name, status.Verbs = k.plural+"/status", []string{"get", "patch", "update"}
	return []metav1.APIResource{resource, status}
}

// serveDiscovery adds the paths that describe the kinds.
func serveDiscovery(mux *http.ServeMux, kinds []kind) {
	meta := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	groups := &metav1.APIGroupList{TypeMeta: meta("APIGroupList")}
	lists := map[string]*metav1.APIResourceList{}
	for _, k := range kinds {
		groupVersion := k.GroupVersion().String()
		if lists[k.root()] == nil {
			lists[k.root()] = &metav1.APIResourceList{TypeMeta: meta("APIResourceList"), GroupVersion: groupVersion}
			if k.Group != "" {
				versions := []metav1.GroupVersionForDiscovery{{GroupVersion: groupVersion, Version: k.Version}}
				groups.Groups = append(groups.Groups, metav1.APIGroup{Name: k.Group, Versions: versions})
			}
		}
		lists[k.root()].APIResources = slices.Concat(lists[k.root()].APIResources, k.apiResources())
	}
	serve := func(path string, document any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { respondWith(w, http.StatusOK, document) })
	}
	serve("/api", &metav1.APIVersions{TypeMeta: meta("APIVersions"), Versions: []string{"v1"}})
	serve("/apis", groups)
	for path, list := range lists {
		serve(path, list)
	}
}
