package release

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// nextRules loads the instance's rules as they will be after the upgrade.
func (u Upgrade) nextRules(ctx context.Context, client *kube.Client) (*rules.Set, error) {
	incoming, err := kube.Fetch[corev1.ConfigMap](ctx, client, kube.Request{Resource: kube.ConfigMaps(), Namespace: u.Namespace, Name: u.With})
	if err != nil {
		return nil, fmt.Errorf("reading the next rules: %w", err)
	}
	incoming.Name = u.Replace
	files := source.FilesOf(&incoming)
	if err := vet(ctx, client, rules.Load(files...)); err != nil {
		return nil, fmt.Errorf("the next rules have errors:\n%w", err)
	}

	labelled := url.Values{"labelSelector": {rules.ConfigMapLabel + "=" + u.Instance}}
	current, err := kube.Fetch[corev1.ConfigMapList](ctx, client, kube.Request{Resource: kube.ConfigMaps(), Namespace: u.Namespace, Query: labelled})
	if err != nil {
		return nil, fmt.Errorf("reading the instance's other rules: %w", err)
	}
	for i := range current.Items {
		if other := &current.Items[i]; other.Name != u.Replace && other.Name != u.With {
			files = append(files, source.FilesOf(other)...)
		}
	}
	return rules.Load(files...), nil
}

// vet gives the mistakes that would keep rules from running. It leaves custom kinds alone: the upgrade may change their schemas.
func vet(ctx context.Context, client *kube.Client, set *rules.Set) error {
	mistakes := set.Errors()
	for _, rule := range set.Rules {
		mistakes = append(mistakes, lint.Check(rule, func(kind schema.GroupVersionKind) (served *openapi.Schema) {
			if _, _, builtin := openapi.Builtin(kind); builtin {
				served, _ = client.Schema(ctx, kind) // A schema that cannot be had rules nothing out.
			}
			return served
		})...)
	}
	all := make([]error, len(mistakes))
	for i, mistake := range mistakes {
		all[i] = mistake
	}
	return errors.Join(all...)
}
