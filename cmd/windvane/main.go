// Command windvane runs YAML rules as a Kubernetes operator.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// errFindings makes a command exit with status 1 and no further message. The command has already printed its errors.
var errFindings = errors.New("there are findings")

// usageError makes a command exit with status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(execute(context.Background(), commandFor(os.Args))) }

// shutDownGracefully makes the first SIGINT or SIGTERM cancel the command's context, so that the command can finish
// its work. A second signal kills the process.
func shutDownGracefully(cmd *cobra.Command) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	cmd.SetContext(ctx)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "windvane",
		Short: "Run YAML rules as a Kubernetes operator",
		Long: `Windvane watches Kubernetes objects and reconciles them as YAML rules declare.

The exit status is 0 if all is well, 1 for findings or a failure, and 2 for wrong usage.`,
		Example: `  # Run the rules of a folder against the current kubectl context.
  windvane run --rules rules/`,
		Version:       describeBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	c := newConnection(root.PersistentFlags())
	root.AddCommand(
		newApproveCommand(c),
		newCheckCommand(c),
		newEvalCommand(c),
		newExplainCommand(c),
		newHistoryCommand(c),
		newInitCommand(),
		newPlanCommand(c),
		newRBACCommand(c),
		newReleaseCommand(c),
		newRolloutCommand(c),
		newRunCommand(c),
		newSchemaCommand(),
		newStatusCommand(c),
		newTestCommand(c),
		newTreeCommand(c),
		newTriggerCommand(c),
		newUICommand(c),
		newValuesCommand(c),
		newVersionCommand(),
	)
	root.SetFlagErrorFunc(explainFlag)
	addCompletion(root)
	return root
}

// addCompletion adds cobra's completion command, with an example, and makes an unknown shell a usage error.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print the completion script for a shell"
	completion.Example = `  # Complete commands and flags in this shell.
  source <(windvane completion bash)`
	completion.RunE = func(*cobra.Command, []string) error {
		return usagef("name a shell: bash, fish, powershell or zsh")
	}
}

// execute runs a command line, prints its error, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// An error that cobra returns before it calls a command, such as an unknown flag, is a usage error.
	called := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra itself checks combinations of flags only after this hook.
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		called = err == nil
		return err
	}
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
