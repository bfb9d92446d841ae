package rules_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"windvane.dev/windvane/rules"
)

const (
	header     = "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata:\n  name: test\nspec:\n"
	watchSites = "watch:\n  apiVersion: example.com/v1\n  kind: Site\n"
	// caret stands, in a test's text, before each character at which an error is expected.
	caret = "‸"
)

var setsWatch = regexp.MustCompile(`(?m)^` + caret + `?watch:`)

// document makes a rule of the keys of a spec. It watches Sites unless they say otherwise.
func document(spec string) string {
	if !setsWatch.MatchString(spec) {
		spec = watchSites + spec
	}
	return header + indent(spec, "  ")
}

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
}

func load(text string) *rules.Set {
	return rules.Load(rules.File{Name: "rule.yaml", Data: []byte(text)})
}

func mustLoad(t *testing.T, text string) *rules.Rule {
	t.Helper()
	set := load(text)
	for _, err := range set.Errors() {
		t.Error(err)
	}
	if len(set.Rules) != 1 {
		t.Fatalf("loaded %d rules, want 1, from:\n%s", len(set.Rules), text)
	}
	return set.Rules[0]
}

// cutCarets returns a text without its carets, and their positions.
func cutCarets(marked string) (text string, positions []rules.Position) {
	for i, line := range strings.Split(marked, "\n") {
		parts, column := strings.Split(line, caret), 1
		for _, part := range parts[:len(parts)-1] {
			column += utf8.RuneCountInString(part)
			positions = append(positions, rules.Position{File: "rule.yaml", Line: i + 1, Column: column})
		}
	}
	return strings.ReplaceAll(marked, caret, ""), positions
}

// expectErrors requires an error at each caret and no other. Each holds the
// pieces of its text in wants, which " … " separates.
func expectErrors(t *testing.T, marked string, errorsOf func(text string) []*rules.Error, wants ...string) {
	t.Helper()
	text, positions := cutCarets(marked)
	if len(positions) != len(wants) {
		t.Fatalf("the test has %d carets for %d errors", len(positions), len(wants))
	}
	errs := errorsOf(text)
	if len(errs) != len(wants) {
		t.Fatalf("got %d errors, want %d: %v", len(errs), len(wants), errs)
	}
	for i, err := range errs {
		if err.Position != positions[i] {
			t.Errorf("got %v, want it at %v", err, positions[i])
		}
		if line := strings.Split(text, "\n")[err.Line-1]; err.LineText != strings.ToValidUTF8(
			strings.TrimSuffix(line, "\r"),
			"",
		) {
			t.Errorf("the error's line is %q, want %q", err.LineText, line)
		}
		for piece := range strings.SplitSeq(wants[i], " … ") {
			if !strings.Contains(err.Error(), piece) {
				t.Errorf("got %v, want %q in it", err, piece)
			}
		}
	}
}

func loadErrors(text string) []*rules.Error { return load(text).Errors() }

// loadExamples loads each folder of examples/ on its own, and returns the rules of all.
func loadExamples(t *testing.T) (all []*rules.Rule) {
	t.Helper()
	tests, _ := filepath.Glob("../examples/*/test.yaml")
	if len(tests) == 0 {
		t.Fatal("found no example")
	}
	for _, test := range tests {
		var files []rules.File
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(test), "*.yaml"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, rules.File{Name: path, Data: data})
		}
		set := rules.Load(files...)
		if errs := set.Errors(); len(errs) > 0 || len(set.Rules) == 0 {
			t.Errorf("%s has %d rules: %v", filepath.Dir(test), len(set.Rules), errs)
		}
		all = append(all, set.Rules...)
	}
	return all
}
