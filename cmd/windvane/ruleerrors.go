package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules"
)

// maxExcerpt is how many characters of a line are shown on each side of an error's column.
const maxExcerpt = 100

// finding is an error in a rule or test file, as -o json prints it.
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
		found[i] = finding{
			File:       err.File,
			Line:       err.Line,
			Column:     err.Column,
			Rule:       err.Rule,
			Message:    err.Message,
			Suggestion: err.Suggestion,
		}
	}
	return found
}

// failOnErrors prints the errors, if there are any, and then returns errFindings to end the command.
func failOnErrors(cmd *cobra.Command, errs []*rules.Error) error {
	if len(errs) == 0 {
		return nil
	}
	printErrors(cmd.ErrOrStderr(), errs)
	return errFindings
}

// printErrors prints each error with its source line, a caret under its column, and its suggestion.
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

// excerpt splits a line at a column, and shortens and escapes both parts for printing.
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
