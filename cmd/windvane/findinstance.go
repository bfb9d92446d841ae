package main

import (
	"cmp"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
)

// findInstance returns the instance that a read-only command is about.
func (c *connection) findInstance(cmd *cobra.Command, _ *kube.Client) (types.NamespacedName, error) {
	name, err := cmd.Flags().GetString("instance")
	namespace, _ := cmd.Flags().GetString("instance-namespace") // Only some commands have this flag.
	return types.NamespacedName{Namespace: cmp.Or(namespace, c.namespace()), Name: name}, err
}
