package writeguard

import (
	"fmt"
	"testing"
)

func TestParsePath(t *testing.T) {
	for path, want := range map[string]string{
		"/api/v1/namespaces":                                 "namespaces  v1 ",
		"/api/v1/namespaces/a":                               "namespaces a v1 ",
		"/api/v1/namespaces/a/status":                        "namespaces a v1 status",
		"/api/v1/namespaces/a/finalize":                      "namespaces a v1 finalize",
		"/api/v1/namespaces/a/pods":                          "pods a/ v1 ",
		"/api/v1/namespaces/a/pods/status":                   "pods a/status v1 ",
		"/api/v1/namespaces/a/pods/b/eviction":               "pods a/b v1 eviction",
		"/api/v1/nodes/namespaces":                           "nodes namespaces v1 ",
		"/apis/apps/v1/namespaces/a/deployments/b/scale":     "deployments.apps a/b v1 scale",
		"/apis/a.example/v2/namespaces/a/status/b":           "status.a.example a/b v2 ",
		"/apis/rbac.authorization.k8s.io/v1/clusterroles/a:": "clusterroles.rbac.authorization.k8s.io a: v1 ",
		"/apis/apps/v1":                                      "",
		"/logs/a/b/c":                                        "",
	} {
		got := ""
		if at, version, subresource, ok := parsePath(path); ok {
			got = fmt.Sprint(at, " ", version, " ", subresource)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
