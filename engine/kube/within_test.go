package kube

import (
	"strings"
	"testing"
)

func TestWhichRequestsAreWithinANamespace(t *testing.T) {
	for request, want := range map[string]bool{
		"GET /api/v1/namespaces/a/secrets":                        true,
		"PATCH /apis/apps/v1/namespaces/a/deployments/web/status": true,
		"GET /api/v1/namespaces/a":                                true,
		"POST " + accessReviewPath:                                true,
		"PATCH /api/v1/namespaces/a":                              false,
		"PUT /api/v1/namespaces/a/finalize":                       false,
		"GET /api/v1/namespaces":                                  false,
		"GET /api/v1/secrets":                                     false,
		"GET /api/v1/namespaces/ab/secrets":                       false,
		"GET /api/v1/namespaces/a/../b/secrets":                   false,
		"GET /api/v1/nodes/namespaces/a/x":                        false,
		"GET /apis/example.com/namespaces/a/x/y":                  false,
		"GET /apis/example.com/v1/namespaces/a":                   false,
		"GET /metrics":                                            false,
	} {
		if method, path, _ := strings.Cut(request, " "); isWithin("a", method, path) != want {
			t.Errorf("%s: want %v", request, want)
		}
	}
}
