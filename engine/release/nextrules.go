package release

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ruleobject"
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
	others, err := u.otherConfigMaps(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("reading the instance's other rules: %w", err)
	}
	objects, err := u.ruleObjects(ctx, client)
	// The upgrade that turns Rule objects on is also the one that grants the permission to read them.
	objectsAreHidden := apierrors.IsForbidden(err)
	if err != nil && !objectsAreHidden {
		return nil, fmt.Errorf("reading the instance's Rule objects: %w", err)
	}
	others = append(others, objects...)

	// The incoming rules are checked apart from the others, because an error in those is no reason to stop the upgrade.
	loader := rules.Loader{Fallback: rules.Load(others...).Libraries}
	changed := loader.Load(files...)
	if objectsAreHidden {
		changed = changed.WithoutIncomplete()
	}
	if err := checkRules(ctx, client, changed); err != nil {
		return nil, fmt.Errorf("the next rules have errors:\n%w", err)
	}
	return rules.Load(append(files, others...)...), nil
}

// otherConfigMaps returns the files of the instance's ConfigMaps that the upgrade leaves as they are.
func (u Upgrade) otherConfigMaps(ctx context.Context, client *kube.Client) (files []rules.File, err error) {
	configMaps := client.DynamicFor(kube.ConfigMaps(), u.Namespace)
	labelled := metav1.ListOptions{LabelSelector: rules.ConfigMapLabel + "=" + u.Instance}
	current, err := kube.FromUnstructured[corev1.ConfigMapList](configMaps.List(ctx, labelled))
	for i := range current.Items {
		if other := &current.Items[i]; other.Name != u.Replace && other.Name != u.With {
			files = append(files, source.FilesOf(other)...)
		}
	}
	return files, err
}

// ruleObjects returns the Rules and Libraries of the instance's namespace that it will serve, as files.
func (u Upgrade) ruleObjects(ctx context.Context, client *kube.Client) ([]rules.File, error) {
	if !u.RuleObjects {
		return nil, nil
	}
	return ruleobject.List(ctx, client, u.Namespace, u.Instance)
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
