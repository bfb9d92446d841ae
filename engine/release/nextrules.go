package release

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// nextRules loads the instance's rules as they will be after the upgrade.
func (u Upgrade) nextRules(ctx context.Context, client *kube.Client) (*rules.Set, error) {
	configMaps := client.DynamicFor(kube.ConfigMaps(), u.Namespace)
	incoming, err := kube.FromUnstructured[corev1.ConfigMap](configMaps.Get(ctx, u.With, metav1.GetOptions{}))
	if err != nil {
		return nil, fmt.Errorf("reading the next rules: %w", err)
	}
	incoming.Name = u.Replace
	files := source.FilesOf(&incoming)
	if err := checkRules(ctx, client, rules.Load(files...)); err != nil {
		return nil, fmt.Errorf("the next rules have errors:\n%w", err)
	}

	labelled := metav1.ListOptions{LabelSelector: rules.ConfigMapLabel + "=" + u.Instance}
	current, err := kube.FromUnstructured[corev1.ConfigMapList](configMaps.List(ctx, labelled))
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

// checkRules returns the errors that would keep rules from running. It does not check custom kinds, because the
// upgrade may change their schemas.
func checkRules(ctx context.Context, client *kube.Client, set *rules.Set) error {
	errs := set.Errors()
	for _, rule := range set.Rules {
		errs = append(errs, lint.Check(rule, func(kind schema.GroupVersionKind) (served *openapi.Schema) {
			if _, _, builtin := openapi.Builtin(kind); builtin {
				served, _ = client.Schema(ctx, kind) // Without a schema, the check accepts any field.
			}
			return served
		})...)
	}
	all := make([]error, len(errs))
	for i, err := range errs {
		all[i] = err
	}
	return errors.Join(all...)
}
