package kube

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const verbImpersonate = "impersonate"

// Permission is what RBAC grants: a verb on a resource. An empty Namespace or Name means all of them.
type Permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
}

// String returns, for example, `patch deployments.apps/scale "web" in namespace shop`.
func (p Permission) String() string {
	text := p.Verb + " " + schema.GroupResource{Group: p.Group, Resource: p.Resource}.String()
	if p.Subresource != "" {
		text += "/" + p.Subresource
	}
	if p.Name != "" {
		text += " " + strconv.Quote(p.Name)
	}
	if p.Namespace != "" {
		text += " in namespace " + p.Namespace
	}
	return text
}

// Allowed asks the API server, by a SelfSubjectAccessReview, whether the client has a permission. The permission to
// impersonate is checked for the identity that does the impersonating. If the review itself is refused, the error is a
// Forbidden status error, and never a *DeniedError.
func (c *Client) Allowed(ctx context.Context, p Permission) (bool, error) {
	subject := c
	if p.Verb == verbImpersonate {
		subject = c.catalog.client
	}
	review := authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb:        p.Verb,
			Group:       p.Group,
			Resource:    p.Resource,
			Subresource: p.Subresource,
			Namespace:   p.Namespace,
			Name:        p.Name,
		}},
	}
	// This does not go through Dynamic, because a rejected review must not look like a rule's missing permission.
	reviews := authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews")
	review, err := Save(ctx, dynamic.New(subject.requests).Resource(reviews), &review)
	if err != nil {
		return false, fmt.Errorf("checking the permission to %s: %w", p, c.transportError(ctx, err))
	}
	return review.Status.Allowed, nil
}

// permission returns the permission that the API server's authorizer requires for the request.
func (r Request) permission() Permission {
	p := Permission{
		Verb:        strings.ToLower(r.method()),
		Group:       r.Resource.Kind.Group,
		Resource:    r.Resource.Plural,
		Subresource: r.Subresource,
		Namespace:   r.namespace(),
		Name:        r.Name,
	}
	switch method := r.method(); {
	case method == http.MethodPost:
		p.Verb = "create"
	case method == http.MethodPut:
		p.Verb = "update"
	case method == http.MethodGet && r.Name == "":
		p.Verb = "list"
		if watch, _ := strconv.ParseBool(r.Query.Get("watch")); watch {
			p.Verb = "watch"
		}
		p.Name = selectedName(r.Query.Get("fieldSelector"))
	}
	return p
}

// selectedName returns the one name that a field selector asks for, if any. RBAC matches it with resourceNames.
func selectedName(fieldSelector string) (name string) {
	if selector, err := fields.ParseSelector(fieldSelector); err == nil {
		name, _ = selector.RequiresExactMatch("metadata.name")
	}
	return name
}
