package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/process/console"
)

// output is the value of -o.
type output struct{ format string }

// addOutputFlag adds -o, which takes the formats given: text and json if there are none. The first is the default.
func addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	if len(formats) == 0 {
		formats = []string{"text", "json"}
	}
	o, choice := &output{formats[0]}, strings.Join(formats, ", ")
	cmd.Flags().VarP(checkedText{&o.format, func(text string) []string {
		if slices.Contains(formats, text) {
			return nil
		}
		return []string{"it is none of " + choice}
	}}, "output", "o", "the `format` of the output: "+choice)
	// This fails only for a flag that is missing.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *output) json() bool { return o.format == "json" }

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// escapeLines keeps a text's lines and tabs, and escapes whatever else could steer a terminal.
func escapeLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = console.Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// note prints a remark that is no part of a command's result.
func note(cmd *cobra.Command, text string) { fmt.Fprintln(cmd.ErrOrStderr(), escapeLines(text)) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
