package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Read returns the status of an instance, with one list request. If none is published, or the caller may not list
// ConfigMaps, it reads the ledger instead.
func Read(ctx context.Context, client *kube.Client, namespace, instance string) (*Instance, error) {
	configMaps, listErr := list(ctx, client, namespace, Selector(instance))
	if listErr == nil {
		if in, err := Decode(instance, configMaps); !errors.Is(err, ErrNoInstance) {
			return in, err
		}
	} else if !apierrors.IsForbidden(listErr) {
		return nil, listErr
	}
	stored, err := ledger.Open(ctx, client, namespace, instance)
	denied := apierrors.IsForbidden(err)
	switch {
	case denied && listErr != nil:
		return nil, fmt.Errorf("reading the status of instance %q: %w", instance, listErr)
	case denied, err == nil && stored.Empty():
		return nil, &noInstanceError{namespace: namespace, instance: instance, ledgerHidden: denied}
	case err != nil:
		return nil, err
	}
	in := &Instance{Name: instance, Namespace: namespace, FromLedger: true}
	entries := stored.Entries()
	for i := range entries {
		rule := RuleOf(entries[i])
		rule.Text, rule.CandidateText, rule.HeldText = entries[i].Text, entries[i].CandidateText, entries[i].HeldText
		in.Rules = append(in.Rules, rule)
	}
	return in, nil
}

// noInstanceError is ErrNoInstance with advice.
type noInstanceError struct {
	namespace, instance string
	// ledgerHidden is true if the caller may not read the ledger, so that the instance may exist and not publish.
	ledgerHidden bool
}

func (e *noInstanceError) Error() string {
	if e.ledgerHidden {
		return fmt.Sprintf("no instance %q has published its status in namespace %s; see that its engine has started "+
			"and may write ConfigMaps there, or choose another with --instance and -n", e.instance, e.namespace)
	}
	return fmt.Sprintf("no instance %q has run in namespace %s; "+
		"see that its engine has started, or choose another with --instance and -n", e.instance, e.namespace)
}

func (e *noInstanceError) Unwrap() error { return ErrNoInstance }

// Find returns the instances that have published their status in a namespace, or in any if that is empty. They are
// sorted by namespace and name.
func Find(ctx context.Context, client *kube.Client, namespace string) ([]types.NamespacedName, error) {
	configMaps, err := list(ctx, client, namespace, partLabel+"="+instancePart)
	var found []types.NamespacedName
	for i := range configMaps {
		// A damaged ConfigMap in one namespace must not hide the instances in others.
		if in, err := decode[Instance](&configMaps[i]); err == nil && configMaps[i].Name == configMapName(in.Name, "") {
			found = append(found, types.NamespacedName{Namespace: configMaps[i].Namespace, Name: in.Name})
		}
	}
	slices.SortFunc(found, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, err
}

// Remove deletes the published status of an instance. A running engine that has not been stopped writes it again.
func Remove(ctx context.Context, client *kube.Client, namespace, instance string) error {
	configMaps, err := list(ctx, client, namespace, Selector(instance))
	// The instance's ConfigMap has the shortest name and goes first, so no reader sees a status that lacks some rules.
	slices.SortFunc(configMaps, func(a, b corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) })
	for i := range configMaps {
		if err == nil && isOwnName(instance, configMaps[i].Name) {
			err = deleteConfigMap(ctx, client, namespace, configMaps[i].Name)
		}
	}
	return err
}

func list(ctx context.Context, client *kube.Client, namespace, selector string) ([]corev1.ConfigMap, error) {
	found, err := kube.FromUnstructured[corev1.ConfigMapList](
		client.DynamicFor(kube.ConfigMaps(), namespace).List(ctx, metav1.ListOptions{LabelSelector: selector}))
	return found.Items, err
}

func deleteConfigMap(ctx context.Context, client *kube.Client, namespace, name string) error {
	err := client.DynamicFor(kube.ConfigMaps(), namespace).Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// DigestOf identifies the names and contents of some files, in any order.
func DigestOf(files []rules.File) string {
	byName := map[string]any{}
	for _, file := range files {
		byName[file.Name] = string(file.Data)
	}
	return jsonvalue.Hash(byName)
}
