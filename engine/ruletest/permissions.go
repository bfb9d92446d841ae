package ruletest

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/rbac"
)

// leastPrivileged creates a ServiceAccount with the permissions that package rbac derives from all revisions of the
// rules, and returns a client for it.
func (s *onCluster) leastPrivileged(ctx context.Context, t *Test) (*kube.Client, error) {
	own := s.clusters[""]
	account := types.NamespacedName{Namespace: s.home, Name: "windvane"}
	revisions := t.allRevisions()
	describe := func(kind schema.GroupVersionKind) (openapi.Info, error) {
		for _, rule := range revisions {
			if defined, ok := catalog.DefinedBy(rule)[kind]; ok {
				return defined.Info, nil
			}
		}
		served, err := own.Unguarded.Resource(ctx, kind)
		return openapi.Info{Plural: served.Plural, Namespaced: served.Namespaced, HasStatus: served.HasStatus}, err
	}
	permissions, err := rbac.Derive(revisions, rbac.Options{Describe: describe})
	if err != nil {
		return nil, err
	}
	own.AllowRBAC = true
	defer func() { own.AllowRBAC = false }()
	for _, manifest := range permissions.Manifests(account) {
		if err := s.grant(ctx, manifest); err != nil {
			return nil, fmt.Errorf("cannot make the %s %s: %w", manifest.Kind, manifest.Metadata.Name, err)
		}
	}
	config := rest.AnonymousClientConfig(s.Cluster)
	if config.BearerToken, err = token(ctx, own.client, account); err != nil {
		return nil, fmt.Errorf("cannot get a token for the engine: %w", err)
	}
	client, err := own.Client(config, s.activity.during)
	if err != nil {
		return nil, err
	}
	// The API server's authorizer sees a new Role only after a short delay.
	return client, s.await(ctx, func() error {
		secrets := client.Dynamic().Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.home)
		_, err := secrets.List(ctx, metav1.ListOptions{})
		return err
	})
}

// grant creates a Role or a binding. It first writes a binding's ServiceAccounts through the guard, which fails for
// one that existed before the test, so that no such account gains permissions.
func (s *onCluster) grant(ctx context.Context, manifest rbac.Manifest) error {
	r := run{environment: s}
	for _, subject := range manifest.Subjects {
		if err := r.give(ctx, coreRef(subject.Kind, "", subject.Namespace, subject.Name), map[string]any{}); err != nil {
			return err
		}
	}
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&manifest)
	if err != nil {
		return err
	}
	ref := object.Ref{
		Kind:      manifest.GroupVersionKind(),
		Namespace: manifest.Metadata.Namespace,
		Name:      manifest.Metadata.Name,
	}
	return r.give(ctx, ref, body)
}

// token requests a bearer token for a ServiceAccount.
func token(ctx context.Context, client *kube.Client, account types.NamespacedName) (string, error) {
	accounts := client.Dynamic().Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts"))
	request := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": authenticationv1.SchemeGroupVersion.String(),
		"kind":       "TokenRequest",
		"metadata":   map[string]any{"name": account.Name},
	}}
	granted, err := kube.FromUnstructured[authenticationv1.TokenRequest](
		accounts.Namespace(account.Namespace).Create(ctx, request, metav1.CreateOptions{}, "token"))
	return granted.Status.Token, err
}
