package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func outputOf(t *testing.T, commandLine ...string) (output string, code int) {
	t.Helper()
	var text strings.Builder
	root := commandFor(commandLine)
	root.SetOut(&text)
	root.SetErr(&text)
	code = execute(t.Context(), root)
	return text.String(), code
}

func TestThePluginsHelpNamesItAsKubectlRunsIt(t *testing.T) {
	bareInvocation := regexp.MustCompile(`(?m)(^\s*|[(|] ?)windvane [a-z]`)
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		words := strings.Fields(cmd.CommandPath())[2:]
		help, _ := outputOf(t, append(append([]string{"/bin/kubectl-windvane"}, words...), "--help")...)
		if !strings.Contains(help, "Usage:\n  kubectl windvane") || bareInvocation.MatchString(help) {
			t.Errorf("the help of %s:\n%s", cmd.CommandPath(), help)
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(commandFor([]string{"kubectl-windvane"}))
}

func TestTheProgramsNameChoosesHowItPresentsItself(t *testing.T) {
	for line, want := range map[string]struct {
		text string
		code int
	}{
		"windvane status --help":                 {text: "\n  windvane status"},
		"windvane-1.2 status --help":             {text: "\n  windvane status"},
		"kubectl-windvane.exe status --help":     {text: "\n  kubectl windvane status"},
		"kubectl-windvane rbac --help":           {text: "charts/windvane -n ops -f <(kubectl windvane rbac"},
		"kubectl-windvane explain":               {text: "See 'kubectl windvane explain --help'", code: 2},
		"kubectl-windvane completion bash":       {text: "/kubectl_complete-windvane", code: 2},
		"kubectl_complete-windvane stat":         {text: "status\t"},
		"kubectl_complete-windvane status --ins": {text: "--instance\t"},
		"kubectl_complete-windvane version -o j": {text: "json\n:4\n"},
	} {
		if output, code := outputOf(t, strings.Fields(line)...); code != want.code || !strings.Contains(output, want.text) {
			t.Errorf("%s: want %q and exit status %d, got %d:\n%s", line, want.text, want.code, code, output)
		}
	}
}
