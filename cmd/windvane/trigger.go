package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object/marks"
)

func newTriggerCommand(c *connection) *cobra.Command {
	return &cobra.Command{
		Use:   "trigger KIND/NAME...",
		Short: "Request a pass for an object",
		Long: `Set the annotation ` + marks.RequestedAt + ` of each object to the present time.
Every rule that watches the object takes that as a generic event: it makes a pass and
runs its generic hook. The command does not wait for them.

KIND is written as for kubectl: deployment, deploy, deployments.apps.`,
		Example: `  # Try a failed Site again.
  windvane trigger site/shop -n web`,
		Args: cobra.MatchAll(argCount(1, -1), objectArgs),
		RunE: func(cmd *cobra.Command, args []string) error { return runTrigger(cmd, c, args) },
	}
}

// runTrigger goes on to the next object after a failure, unless the API server is unreachable.
func runTrigger(cmd *cobra.Command, c *connection, args []string) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	var failures []error
	for _, arg := range args {
		ref, resource, err := c.locate(cmd.Context(), client, arg)
		if err == nil {
			now := time.Now().UTC().Format(time.RFC3339Nano)
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, marks.RequestedAt, now)
			_, err = client.DynamicFor(resource, ref.Namespace).
				Patch(cmd.Context(), ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		switch {
		case errors.As(err, new(*kube.UnreachableError)):
			return errors.Join(append(failures, err)...)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", arg, err))
		default:
			fmt.Fprintln(cmd.OutOrStdout(), "requested a pass for", ref)
		}
	}
	return errors.Join(failures...)
}
