package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/openapi"
)

// Schema returns a kind's schema from the OpenAPI v3 document of its group version, and caches it until Forget. If
// the API server publishes none, as happens just after a CRD is created, Schema returns nil and caches that for a
// second.
func (c *Client) Schema(ctx context.Context, kind schema.GroupVersionKind) (*openapi.Schema, error) {
	return c.catalog.schemas.get(ctx, kind)
}

func (c *catalog) loadSchema(ctx context.Context, kind schema.GroupVersionKind) (*openapi.Schema, error) {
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

// loadDocument fetches the OpenAPI document of a group version. A document is large, so it is cached only long
// enough for the kinds that are looked up together. client-go's OpenAPI client is not used, because it first fetches
// the index of all documents.
func (c *catalog) loadDocument(ctx context.Context, version schema.GroupVersion) (openapi.Document, error) {
	path, err := versionPath(version)
	if err != nil {
		return openapi.Document{}, err
	}
	data, err := c.client.get(ctx, "/openapi/v3"+path)
	if IsUnknownPath(err) {
		return openapi.Document{}, nil
	}
	if err != nil {
		return openapi.Document{}, err
	}
	defer time.AfterFunc(memoTTL, func() { c.documents.forget(version) })
	return openapi.ParseDocument(data)
}

// Schemas returns the schema of a kind, or nil if it is not known.
type Schemas = func(schema.GroupVersionKind) *openapi.Schema

// Findings runs a check against schemas, and returns what the check finds. It first uses built-in and cached
// schemas, which cost no request. Those may be out of date, so if the check finds anything it runs again on fresh
// ones.
func Findings[T any](ctx context.Context, c *Client, check func(Schemas) []T) []T {
	found := check(func(kind schema.GroupVersionKind) *openapi.Schema {
		known, _, builtin := openapi.Builtin(kind)
		if !builtin {
			known, _ = c.Schema(ctx, kind) // Without a schema, the check accepts any field.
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
