package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"windvane.dev/windvane/rules/suggest"
)

// argCount requires between least and most arguments. A negative most means no upper limit.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: write %s", synopsis(cmd))
		case most >= 0 && len(args) > most:
			return fmt.Errorf("%q is one argument too many: write %s", args[most], synopsis(cmd))
		}
		return nil
	}
}

func synopsis(cmd *cobra.Command) string { return strings.TrimSuffix(cmd.UseLine(), " [flags]") }

// explainFlag adds a suggestion to the error for an unknown flag.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	forFiles := slices.Contains([]string{"f", "file", "filename", "rules"}, name)
	switch near := suggest.Nearest(name, names); {
	case near != "":
		return fmt.Errorf("%w; did you mean --%s?", err, near)
	case forFiles && slices.Contains(names, "rules"):
		return fmt.Errorf("%w; did you mean --rules?", err)
	case forFiles && strings.Contains(cmd.Use, "PATH"):
		return fmt.Errorf("%w; a path needs no flag: write %s", err, synopsis(cmd))
	case name == "dry-run" && cmd.Name() == "run":
		return fmt.Errorf("%w; %s plan shows what a run would do", err, cmd.Root().DisplayName())
	}
	return err
}
