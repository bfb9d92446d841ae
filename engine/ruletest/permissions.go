package ruletest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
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

// leastPrivileged makes an account with the permissions that package rbac derives from the rules, and gives its client.
func (s *onCluster) leastPrivileged(ctx context.Context, t *Test) (*kube.Client, error) {
	own, account := s.clusters[""], types.NamespacedName{Namespace: s.home, Name: "windvane"}
	permissions, err := rbac.Derive(t.rules, rbac.Options{Describe: func(kind schema.GroupVersionKind) (openapi.Info, error) {
		for _, rule := range t.rules {
			if defined, ok := catalog.DefinedBy(rule)[kind]; ok {
				return defined.Info, nil
			}
		}
		served, err := own.outside.Resource(ctx, kind)
		return openapi.Info{Plural: served.Plural, Namespaced: served.Namespaced, HasStatus: served.HasStatus}, err
	}})
	if err != nil {
		return nil, err
	}
	own.granting = true
	defer func() { own.granting = false }()
	for _, manifest := range permissions.Manifests(account) {
		if err := s.grant(ctx, manifest); err != nil {
			return nil, fmt.Errorf("cannot make the %s %s: %w", manifest.Kind, manifest.Metadata.Name, err)
		}
	}
	config := rest.AnonymousClientConfig(s.Cluster)
	if config.BearerToken, err = token(ctx, own.client, account); err != nil {
		return nil, fmt.Errorf("cannot get a token for the engine: %w", err)
	}
	client, err := own.fence.client(config, &s.activity)
	if err != nil {
		return nil, err
	}
	// The server takes a moment to learn of a role.
	return client, s.await(ctx, func() error {
		request, err := locate(ctx, client, coreRef("Secret", "", s.home, ""))
		if err == nil {
			_, err = client.Do(ctx, request)
		}
		return err
	})
}

// grant makes a binding's accounts first, so that no right goes to one that was there before the test.
func (s *onCluster) grant(ctx context.Context, manifest rbac.Manifest) error {
	r := run{stage: s}
	for _, subject := range manifest.Subjects {
		if err := r.give(ctx, coreRef(subject.Kind, "", subject.Namespace, subject.Name), map[string]any{}); err != nil {
			return err
		}
	}
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&manifest)
	if err != nil {
		return err
	}
	return r.give(ctx, object.Ref{Kind: manifest.GroupVersionKind(), Namespace: manifest.Metadata.Namespace, Name: manifest.Metadata.Name}, body)
}

func token(ctx context.Context, client *kube.Client, account types.NamespacedName) (string, error) {
	request, err := locate(ctx, client, coreRef("ServiceAccount", "", account.Namespace, account.Name))
	if err != nil {
		return "", err
	}
	request.Method, request.Subresource, request.Body = http.MethodPost, "token", []byte("{}")
	var granted authenticationv1.TokenRequest
	data, err := client.Do(ctx, request)
	if err == nil {
		err = json.Unmarshal(data, &granted)
	}
	return granted.Status.Token, err
}
