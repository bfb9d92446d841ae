package main

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/ui"
)

// defaultUIPort is fixed, so that a link to a page works for everyone who runs the command.
const defaultUIPort = 7117

func newUICommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "ui",
		SuggestFor: []string{"dashboard", "web"},
		Short:      "Serve a read-only page of an instance's rules and objects",
		Long: `Serve a page on 127.0.0.1 that shows an instance's rules and their states, each rule as a graph,
its objects, their trees and explanations, rollouts, and what is held. It updates live.

It reads with your permissions, and writes nothing. The address that it prints holds a token of
this run, and requests without that are refused. Secret values are masked.`,
		Example: `  # The cluster's only instance.
  windvane ui

  # The Helm release wv in the namespace ops, on any free port.
  windvane ui --instance wv -n ops --port 0`,
		Args: argCount(0, 0),
	}
	addInstanceFlag(cmd)
	port := cmd.Flags().Uint16("port", defaultUIPort, "the `port` to listen on; 0 picks a free one")
	paths := cmd.Flags().StringArray("rules", nil,
		"a `path` to copies of the instance's rules, if you may not read their text in the cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return runUI(cmd, c, *port, *paths) }
	return cmd
}

func runUI(cmd *cobra.Command, c *connection, port uint16, paths []string) (err error) {
	shutDownGracefully(cmd)
	var config ui.Config
	if paths != nil {
		files, err := readCatalog(cmd, givenNamespace(cmd), paths)
		if err != nil {
			return err
		}
		config.Rules = files.Rules
	}
	if config.Client, err = c.connect(cmd.Context()); err != nil {
		return err
	}
	if config.Instance, err = c.findInstance(cmd, config.Client); err != nil {
		return err
	}
	// The kubeconfig has just been read without an error. A Pod's service account has no context.
	kubeconfig, _ := c.config.RawConfig()
	config.Cluster = cmp.Or(c.overrides.CurrentContext, kubeconfig.CurrentContext, "this cluster")
	err = ui.Serve(cmd.Context(), config, port, func(address string) {
		note(cmd, "Open this address. Ctrl-C stops the page.")
		fmt.Fprintln(cmd.OutOrStdout(), address)
	})
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is in use; choose another with --port, or a free one with --port 0", port)
	}
	return err
}
