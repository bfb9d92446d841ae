package rules_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules"
)

func TestExamplesLoad(t *testing.T) {
	for _, rule := range loadExamples(t) {
		if again := mustLoad(t, rule.Text); again.Revision != rule.Revision || again.Name != rule.Name {
			t.Errorf("the text of %s loads as another rule", rule.Name)
		}
	}
}

func TestFormsOfOneFile(t *testing.T) {
	const spec = "vars:\n  a: {b: é, c: 1}\n  d: {b: é, c: 2}\n  script: |\n    one\\/\n    two 😀\n"
	clean := document(spec)
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	tabbed, err := json.MarshalIndent(json.RawMessage(asJSON), "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := mustLoad(t, clean).Revision
	for name, text := range map[string]string{
		"BOM":               "\ufeff" + clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16, little":    utf16(unicode.LittleEndian),
		"UTF-16, big":       utf16(unicode.BigEndian),
		"comments":          "# first\n" + strings.Replace(clean, "spec:\n", "spec: # why\n\n  # more\n", 1) + "# last",
		"anchors":           document(strings.NewReplacer("a: {", "a: &a {", "d: {b: é,", "d: {<<: *a,").Replace(spec)),
		"empty documents":   "---\n---\n# nothing\n---\n" + clean + "---\n...\n",
		"directive":         "%YAML 1.1\n---\n" + clean,
		"JSON":              string(asJSON),
		"JSON with tabs":    string(tabbed),
		"JSON with escapes": strings.NewReplacer("/", `\/`, "é", `\u00e9`, "😀", `\ud83d\ude00`).Replace(string(asJSON)),
		"List":              "apiVersion: v1\nkind: List\nitems:\n  -\n" + indent(clean, "    "),
		"beside others": "apiVersion: v1\nkind: ConfigMap\n---\n" + clean + "---\napiVersion: " +
			"other.example/v1\nkind: Rule\n",
		"two files, each BOM":  "\ufeffapiVersion: v1\nkind: ConfigMap\n---\n\ufeff" + clean,
		"metadata of your own": strings.Replace(clean, "name: test\n", "name: test\n  labels: {team: a}\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			rule := mustLoad(t, text)
			if rule.Revision != want || mustLoad(t, rule.Text).Revision != want {
				t.Errorf("got another rule than from the clean file:\n%s", rule.Text)
			}
		})
	}
}

func TestRevisionIsFrozen(t *testing.T) {
	// The first twelve digits of the SHA-256 of {"watch":{"apiVersion":"example.com/v1","kind":"Site"}}.
	if got := mustLoad(t, document("")).Revision; got != "rf4643bedc1b0" {
		t.Errorf("got %s: stored and approved revisions would no longer match", got)
	}
}

func TestValuesAreKubectls(t *testing.T) {
	for _, text := range []string{
		"yes", "No", "on", `"yes"`, "~", "1e3", "1.0", "0.5", "010", "0x1F", "0o17", "1_000", "+1", "9007199254740993",
		"2024-01-02", "12:30", "1.2.3", "!!str 1", "!!binary aGk=", "[]", "{}", "{1: a, true: b}",
	} {
		data, err := yaml.YAMLToJSON([]byte("value: " + text))
		if err != nil {
			t.Fatal(err)
		}
		got, err := json.Marshal(load("value: " + text).Others[0].Value)
		if err != nil || string(got) != string(data) {
			t.Errorf("%s is read as %s, and by kubectl as %s (%v)", text, got, data, err)
		}
	}
}

func TestErrorsInDocuments(t *testing.T) {
	rule := document("")
	with := func(old, changed string) string { return strings.Replace(rule, old, changed, 1) }
	named := func(name, spec string) string {
		return "---\n" + strings.Replace(document(spec), "name: test", "name: "+name, 1)
	}
	finalizer := "finalizer: {name: ‸example.com/a}"
	for name, c := range map[string]struct {
		text  string
		wants []string
	}{
		"misspelt group": {
			with("windvane.dev/", "‸windvain.dev/"),
			[]string{`did you mean "windvane.dev/v1alpha1"?`},
		},
		"misspelt version": {
			with("windvane.dev/v1alpha1", "‸windvane.dev/v1"),
			[]string{"must be windvane.dev/v1alpha1"},
		},
		"no group": {
			with("windvane.dev/v1alpha1", "‸v1alpha1"),
			[]string{"must be windvane.dev/v1alpha1"},
		},
		"misspelt kind": {with("kind: Rule", "kind: ‸Rules"), []string{`did you mean "Rule"?`}},
		"no kind":       {"‸" + with("kind: Rule\n", ""), []string{"a rule needs kind"}},
		"no spec":       {"‸" + strings.TrimSuffix(header, "spec:\n"), []string{"a rule needs spec"}},
		"bad name":      {with("name: test", "name: ‸My_Rule"), []string{"not valid as the rule's name"}},
		"namespace": {
			with("name: test", "name: test\n  namespace: ‸A"),
			[]string{"not valid as a namespace"},
		},
		"misspelt annotation": {
			with("name: test", "name: test\n  annotations: {‸windvane.dev/aprove: r1}"),
			[]string{"windvane.dev/approve"},
		},
		"tab":                              {with("  name: test", "‸\tname: test"), []string{"tab"}},
		"Latin-1":                          {"# caf‸\xe9\n" + rule, []string{"not UTF-8"}},
		"fence":                            {"‸```yaml\n" + rule + "```\n", []string{"Markdown"}},
		"no-break space after a key":       {with("kind: Rule", "kind:‸\u00a0Rule"), []string{"no-break space"}},
		"no-break space in the first line": {with("apiVersion: ", "apiVersion:‸\u00a0"), []string{"no-break space"}},
		"no-break space in a value": {document("vars:\n  a:\n    b:‸\u00a01\n  c:\n    " +
			"‸\u00a0\u00a0d: 10\u00a0km"), []string{"no-break space", "no-break space"}},
		"text":           {"‸hello\n", []string{"not a manifest"}},
		"CRLF":           {strings.ReplaceAll(document("match: ‸objct.a"), "\n", "\r\n"), []string{"objct"}},
		"one name twice": {named("‸a", "") + named("‸a", ""), []string{"at rule.yaml:11:1", "at rule.yaml:2:1"}},
		"formerly a live one": {
			named("a", "") + named("b", "formerly: ‸a"),
			[]string{"still belongs to the rule at rule.yaml:2:1"},
		},
		"one finalizer twice": {
			named("a", finalizer) + named("b", finalizer),
			[]string{"the rule b puts the same", "the rule a puts the same"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectErrors(t, c.text, loadErrors, c.wants...)
		})
	}
}

func TestOneErrorHidesNoOtherRule(t *testing.T) {
	named := func(name, spec string) string { return strings.Replace(document(spec), "name: test", "name: "+name, 1) }
	set := load(
		strings.Join(
			[]string{named("unreadable", "match: [a"), named("invalid", "match: objct"), named("good", "")},
			"---\n",
		),
	)
	if len(set.Rules) != 1 || set.Rules[0].Name != "good" {
		t.Errorf("got %d rules, want only the good one", len(set.Rules))
	}
	if len(set.Invalid) != 1 || set.Invalid[0].Name != "invalid" || set.Invalid[0].Errors[0].Rule != "invalid" {
		t.Errorf("got the invalid rules %+v", set.Invalid)
	}
	if len(set.Unreadable) != 1 {
		t.Errorf("got the unreadable documents %v, want one", set.Unreadable)
	}
}

func TestALibraryWithAMisspeltKindIsNotTakenForARule(t *testing.T) {
	for _, kind := range []string{"library", "LIBRARY", "Librry"} {
		text := "apiVersion: windvane.dev/v1alpha1\nkind: ‸" + kind + "\nmetadata: {name: env}\nspec: {vars: {a: 1}}\n"
		expectErrors(t, text, loadErrors, "kind must be Library")
	}
}

func TestAMistypedTestSparesItsRule(t *testing.T) {
	for _, test := range []string{
		"apiVersion: windvane.dev/v1alpha1\n‸kind: RULETEST\n",
		"apiVersion: windvane.dev/v1alpha1\n‸kind:\n",
		"‸apiVersion: windvane.dev/v1alpha1\n",
	} {
		text := document("") + "---\n" + test + "metadata: {name: test}\nspec: {steps: []}\n"
		expectErrors(t, text, loadErrors, "kind must be RuleTest")
		if set := load(strings.ReplaceAll(text, caret, "")); len(set.Rules) != 1 || set.Unreadable != nil {
			t.Errorf("beside %q, %d rules load, and %v is unreadable", test, len(set.Rules), set.Unreadable)
		}
	}
}

func TestRulesInAConfigMap(t *testing.T) {
	configMap := func(labels, spec string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  labels: " + labels + "\ndata:\n  a.yaml: |\n" + indent(
			document(spec),
			"    ",
		)
	}
	embedded := func(text string) []*rules.Error { return load(text).Embedded().Errors() }
	expectErrors(t, configMap("{windvane.dev/rules: local}", "match: object.a && ‸objct.b"), embedded, "objct")
	expectErrors(t, configMap("{}", "match: objct.b"), embedded)
	if got := load(configMap("{windvane.dev/rules: local}", "")).Embedded().Rules; len(got) != 1 {
		t.Errorf("got %d rules, want 1", len(got))
	}
}

func lines(count int, line func(i int) string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return "vars:\n  a: " + strings.Repeat("[", depth) + strings.Repeat("]", depth)
	}
	vars := func(count int) string {
		return "vars:\n  v0: ${object.a}\n" + lines(
			count-1,
			func(i int) string { return fmt.Sprintf("  v%d: ${vars.v%d}", i+1, i) },
		)
	}
	doubling := func(format string) string {
		return lines(40, func(i int) string { return fmt.Sprintf(format, i+1, i) })
	}
	for name, c := range map[string]struct{ text, want string }{
		"file":         {document("") + strings.Repeat("#", rules.MaxFileSize), "larger than 4 MiB"},
		"nesting":      {document(nested(101)), "more than 100 levels"},
		"deep nesting": {document(nested(1_000_000)), "more than 100 levels"},
		"aliases": {
			document("vars:\n  v0: &v0 [a]\n" + doubling("  v%[1]d: &v%[1]d [*v%[2]d, *v%[2]d]")),
			"more than 100000 values",
		},
		"vars":        {document(vars(1001)), "at most 1000 entries"},
		"expressions": {document("vars: {a: '" + strings.Repeat("${x}", 10_001) + "'}"), "at most 10000 expressions"},
		"actions":     {document("actions:\n" + strings.Repeat("  - log: a\n", 1001)), "at most 1000 actions"},

		"nesting below the limit": {document(nested(90)), ""},
		"vars at the limit":       {document(vars(1000) + "match: vars.v999"), ""},
		"doubling demands": {
			document("vars:\n  v0: ${object}\n" + doubling("  v%[1]d: ${vars.v%[2]d.a ?? vars.v%[2]d.b}") + "match: vars.v40.c"),
			"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			errs := loadErrors(c.text)
			if c.want == "" && len(errs) > 0 || c.want != "" && (len(errs) != 1 || !strings.Contains(errs[0].Message, c.want)) {
				t.Errorf("got %v, want %q", errs, c.want)
			}
		})
	}
}

func TestErrorsAreLimited(t *testing.T) {
	for _, spec := range []string{
		"vars: {a: '" + strings.Repeat("${x} ", 10_000) + "'}",
		"vars:\n" + strings.Repeat("  a: 1\n", 10_000),
	} {
		if got := len(loadErrors(document(spec))); got != 200 {
			t.Errorf("got %d errors, want the first 200", got)
		}
	}
}

func TestErrorAt(t *testing.T) {
	text, want := cutCarets(
		document(
			"watch:\n  apiVersion: v1\n  ‸kind: Pod\nvars:\n  ‸a: 'x ${object.‸b}'\n  c:\n    k‸${object.d}: 1\n  ‸e: {}",
		),
	)
	rule := mustLoad(t, text)
	got := []rules.Position{
		rule.PositionOf("watch", "0", "kind"),
		rule.PositionOf("vars", "a"),
		rule.ErrorAt(rule.Sites[0].Path, false, rule.Sites[0].Offset+len("object."), "").Position,
		rule.ErrorAt(rule.Sites[1].Path, rule.Sites[1].InKey, 1, "").Position,
		rule.ErrorAt([]string{"vars", "e", "missing"}, false, 3, "").Position,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzLoad(f *testing.F) {
	paths, _ := filepath.Glob("testdata/errors/*.txt")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.ReplaceAll(string(data), caret, ""), "\n\n") {
			spec, _, _ := strings.Cut(paragraph, "\n=> ")
			f.Add(document(spec))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		set := load(text)
		for _, err := range set.Errors() {
			if err.Message == "" || err.Line == 0 {
				t.Errorf("the error %v has no message or no place", err)
			}
		}
		for _, rule := range set.Rules {
			if mustLoad(t, rule.Text).Revision != rule.Revision {
				t.Errorf("the text of %s loads as another rule", rule.Name)
			}
		}
	})
}

// A document that was skipped would count as a removed rule.
func TestARuleWithNoAPIVersionAndAMistypedKindIsNotSkipped(t *testing.T) {
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte("kind: Rul\nmetadata: {name: r}\nspec: {watch: {}}")})
	if len(set.Invalid) != 1 || len(set.Others) > 0 {
		t.Errorf("got %+v, want one invalid rule", set)
	}
}
