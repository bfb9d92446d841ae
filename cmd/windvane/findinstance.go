package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/status"
)

// instanceSearch is what a command line says about the instance that it means.
type instanceSearch struct {
	// name and namespaces are those of the flags, or else the defaults. An earlier namespace is preferred.
	name       string
	namespaces []string
	// nameIsGiven and namespaceIsGiven mean that no other name or namespace will do.
	nameIsGiven, namespaceIsGiven bool
	// namespaceFlag is the flag that names the instance's namespace in this command.
	namespaceFlag string
}

// findInstance returns the instance that a read-only command is about. That is the one that the flags and their
// defaults name, if it has run. Otherwise it is the only one that fits the flags which are given, and a note says so.
// If several fit, a note lists them. With none or several it returns the default, which then has never run.
//
// A command that writes must not use it, so that it never acts on an instance that nobody named.
func (c *connection) findInstance(cmd *cobra.Command, client *kube.Client) (types.NamespacedName, error) {
	search := c.instanceSearch(cmd)
	named := types.NamespacedName{Namespace: search.namespaces[0], Name: search.name}
	if search.nameIsGiven && search.namespaceIsGiven {
		return named, nil
	}
	found, err := search.list(cmd.Context(), client)
	if err != nil {
		return named, fmt.Errorf("looking for instances: %w", err)
	}
	for _, namespace := range search.namespaces {
		preferred := types.NamespacedName{Namespace: namespace, Name: search.name}
		if slices.Contains(found, preferred) || hasLedger(cmd.Context(), client, preferred) {
			return preferred, nil
		}
	}
	if len(found) == 1 {
		note(cmd, fmt.Sprintf("Using the instance %s in namespace %s.", found[0].Name, found[0].Namespace))
		return found[0], nil
	}
	if len(found) > 1 {
		text := "There are several instances. Choose one with:"
		for _, instance := range found {
			text += fmt.Sprintf("\n  --instance %s %s %s", instance.Name, search.namespaceFlag, instance.Namespace)
		}
		note(cmd, text)
	}
	return named, nil
}

func (c *connection) instanceSearch(cmd *cobra.Command) instanceSearch {
	name := cmd.Flag("instance")
	search := instanceSearch{name: name.Value.String(), nameIsGiven: name.Changed}
	namespace := cmd.Flag("instance-namespace")
	switch {
	case namespace == nil:
		search.namespaceFlag, search.namespaces = "-n", []string{c.namespace()}
		search.namespaceIsGiven = anyChanged(cmd, "namespace")
	case namespace.Changed:
		search.namespaceFlag, search.namespaces = "--instance-namespace", []string{namespace.Value.String()}
		search.namespaceIsGiven = true
	default:
		// Here -n is the namespace of an object. A local run keeps its ledger in the context's, wherever its objects are.
		search.namespaceFlag = "--instance-namespace"
		search.namespaces = slices.Compact([]string{c.namespace(), c.contextNamespace()})
	}
	return search
}

// list returns the instances that have published their status, and that fit the flags which are given.
func (s instanceSearch) list(ctx context.Context, client *kube.Client) ([]types.NamespacedName, error) {
	found, err := s.listVisible(ctx, client)
	return slices.DeleteFunc(found, func(instance types.NamespacedName) bool {
		// Anyone may write a ConfigMap, and a name is printed as a flag to copy.
		isValid := len(validation.IsDNS1123Subdomain(instance.Name))+len(validation.IsDNS1123Label(instance.Namespace)) == 0
		return !isValid || s.nameIsGiven && instance.Name != s.name
	}), err
}

// listVisible searches the whole cluster if the caller may, and otherwise only the preferred namespaces.
func (s instanceSearch) listVisible(ctx context.Context, client *kube.Client) (all []types.NamespacedName, err error) {
	if !s.namespaceIsGiven {
		if all, err = status.Find(ctx, client, metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return all, err
		}
	}
	for _, namespace := range s.namespaces {
		found, err := status.Find(ctx, client, namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(all) > 0 || s.namespaceIsGiven {
		return all, nil
	}
	// A tenant cannot see the engine's namespace, but its own Rules say who serves them.
	all, err = ruleobject.InstancesServing(ctx, client, s.namespaces[0])
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return all, err
}

// hasLedger reports whether an instance that has published no status has run all the same. A ledger that the caller
// may not read does not count. One that is damaged does, so that the command reports it.
func hasLedger(ctx context.Context, client *kube.Client, instance types.NamespacedName) bool {
	stored, err := ledger.Open(ctx, client, instance.Namespace, instance.Name)
	if err != nil {
		return !apierrors.IsForbidden(err)
	}
	return !stored.Empty()
}

// flagsOfInstancesWith returns the flags that name each instance that has a rule, other than the one that was tried.
// They only add to an error, so instances that cannot be read are left out.
func flagsOfInstancesWith(ctx context.Context, client *kube.Client, rule string, tried types.NamespacedName) []string {
	found, _ := instanceSearch{namespaces: []string{tried.Namespace}}.list(ctx, client)
	var flags []string
	for _, instance := range found {
		if instance == tried {
			continue
		}
		in, err := status.Read(ctx, client, instance.Namespace, instance.Name)
		if err != nil {
			continue
		}
		if _, has := in.Rule(rule); has {
			flags = append(flags, fmt.Sprintf("--instance %s -n %s", instance.Name, instance.Namespace))
		}
	}
	return flags
}

// connectToInstance returns a client, and the instance that findInstance finds with it.
func (c *connection) connectToInstance(cmd *cobra.Command) (*kube.Client, types.NamespacedName, error) {
	client, err := c.client()
	if err != nil {
		return nil, types.NamespacedName{}, err
	}
	instance, err := c.findInstance(cmd, client)
	return client, instance, err
}
