package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/object"
)

// Request is one call on a resource, with a raw body.
type Request struct {
	// Method defaults to GET.
	Method   string
	Resource object.Resource
	// Namespace is ignored for a cluster-scoped resource.
	Namespace string
	// Name may be empty only for GET and POST, so that no request can delete a whole collection.
	Name        string
	Subresource string
	Query       url.Values
	// ContentType and Accept default to JSON.
	ContentType, Accept string
	Body                []byte
}

// Do sends a request and returns the body of the response. If the API server asks the client to retry later, Do
// retries until its timeout.
//
// An error response is an *apierrors.StatusError, wrapped in a *DeniedError if it is a 403. A NotFound error always
// names an object: see IsUnknownPath. No response, or one that is not the API server's own, is an *UnreachableError.
//
// Do carries every write of a pass. It calls the transport directly, because client-go's rest.Request would add a fifth
// to all that the engine allocates.
func (c *Client) Do(ctx context.Context, request Request) ([]byte, error) {
	built, err := request.build(ctx, c.transport.server)
	if err != nil {
		return nil, err
	}
	_, body, err := c.transport.exchange(built) //nolint:bodyclose // exchange has read and closed the body.
	if err != nil {
		return nil, c.requestError(ctx, err, request.permission())
	}
	return body, nil
}

// Fetch is Do, and also decodes the JSON response.
func Fetch[T any](ctx context.Context, client *Client, request Request) (response T, err error) {
	body, err := client.Do(ctx, request)
	if err == nil {
		err = json.Unmarshal(body, &response)
	}
	return response, err
}

// Stream is Do for a list or a watch. Once the response has begun, only ctx limits its time. The caller must close
// the body.
func (c *Client) Stream(ctx context.Context, request Request) (body io.ReadCloser, contentType string, err error) {
	built, err := request.build(ctx, c.transport.server)
	if err != nil {
		return nil, "", err
	}
	response, err := c.transport.open(built)
	if err != nil {
		return nil, "", c.requestError(ctx, err, request.permission())
	}
	return response.Body, response.Header.Get("Content-Type"), nil
}

// build converts the request to one of net/http.
func (r Request) build(ctx context.Context, server *url.URL) (*http.Request, error) {
	path, err := r.path()
	if err != nil {
		return nil, err
	}
	var body io.Reader
	if r.ContentType == string(types.ApplyYAMLPatchType) {
		body = bytes.NewReader(applyBody(r.Body))
	} else if len(r.Body) > 0 {
		body = bytes.NewReader(r.Body)
	}
	built, err := http.NewRequestWithContext(ctx, r.method(), "", body)
	if err != nil {
		return nil, err
	}
	*built.URL = url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path + path, RawQuery: r.Query.Encode()}
	built.Header.Set("Accept", cmp.Or(r.Accept, runtime.ContentTypeJSON))
	if body != nil {
		built.Header.Set("Content-Type", cmp.Or(r.ContentType, runtime.ContentTypeJSON))
	}
	return built, nil
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

func (r Request) namespace() string {
	if !r.Resource.Namespaced {
		return ""
	}
	return r.Namespace
}

// path returns the request's URL path. Every part of it may come from an expression, so it checks more than
// client-go does: that also accepts a DELETE without a name, and a group or version that contains "..".
func (r Request) path() (string, error) {
	method := r.method()
	kind := r.Resource.Kind
	onCollection := r.Name == "" && r.Subresource == ""
	isList := onCollection && method == http.MethodGet
	isCreate := onCollection && method == http.MethodPost
	switch {
	case r.Resource.Plural == "":
		return "", badRequest("%s of %s names no resource", method, kind.Kind)
	case r.Name == "" && !isList && !isCreate:
		return "", badRequest("%s of a %s needs a name", method, kind.Kind)
	case r.Resource.Namespaced && r.Namespace == "" && !isList:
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

// joinPath appends the segments that are not empty. It rejects a segment that would address something else, such
// as ".." or "name/exec".
func joinPath(root string, segments ...string) (string, error) {
	var path strings.Builder
	path.Grow(128)
	path.WriteString(root)
	for _, segment := range segments {
		if segment == "" {
			continue
		}
		if problems := rest.IsValidPathSegmentName(segment); len(problems) > 0 {
			return "", badRequest("the name %q %s", segment, problems[0])
		}
		path.WriteByte('/')
		path.WriteString(segment)
	}
	return path.String(), nil
}

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}
