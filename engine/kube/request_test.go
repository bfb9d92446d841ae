package kube

import (
	"net/url"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

var (
	pods        = core("Pod", "pods")
	nodes       = object.Resource{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, Plural: "nodes"}
	deployments = object.Resource{
		Kind:       schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Plural:     "deployments",
		Namespaced: true,
	}
)

func TestPathAndPermission(t *testing.T) {
	for _, c := range []struct {
		request          Request
		path, permission string
	}{
		{Request{Resource: pods}, "/api/v1/pods", "list pods"},
		{Request{Resource: pods, Namespace: "a", Name: "b"}, "/api/v1/namespaces/a/pods/b", `get pods "b" in namespace a`},
		{Request{Method: "POST", Resource: pods, Namespace: "a"}, "/api/v1/namespaces/a/pods", "create pods in namespace a"},
		{Request{Method: "PUT", Resource: nodes, Namespace: "a", Name: "b"}, "/api/v1/nodes/b", `update nodes "b"`},
		{
			Request{Method: "PATCH", Resource: deployments, Namespace: "a", Name: "b", Subresource: "scale"},
			"/apis/apps/v1/namespaces/a/deployments/b/scale", `patch deployments.apps/scale "b" in namespace a`,
		},
		{
			Request{Resource: nodes, Query: url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=b"}}},
			"/api/v1/nodes", `watch nodes "b"`,
		},
	} {
		if path, err := c.request.path(); path != c.path || err != nil {
			t.Errorf("got %q, %v; want %q", path, err, c.path)
		}
		if permission := c.request.permission().String(); permission != c.permission {
			t.Errorf("%s needs %q; want %q", c.path, permission, c.permission)
		}
	}
}

func TestARequestNeverAddressesSomethingElse(t *testing.T) {
	for _, c := range []struct {
		request Request
		want    string
	}{
		{Request{Method: "DELETE", Resource: pods, Namespace: "a"}, "needs a name"},
		{Request{Method: "PATCH", Resource: nodes}, "needs a name"},
		{Request{Resource: nodes, Subresource: "status"}, "needs a name"},
		{Request{Method: "DELETE", Resource: pods, Name: "b"}, "needs a namespace"},
		{Request{Method: "POST", Resource: pods}, "needs a namespace"},
		{Request{Method: "DELETE", Resource: pods, Namespace: "a", Name: ".."}, "may not be '..'"},
		{Request{Resource: pods, Namespace: "a", Name: "b/exec"}, "may not contain '/'"},
		{Request{Resource: pods, Namespace: "a%2f"}, "may not contain '%'"},
		{Request{Name: "b"}, "names no resource"},
		{Request{Resource: object.Resource{Plural: "pods"}}, "has no version"},
	} {
		if path, err := c.request.path(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v returns %q, %v; want an error with %q", c.request, path, err, c.want)
		}
	}
}
