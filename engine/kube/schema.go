package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/openapi"
)

// Schema gives a kind's schema from the OpenAPI v3 document of its group
// version. It stands until Forget. If the server publishes none, as for a
// moment after a CRD is made, it is nil, and is asked for again after a second.
func (c *Client) Schema(ctx context.Context, kind schema.GroupVersionKind) (*openapi.Schema, error) {
	return c.catalog.schemas.get(ctx, kind)
}

func (c *catalog) askSchema(ctx context.Context, kind schema.GroupVersionKind) (*openapi.Schema, error) {
	document, err := c.documents.get(ctx, kind.GroupVersion())
	if err != nil {
		return nil, fmt.Errorf("fetching the schemas of %s: %w", kind.GroupVersion(), err)
	}
	described, err := document.Schema(kind)
	if errors.Is(err, openapi.ErrNotDescribed) {
		return nil, nil
	}
	return described, err
}

// askDocument serves all the kinds of a group version that are asked about together. A document is large, so it is soon let go.
func (c *catalog) askDocument(ctx context.Context, version schema.GroupVersion) (openapi.Document, error) {
	path, err := versionPath(version)
	if err != nil {
		return openapi.Document{}, err
	}
	data, err := c.client.fetch(ctx, call{method: http.MethodGet, path: "/openapi/v3" + path})
	if apierrors.IsNotFound(err) {
		return openapi.Document{}, nil
	}
	if err != nil {
		return openapi.Document{}, err
	}
	defer time.AfterFunc(askEvery, func() { c.documents.forget(version) })
	return openapi.ParseDocument(data)
}

// Schemas gives the schema of a kind, or nil if it is not known.
type Schemas = func(schema.GroupVersionKind) *openapi.Schema

// Findings runs a check against schemas. Those at hand cost no request but may be
// older than the cluster's, so what they find is checked again on the cluster's own.
func Findings[T any](ctx context.Context, c *Client, check func(Schemas) []T) []T {
	found := check(func(kind schema.GroupVersionKind) *openapi.Schema {
		known, _, builtin := openapi.Builtin(kind)
		if !builtin {
			known, _ = c.Schema(ctx, kind) // A schema that cannot be had rules nothing out.
		}
		return known
	})
	if len(found) == 0 {
		return nil
	}
	fetched := map[schema.GroupVersionKind]bool{}
	return check(func(kind schema.GroupVersionKind) *openapi.Schema {
		if !fetched[kind] {
			fetched[kind] = true
			c.Forget(kind)
		}
		known, err := c.Schema(ctx, kind)
		if err != nil {
			known, _, _ = openapi.Builtin(kind)
		}
		return known
	})
}
