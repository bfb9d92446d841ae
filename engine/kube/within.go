package kube

import (
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const accessReviewPath = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

// checkWithin refuses a request that a client from AsWithin must not send, as the API server would refuse one without
// a permission. Every request of such a client passes here, whichever part of the engine makes it.
func (t apiTransport) checkWithin(request *http.Request) error {
	if t.namespace == "" || isWithin(t.namespace, request.Method, strings.TrimPrefix(request.URL.Path, t.server.Path)) {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusForbidden,
		Reason:  metav1.StatusReasonForbidden,
		Message: "a tenant rule works only in namespace " + t.namespace,
	}}
}

// isWithin reports whether a request is about objects in a namespace. It also accepts reading the Namespace itself,
// and asking for one's own permissions.
func isWithin(namespace, method, urlPath string) bool {
	switch urlPath {
	case accessReviewPath:
		return method == http.MethodPost
	case "/api/v1/namespaces/" + namespace:
		return method == http.MethodGet
	}
	// A path is /api/VERSION/namespaces/NAMESPACE/RESOURCE..., or the same with /apis/GROUP for /api.
	segments := strings.Split(urlPath, "/")
	at := 3
	if strings.HasPrefix(urlPath, "/apis/") {
		at = 4
	}
	if path.Clean(urlPath) != urlPath || !strings.HasPrefix(urlPath, "/api") || len(segments) < at+3 {
		return false
	}
	ofNamespace := segments[at+2] == "status" || segments[at+2] == "finalize"
	return segments[at] == "namespaces" && segments[at+1] == namespace && !ofNamespace
}
