package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

const (
	// kubectl runs the program pluginProgram for `kubectl windvane`, and completionProgram to complete its arguments.
	pluginProgram     = "kubectl-windvane"
	completionProgram = "kubectl_complete-windvane"

	pluginDisplayName = "kubectl windvane"
)

const pluginCompletionHelp = `kubectl's own completion also completes a plugin, through a program named
` + completionProgram + `. Put a link to this binary, or a copy, on your PATH under that name:

  ln -s ` + pluginProgram + ` "$(dirname "$(command -v ` + pluginProgram + `)")/` + completionProgram + `"`

// commandFor returns the root command for a command line. The name of the program says whether it runs as a kubectl
// plugin.
func commandFor(commandLine []string) *cobra.Command {
	root := newRootCommand()
	args := commandLine[1:]
	switch strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") {
	case pluginProgram:
		presentAsPlugin(root)
	case completionProgram:
		presentAsPlugin(root)
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	return root
}

// presentAsPlugin makes the usage lines, the help and the examples say `kubectl windvane`.
func presentAsPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginDisplayName}
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	// The word is also part of paths and names, such as charts/windvane.
	invocation := regexp.MustCompile("(?m)(^|[ (`])windvane(\\s(?:" + strings.Join(names, "|") + `)\b)`)
	var rename func(cmd *cobra.Command)
	rename = func(cmd *cobra.Command) {
		for _, text := range []*string{&cmd.Long, &cmd.Example} {
			*text = invocation.ReplaceAllString(*text, "${1}"+pluginDisplayName+"${2}")
		}
		for _, sub := range cmd.Commands() {
			rename(sub)
		}
	}
	rename(root)
	replaceCompletion(root)
}

// replaceCompletion makes the completion command say how to complete a plugin. Cobra's scripts would complete only a
// program named windvane.
func replaceCompletion(root *cobra.Command) {
	completion, _, _ := root.Find([]string{"completion"})
	completion.RemoveCommand(completion.Commands()...)
	completion.Short = "Say how to complete the plugin's commands and flags"
	completion.Long, completion.Example = pluginCompletionHelp, ""
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error { return usagef("%s", pluginCompletionHelp) }
}
