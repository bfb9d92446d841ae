package kube

// This file tells the API server's own responses from those of a proxy, an ingress or a load balancer in front of it.
// Such a response says nothing about the cluster, so it becomes an *UnreachableError, whatever its status code.

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AuditIDHeader is set by the API server on each of its responses. A proxy may remove it.
const AuditIDHeader = "Audit-Id"

// unknownPathError is a 404 that names no object. It is not a NotFound status error, because it does not prove that any
// object is absent: the resource may have been uninstalled, or a proxy may have lost its route.
type unknownPathError struct {
	message string
	// fromServer is true if the response has the API server's own header.
	fromServer bool
}

func (e *unknownPathError) Error() string { return e.message }

// IsUnknownPath reports whether an error is a 404 for a whole resource or API group, and not for one object. Only
// discovery can tell whether the resource is really gone.
func IsUnknownPath(err error) bool { return errors.As(err, new(*unknownPathError)) }

// judge returns nil for a response whose headers show a success. Otherwise it consumes the response, and returns the
// error that it stands for.
func (t apiTransport) judge(request *http.Request, response *http.Response) error {
	code := response.StatusCode
	fromServer := response.Header.Get(AuditIDHeader) != ""
	if fromServer {
		t.sendsAuditID.Store(true)
	}
	if code/100 == 2 {
		if age := response.Header.Get("Age"); age != "" && age != "0" {
			_ = response.Body.Close()
			return t.foreign(code, "a cached response that is "+age+" seconds old")
		}
		return nil
	}
	status, isStatus := statusError(request.Method, response)
	details := status.ErrStatus.Details
	switch {
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		// These mean "try again later", whoever sends them.
		return status
	case code == http.StatusNotFound && !fromServer && t.sendsAuditID.Load():
		return t.foreign(code, status.Error())
	case code == http.StatusNotFound && (!isStatus || details == nil || details.Name == ""):
		return &unknownPathError{message: status.Error(), fromServer: fromServer}
	case !isStatus:
		return t.foreign(code, status.Error())
	}
	return status
}

func (t apiTransport) foreign(code int, text string) error {
	err := fmt.Errorf("the response with status %d is not the API server's own: %s", code, text)
	return &UnreachableError{Server: t.address(), Err: err}
}

// checkBody fails if a successful response on a resource does not hold what the API server returns for the request.
func (t apiTransport) checkBody(request *http.Request, code int, body []byte) error {
	name, isResource := objectName(strings.TrimPrefix(request.URL.Path, t.server.Path))
	if isResource && !answers(request.Method, name, body) {
		// The body is not quoted, because it may be part of a Secret.
		return t.foreign(code, "it does not hold what was asked for")
	}
	return nil
}

// objectName returns the name in the path of a request, which is empty for a collection. It also reports whether the
// path is that of a resource, and not for example of discovery.
func objectName(path string) (name string, isResource bool) {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case segments[0] == "api" && len(segments) > 2:
		segments = segments[2:]
	case segments[0] == "apis" && len(segments) > 3:
		segments = segments[3:]
	default:
		return "", false
	}
	if len(segments) > 2 && segments[0] == "namespaces" && segments[2] != "status" && segments[2] != "finalize" {
		segments = segments[2:]
	}
	if len(segments) > 1 {
		name = segments[1]
	}
	return name, true
}

// answers reports whether a body can be the API server's successful response to a request for a named object, or for a
// collection if the name is empty.
func answers(method, name string, body []byte) bool {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	err := json.Unmarshal(body, &head, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	switch {
	case err != nil, head.APIVersion == "", head.Kind == "":
		return false
	case head.APIVersion == "v1" && head.Kind == "Status":
		// A deletion or an eviction can succeed with a Status in place of the object.
		status, _ := DecodeStatus(body)
		returnsStatus := method == http.MethodDelete || method == http.MethodPost && name != ""
		return returnsStatus && status.Status == metav1.StatusSuccess
	case method == http.MethodPost:
		return true
	}
	return head.Metadata.Name == name
}

// IsMissingObject reports whether an error is the API server's 404 for the object of this name, and not for example for
// its namespace.
func IsMissingObject(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(status) {
		return false
	}
	details := status.ErrStatus.Details
	return details != nil && details.Name == name
}
