package main

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/rules"
)

func TestExitStatus(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("KUBECONFIG", absent)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"":                       {0, "Available Commands"},
		"version -o json":        {0, `"version": "`},
		"__complete status -o j": {0, "json"},
		"status":                 {1, "no kubeconfig"},
		"statu":                  {2, "Did you mean this?"},
		"status rule extra":      {2, `"extra"`},
		"status --nope":          {2, "See 'windvane status --help'"},
		"status -o xml":          {2, "none of text, json"},
		"status -n A":            {2, "RFC 1123"},
		"status --instance a,b":  {2, "RFC 1123"},
		"status --instance " + strings.Repeat("a", 54): {2, "53"},
		"trigger":            {2, "missing: write windvane trigger KIND/NAME..."},
		"explain deploy web": {2, `"web" is one argument too many: write windvane explain KIND/NAME`},
		"run --rule a":       {2, "did you mean --rules?"},
		"run -f a":           {2, "did you mean --rules?"},
		"run --dry-run":      {2, "windvane plan shows"},
		"plan --rules a":     {2, "needs no flag: write windvane plan PATH..."},
		"validate a":         {2, "Did you mean this?\n"},
		"trigger pod":        {2, "KIND/NAME"},
		"completion":         {2, "name a shell"},
		"completion csh":     {2, `"csh"`},
	} {
		var out strings.Builder
		root := newRootCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(append([]string{}, strings.Fields(line)...))
		if code := execute(t.Context(), root); code != want.code || !strings.Contains(out.String(), want.text) {
			t.Errorf("windvane %s: got %d, want %+v:\n%s", line, code, want, &out)
		}
	}
}

func TestVersionTellsWhatWasBuilt(t *testing.T) {
	module := func(version string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: settings}
	}
	checkout := []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"},
		{Key: "vcs.modified", Value: "true"},
	}
	for want, got := range map[string]build{
		"windvane v1.2.3 (go":                               buildOf("v1.2.3", module("v0.0.1")),
		"windvane v0.4.0 (go":                               buildOf("", module("v0.4.0")),
		"windvane devel (go":                                buildOf("", &debug.BuildInfo{}),
		"windvane devel (commit 0123456789ab, modified, go": buildOf("", module("(devel)", checkout...)),
	} {
		if !strings.HasPrefix(got.String(), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPrintErrorsPutsTheCaretUnderTheError(t *testing.T) {
	for _, c := range []struct {
		line   string
		column int
		want   string
	}{
		{"é:\tX\r\n", 4, "f:1:4: wrong\n  é: X\n     ^\n  mend it\n"},
		{"\x1bX", 2, "f:1:2: wrong\n  \\x1bX\n      ^\n  mend it\n"},
		{"a", 9, "f:1:9: wrong\n  a\n   ^\n  mend it\n"},
		{"a", 0, "f:1: wrong\n  a\n  mend it\n"},
		{
			strings.Repeat("a", 999), 500,
			"f:1:500: wrong\n  ..." + strings.Repeat("a", 200) + "...\n  " + strings.Repeat(" ", 103) + "^\n  mend it\n",
		},
	} {
		var out strings.Builder
		printErrors(&out, []*rules.Error{{
			Position:   rules.Position{File: "f", Line: 1, Column: c.column},
			Message:    "wrong",
			Suggestion: "mend it",
			LineText:   c.line,
		}})
		if out.String() != c.want {
			t.Errorf("got\n%s\nwant\n%s", &out, c.want)
		}
	}
}

func TestReadPathsReturnsEachFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.yaml", []byte("1"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := &cobra.Command{}
	cmd.SetIn(strings.NewReader("2"))
	files, err := readPaths(cmd, []string{".", "./a.yaml", "-", "-"})
	if err != nil || len(files) != 2 || string(files[0].Data)+string(files[1].Data) != "12" {
		t.Errorf("got %v, %v", files, err)
	}
}
