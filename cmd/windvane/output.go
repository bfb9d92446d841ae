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

// addOutputFlag adds -o, which accepts the given formats, or text and json if none are given. The first format is
// the default.
func addOutputFlag(cmd *cobra.Command, formats ...string) *output {
	if len(formats) == 0 {
		formats = []string{"text", "json"}
	}
	o := &output{format: formats[0]}
	choice := strings.Join(formats, ", ")
	check := func(text string) []string {
		if slices.Contains(formats, text) {
			return nil
		}
		return []string{"it is none of " + choice}
	}
	cmd.Flags().VarP(validatedString{value: &o.format, check: check}, "output", "o",
		"the `format` of the output: "+choice)
	// This fails only if the flag does not exist.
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

// escapeLines escapes control characters, so that text from a cluster or a file cannot control the terminal. It
// keeps line breaks, and turns tabs into spaces.
func escapeLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = console.Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// note prints a remark to standard error, so that it does not mix with the command's result.
func note(cmd *cobra.Command, text string) { fmt.Fprintln(cmd.ErrOrStderr(), escapeLines(text)) }

// counted returns a number with its noun, such as "1 rule" or "2 rules".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
