package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/object"
)

// openTimeout bounds the wait for a stream to begin. The server gives up on a list after a minute.
const openTimeout = 70 * time.Second

// Request is one call on a resource. Method defaults to GET, and ContentType
// and Accept to JSON. Namespace is ignored for a cluster-scoped resource. Only
// GET and POST may go without a Name, so no request deletes a whole collection.
type Request struct {
	Method                       string
	Resource                     object.Resource
	Namespace, Name, Subresource string
	Query                        url.Values
	ContentType, Accept          string
	Body                         []byte
}

// Do sends a request and gives the body of the answer. A refusal is a
// Kubernetes status error, within a *DeniedError if it is a 403; no answer is
// an *UnreachableError. When the server asks for a pause, Do tries again as
// long as its timeout allows.
func (c *Client) Do(ctx context.Context, request Request) ([]byte, error) {
	call, err := request.call()
	if err != nil {
		return nil, err
	}
	body, err := c.fetch(ctx, call)
	if err != nil {
		return nil, c.explainDenial(request, err)
	}
	return body, nil
}

// Stream is Do for a list or a watch: once the answer begins, only ctx limits
// its time. The caller closes the body.
func (c *Client) Stream(ctx context.Context, request Request) (body io.ReadCloser, contentType string, err error) {
	call, err := request.call()
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(openTimeout, func() { cancel(context.DeadlineExceeded) })
	defer timer.Stop()
	response, err := c.open(ctx, call) //nolint:bodyclose // The caller closes it.
	if err != nil {
		cancel(nil)
		return nil, "", c.explainDenial(request, err)
	}
	return stream{response.Body, cancel}, response.Header.Get("Content-Type"), nil
}

// stream is a body that releases its context when it is closed.
type stream struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (s stream) Close() error {
	defer s.cancel(nil)
	return s.ReadCloser.Close()
}

func (r Request) call() (call, error) {
	path, err := r.path()
	return call{
		method: r.method(), path: path, query: r.Query.Encode(),
		contentType: r.ContentType, accept: r.Accept, body: r.Body, long: r.Query.Has("watch") || r.Query.Has("continue"),
		// An eviction's 429 speaks of a disruption budget, not of load.
		once: r.Subresource == "eviction",
	}, err
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

func (r Request) namespace() string {
	if !r.Resource.Namespaced {
		return ""
	}
	return r.Namespace
}

func (r Request) path() (string, error) {
	method, kind := r.method(), r.Resource.Kind
	onCollection := r.Name == "" && r.Subresource == ""
	switch {
	case r.Resource.Plural == "":
		return "", badRequest("%s of %s names no resource", method, kind.Kind)
	case r.Name == "" && (!onCollection || method != http.MethodGet && method != http.MethodPost):
		return "", badRequest("%s of a %s needs a name", method, kind.Kind)
	case r.Resource.Namespaced && r.Namespace == "" && (!onCollection || method != http.MethodGet):
		return "", badRequest("%s of %s %q needs a namespace", method, kind.Kind, r.Name)
	}
	root, err := versionPath(kind.GroupVersion())
	if err != nil {
		return "", err
	}
	if namespace := r.namespace(); namespace != "" {
		return joinPath(root, "namespaces", namespace, r.Resource.Plural, r.Name, r.Subresource)
	}
	return joinPath(root, r.Resource.Plural, r.Name, r.Subresource)
}

func versionPath(version schema.GroupVersion) (string, error) {
	switch {
	case version.Version == "":
		return "", badRequest("the apiVersion %q has no version", version)
	case version.Group == "":
		return joinPath("/api", version.Version)
	}
	return joinPath("/apis", version.Group, version.Version)
}

// joinPath appends the segments that are not empty, and refuses one that would address something else.
func joinPath(root string, segments ...string) (string, error) {
	var path strings.Builder
	path.Grow(128)
	path.WriteString(root)
	for _, segment := range segments {
		if segment == "" {
			continue
		}
		if faults := rest.IsValidPathSegmentName(segment); len(faults) > 0 {
			return "", badRequest("the name %q %s", segment, faults[0])
		}
		path.WriteByte('/')
		path.WriteString(segment)
	}
	return path.String(), nil
}

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}
