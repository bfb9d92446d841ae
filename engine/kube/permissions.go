package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const verbImpersonate = "impersonate"

// Permission is what RBAC grants: a verb on a resource. An empty Namespace or Name is all.
type Permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
}

// String gives, for example, `patch deployments.apps/scale "web" in namespace shop`.
func (r Permission) String() string {
	text := r.Verb + " " + schema.GroupResource{Group: r.Group, Resource: r.Resource}.String()
	if r.Subresource != "" {
		text += "/" + r.Subresource
	}
	if r.Name != "" {
		text += " " + strconv.Quote(r.Name)
	}
	if r.Namespace != "" {
		text += " in namespace " + r.Namespace
	}
	return text
}

// DeniedError is a 403, with the right that the request needed. Admission,
// quotas and terminating namespaces answer 403 too: Allowed tells them from RBAC.
type DeniedError struct {
	Permission Permission
	Err        error
}

func (e *DeniedError) Error() string { return "cannot " + e.Permission.String() + ": " + e.Err.Error() }

func (e *DeniedError) Unwrap() error { return e.Err }

// Allowed asks the server whether the client holds a right. The right to
// impersonate is judged on the identity that does the impersonating.
func (c *Client) Allowed(ctx context.Context, right Permission) (bool, error) {
	asker := *c
	if right.Verb == verbImpersonate {
		asker.user = ""
	}
	var review struct {
		Spec struct {
			Right Permission `json:"resourceAttributes"`
		} `json:"spec"`
		Status struct {
			Allowed bool `json:"allowed"`
		} `json:"status,omitzero"`
	}
	review.Spec.Right = right
	body, err := json.Marshal(review)
	if err == nil {
		body, err = asker.fetch(ctx, call{method: http.MethodPost, path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body: body})
	}
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	if err != nil {
		return false, fmt.Errorf("asking for the right to %s: %w", right, err)
	}
	return review.Status.Allowed, nil
}

// explainDenial wraps a 403 in a *DeniedError, and leaves other errors as they are.
func (c *Client) explainDenial(request Request, err error) error {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || refusal.ErrStatus.Code != http.StatusForbidden {
		return err
	}
	right := request.right()
	if account, ok := strings.CutPrefix(c.user, "system:serviceaccount:"); ok {
		// A refusal to impersonate is about the account, not about what was asked for.
		namespace, name, _ := strings.Cut(account, ":")
		about := refusal.ErrStatus.Details
		if about != nil && about.Kind == "serviceaccounts" && about.Name == name && (right.Resource != about.Kind || right.Name != name) {
			right = Permission{Verb: verbImpersonate, Resource: about.Kind, Namespace: namespace, Name: name}
		}
	}
	return &DeniedError{Permission: right, Err: err}
}

// right gives what the server's authorizer demands of the request.
func (r Request) right() Permission {
	right := Permission{
		Verb: strings.ToLower(r.method()), Group: r.Resource.Kind.Group, Resource: r.Resource.Plural,
		Subresource: r.Subresource, Namespace: r.namespace(), Name: r.Name,
	}
	switch method := r.method(); {
	case method == http.MethodPost:
		right.Verb = "create"
	case method == http.MethodPut:
		right.Verb = "update"
	case method == http.MethodGet && r.Name == "":
		right.Verb = "list"
		if watch, _ := strconv.ParseBool(r.Query.Get("watch")); watch {
			right.Verb = "watch"
		}
		if selector, err := fields.ParseSelector(r.Query.Get("fieldSelector")); err == nil {
			right.Name, _ = selector.RequiresExactMatch("metadata.name")
		}
	}
	return right
}
