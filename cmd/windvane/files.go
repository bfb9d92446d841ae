package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/console"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// maxExcerpt is how many characters of a line are shown on each side of a mistake.
const maxExcerpt = 100

// readPaths gives the files at paths, each once. The path "-" is the standard input.
func readPaths(cmd *cobra.Command, paths []string) ([]rules.File, error) {
	var files []rules.File
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := readPath(cmd, path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			absolute, err := filepath.Abs(file.Name)
			if err != nil {
				return nil, err
			}
			if !seen[absolute] {
				seen[absolute], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func readPath(cmd *cobra.Command, path string) ([]rules.File, error) {
	if path != "-" {
		return source.Read(path)
	}
	// The loader refuses what is over the limit.
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), rules.MaxFileSize+1))
	return []rules.File{{Name: "<stdin>", Data: data}}, err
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
