package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules"
)

// maxExcerpt is how many characters of a line are shown on each side of a mistake.
const maxExcerpt = 100

// finding is a mistake in the output of -o json.
type finding struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	Rule       string `json:"rule,omitempty"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
}

func findings(errs []*rules.Error) []finding {
	found := make([]finding, len(errs))
	for i, err := range errs {
		found[i] = finding{err.File, err.Line, err.Column, err.Rule, err.Message, err.Suggestion}
	}
	return found
}

// refuse ends a command that cannot work on with mistakes, if there are any.
func refuse(cmd *cobra.Command, errs []*rules.Error) error {
	if len(errs) == 0 {
		return nil
	}
	printErrors(cmd.ErrOrStderr(), errs)
	return errFindings
}

// printErrors shows each mistake with its line, a caret and its suggestion.
func printErrors(w io.Writer, errs []*rules.Error) {
	for _, err := range errs {
		fmt.Fprintf(w, "%s: %s\n", console.Escape(fmt.Sprint(err.Position)), escapeLines(err.Message))
		if line := []rune(strings.TrimRight(err.LineText, "\r\n")); len(line) > 0 {
			before, after := excerpt(line, err.Column)
			fmt.Fprintf(w, "  %s%s\n", before, after)
			if err.Column > 0 {
				fmt.Fprintf(w, "  %s^\n", strings.Repeat(" ", len([]rune(before))))
			}
		}
		if err.Suggestion != "" {
			fmt.Fprintf(w, "  %s\n", escapeLines(err.Suggestion))
		}
	}
}

// excerpt gives the printable text before a column and from it on.
func excerpt(line []rune, column int) (before, after string) {
	at := min(max(column-1, 0), len(line))
	from, to := max(at-maxExcerpt, 0), min(at+maxExcerpt, len(line))
	printable := func(part []rune) string { return console.Escape(strings.ReplaceAll(string(part), "\t", " ")) }
	before, after = printable(line[from:at]), printable(line[at:to])
	if from > 0 {
		before = "..." + before
	}
	if to < len(line) {
		after += "..."
	}
	return before, after
}
