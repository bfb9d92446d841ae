package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

//go:generate go test -run TestCommandsPageIsCurrent -update

var update = flag.Bool("update", false, "rewrite the generated files")

func TestCommandsPageIsCurrent(t *testing.T) {
	const path = "../../docs/reference/commands.md"
	page := commandsPage(newRootCommand())
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(path)
	if diff := cmp.Diff(page, string(stored)); err != nil || diff != "" {
		t.Errorf("%s is stale; run `go generate ./cmd/windvane` (%v)\n%s", path, err, diff)
	}
}

func TestEveryCommandHasHelpWithAnExampleThatParses(t *testing.T) {
	for _, cmd := range documented(newRootCommand()) {
		if cmd.Short == "" || cmd.Long == "" || cmd.RunE == nil || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs Short, Long, RunE and an Example of itself", cmd.Name())
		}
		for line := range strings.Lines(cmd.Example) {
			rest, ok := strings.CutPrefix(strings.TrimSpace(line), cmd.CommandPath()+" ")
			rest, _, _ = strings.Cut(rest, "|")
			if err := cmd.ParseFlags(strings.Fields(rest)); ok && err != nil && !strings.ContainsAny(rest, `'"`) {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

// documented returns the commands and their subcommands, apart from cobra's own for each shell.
func documented(root *cobra.Command) (commands []*cobra.Command) {
	for _, cmd := range root.Commands() {
		commands = append(commands, cmd)
		if cmd.Name() != "completion" {
			commands = append(commands, cmd.Commands()...)
		}
	}
	return commands
}

func commandsPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Generated from the commands' help by `go generate ./cmd/windvane`. -->"+
		"\n\n%s\n\n| Command | Does |\n|---|---|\n", root.Long)
	nameOf := func(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "windvane ") }
	for _, cmd := range documented(root) {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", nameOf(cmd), strings.ReplaceAll(nameOf(cmd), " ", "-"), cmd.Short)
	}
	fmt.Fprintf(&page, "\nEvery command takes these flags:\n%s", flagTable(root.PersistentFlags()))
	for _, cmd := range documented(root) {
		example := strings.TrimSpace(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		// The help is laid out for a terminal, so it stays a block of text.
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\n%s\n```\n\n```sh\n%s\n```\n%s",
			nameOf(cmd), cmd.UseLine(), strings.TrimSpace(cmd.Long), example, flagTable(cmd.LocalFlags()))
	}
	return page.String()
}

func flagTable(flags *pflag.FlagSet) string {
	var rows string
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		initial := "`" + f.DefValue + "`"
		if f.DefValue == "" || f.DefValue == "[]" || f.DefValue == "false" {
			initial = ""
		}
		usage = strings.NewReplacer("|", `\|`, "\n", " ").Replace(usage)
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", name, initial, usage)
	})
	if rows == "" {
		return ""
	}
	return "\n| Flag | Default | Meaning |\n|---|---|---|\n" + rows
}
