// Command windvane runs YAML rules as a Kubernetes operator.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// errFindings ends a command with status 1 when it has already printed what is wrong.
var errFindings = errors.New("there are findings")

// usageError ends a command with status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func main() { os.Exit(execute(context.Background(), newRootCommand())) }

// deferSignals is for a command that has work to finish: the first signal ends only its context, and a second the process.
func deferSignals(cmd *cobra.Command) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	cmd.SetContext(ctx)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "windvane",
		Short: "Run YAML rules as a Kubernetes operator",
		Long: `Windvane watches Kubernetes objects and keeps true what YAML rules say of them.

The exit status is 0 if all is well, 1 for findings or a failure, and 2 for wrong usage.`,
		Example: `  # Run the rules of a folder against the current kubectl context.
  windvane run --rules rules/`,
		Version:       describeBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	c := newConnection(root.PersistentFlags())
	root.AddCommand(
		newCheckCommand(c),
		newEvalCommand(c),
		newExplainCommand(c),
		newInitCommand(c),
		newPlanCommand(c),
		newRBACCommand(c),
		newReleaseCommand(c),
		newRunCommand(c),
		newSchemaCommand(c),
		newStatusCommand(c),
		newTestCommand(c),
		newTriggerCommand(c),
		newVersionCommand(c),
	)
	root.SetFlagErrorFunc(explainFlag)
	addCompletion(root)
	return root
}

// addCompletion adds cobra's own command, with an example, and makes it refuse a shell that it does not know.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print the completion script for a shell"
	completion.Example = `  # Complete commands and flags in this shell.
  source <(windvane completion bash)`
	completion.RunE = func(*cobra.Command, []string) error {
		return usageError{errors.New("name a shell: bash, fish, powershell or zsh")}
	}
}

// execute runs a command line, prints its error, and gives the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// Whatever cobra refuses before it calls a command is wrong usage.
	called := false
	noteCalls(root, &called)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	}
	fmt.Fprintln(root.ErrOrStderr(), "windvane:", escapeLines(err.Error()))
	if called && !errors.As(err, new(usageError)) {
		return 1
	}
	fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

func noteCalls(cmd *cobra.Command, called *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*called = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteCalls(sub, called)
	}
}
