package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// nextRules loads the instance's rules as they will be after the upgrade.
func (u Upgrade) nextRules(ctx context.Context, client *kube.Client) (*rules.Set, error) {
	configMaps := object.Resource{Kind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Plural: "configmaps", Namespaced: true}
	var incoming corev1.ConfigMap
	if err := fetch(ctx, client, kube.Request{Resource: configMaps, Namespace: u.Namespace, Name: u.With}, &incoming); err != nil {
		return nil, fmt.Errorf("reading the next rules: %w", err)
	}
	incoming.Name = u.Replace
	files := filesOf(&incoming)
	if err := vet(ctx, client, rules.Load(files...)); err != nil {
		return nil, fmt.Errorf("the next rules have mistakes:\n%w", err)
	}

	var current corev1.ConfigMapList
	labelled := url.Values{"labelSelector": {rules.ConfigMapLabel + "=" + u.Instance}}
	if err := fetch(ctx, client, kube.Request{Resource: configMaps, Namespace: u.Namespace, Query: labelled}, &current); err != nil {
		return nil, fmt.Errorf("reading the instance's other rules: %w", err)
	}
	for i := range current.Items {
		if other := &current.Items[i]; other.Name != u.Replace && other.Name != u.With {
			files = append(files, filesOf(other)...)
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

func filesOf(configMap *corev1.ConfigMap) (files []rules.File) {
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		files = append(files, rules.File{Name: filePrefix(configMap.Name) + key, Data: []byte(configMap.Data[key])})
	}
	for _, key := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
		files = append(files, rules.File{Name: filePrefix(configMap.Name) + key, Data: configMap.BinaryData[key]})
	}
	return files
}

// filePrefix begins the names that a running engine gives to a ConfigMap's keys.
func filePrefix(configMap string) string { return "configmap/" + configMap + "/" }
