package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"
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
		Args: cobra.MatchAll(takes(1, -1), objectArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := c.client()
			if err != nil {
				return err
			}
			var failures []error
			for _, argument := range args {
				request, err := c.locate(cmd.Context(), client, argument)
				if err == nil {
					err = requestPass(cmd.Context(), client, request)
				}
				if errors.As(err, new(*kube.UnreachableError)) {
					return errors.Join(append(failures, err)...)
				} else if err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", argument, err))
					continue
				}
				fmt.Fprintln(cmd.OutOrStdout(), "requested a pass for", refOf(request))
			}
			return errors.Join(failures...)
		},
	}
}

func requestPass(ctx context.Context, client *kube.Client, request kube.Request) error {
	request.Method, request.ContentType = http.MethodPatch, string(types.MergePatchType)
	request.Body = fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, marks.RequestedAt, time.Now().UTC().Format(time.RFC3339Nano))
	_, err := client.Do(ctx, request)
	return err
}
