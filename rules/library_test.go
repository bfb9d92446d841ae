package rules_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// library makes a library of the keys of a spec. It can follow a rule in the same file.
func library(name, spec string) string {
	return "---\napiVersion: windvane.dev/v1alpha1\nkind: Library\nmetadata:\n  name: " + name + "\nspec:\n" +
		indent(spec, "  ")
}

func fileOf(name, text string) rules.File { return rules.File{Name: name, Data: []byte(text)} }

// libraryCase is a rule and its libraries, with a caret at each error, and the pieces of each error's text.
type libraryCase struct {
	text  string
	wants []string
}

// libraryCases returns the paragraphs of testdata/libraries.txt by title. They are as in TestErrors, and a line
// "--- NAME" begins the spec of a library.
func libraryCases(t *testing.T) map[string]libraryCase {
	data, err := os.ReadFile("testdata/libraries.txt")
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]libraryCase{}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		title, rest, _ := strings.Cut(paragraph, "\n")
		parts := strings.Split(rest, "\n=> ")
		specs := strings.Split(parts[0], "\n--- ")
		text := document(specs[0])
		for _, spec := range specs[1:] {
			name, keys, _ := strings.Cut(spec, "\n")
			text += library(name, keys)
		}
		cases[strings.TrimPrefix(title, "# ")] = libraryCase{text: text, wants: parts[1:]}
	}
	return cases
}

func builtinSchema(kind schema.GroupVersionKind) *openapi.Schema {
	described, _, _ := openapi.Builtin(kind)
	return described
}

func TestErrorsWithLibraries(t *testing.T) {
	errorsOf := func(text string) []*rules.Error {
		set := load(text)
		errs := set.Errors()
		for _, rule := range set.Rules {
			errs = append(errs, lint.Check(rule, builtinSchema)...)
		}
		return errs
	}
	for title, c := range libraryCases(t) {
		t.Run(title, func(t *testing.T) { expectErrors(t, c.text, errorsOf, c.wants...) })
	}
}

const (
	workloadSpec = `use: {b: base}
vars:
  registry: registry.example
  unused: 1
  owner: ${b.team}
functions:
  labels:
    args: [name]
    value:
      app: ${name}
      team: ${vars.owner}
  idle:
    value: 1
actions:
  expose:
    args: [port]
    actions:
      - name: service
        apply:
          apiVersion: v1
          kind: Service
          metadata:
            name: ${object.metadata.name}
          spec:
            selector: ${workload.labels(object.metadata.name)}
            ports:
              - port: ${port}
fields:
  common:
    image: string | required
  spare:
    size: integer`
	workloadUser = `use: [workload]
define:
  fields:
    $include: workload.common
vars:
  image: ${workload.registry}/${object.spec.image}
actions:
  - name: net
    include: workload.expose
    with: {port: 80}`
)

func workloadFiles() string {
	return document(workloadUser) + library("workload", workloadSpec) + library("base", "vars: {team: blue, idle: x}")
}

func TestARevisionHoldsWhatTheRuleUsesOfItsLibraries(t *testing.T) {
	before := mustLoad(t, workloadFiles())
	for _, edit := range []struct {
		from, to         string
		revision, staged bool
	}{
		{from: "unused: 1", to: "unused: 2"},
		{from: "idle: x", to: "idle: z"},
		{from: "      value: 1", to: "      value: 2 # Nothing calls this."},
		{from: "size: integer", to: "size: string"},
		{from: "  use: {b: base}", to: "  public: true\n  use: {b: base, c: base}"},
		{from: "registry.example", to: "other.example", revision: true, staged: true},
		{from: "team: blue", to: "team: red", revision: true, staged: true},
		{from: "app: ${name}", to: "name: ${name}", revision: true, staged: true},
		{from: "- port: ${port}", to: "- port: ${port + 1}", revision: true, staged: true},
		{from: "string | required", to: "string", revision: true},
	} {
		after := mustLoad(t, strings.Replace(workloadFiles(), edit.from, edit.to, 1))
		if (after.Revision != before.Revision) != edit.revision || (after.Staged != before.Staged) != edit.staged {
			t.Errorf("%q: the revision changed: %t, and the staged part: %t",
				edit.to, after.Revision != before.Revision, after.Staged != before.Staged)
		}
		if (after.Text != before.Text) != edit.revision {
			t.Errorf("%q: the text changed: %t", edit.to, after.Text != before.Text)
		}
	}
}

func TestTheTextOfARuleHoldsItsLibraries(t *testing.T) {
	rule := mustLoad(t, workloadFiles())
	again := mustLoad(t, rule.Text)
	if again.Revision != rule.Revision || again.Staged != rule.Staged || again.Text != rule.Text {
		t.Errorf("the revision %s became %s, from:\n%s", rule.Revision, again.Revision, rule.Text)
	}

	// The copies serve no other rule, and clash with no library.
	edited := strings.NewReplacer("name: test", "name: other", "team: blue", "team: red").Replace(workloadFiles())
	set := rules.Load(fileOf("stored", rule.Text), fileOf("edited", edited))
	if len(set.Rules) != 2 || set.Rules[0].Revision != rule.Revision || set.Rules[1].Revision == rule.Revision {
		t.Errorf("beside edited libraries, loaded %d rules: %v", len(set.Rules), set.Errors())
	}
}

func TestTheTextOfARuleKeepsEveryValue(t *testing.T) {
	for _, value := range []string{
		`"on"`, `"1.10"`, `"0x1f"`, `"~"`, `""`, `1e21`, `0.1`, `9007199254740993`, `"2024-01-01"`, `2024-01-01`, `"12:30"`,
		`" a\n\n b \n\n"`, `"\ta\r\n"`, `"a\u0085b\u2028c"`, `"\x7f\x01"`, `"\U0001F600"`, `"\ufeffa"`, `"\u00a0a"`,
		`"a\n---\nb"`, `"!a"`, `"a #b"`, `{"<<": a, "80": b, "y": c, "": d}`, `[[], {}, null]`,
		`"` + strings.Repeat("long  text ", 40) + `"`,
	} {
		rule := mustLoad(t, document("use: [lib]\nvars:\n  v: ${lib.v}")+library("lib", "vars:\n  v: "+value))
		set := load(rule.Text)
		if len(set.Rules) != 1 || set.Rules[0].Revision != rule.Revision {
			t.Errorf("%s is not kept: %v in\n%s", value, set.Errors(), rule.Text)
		}
	}
	own := document("use: [lib]\nvars:\n  v: |\n    ${lib.v}")
	for name, text := range map[string]string{
		"no last line break": strings.TrimSuffix(own, "\n"),
		"CRLF and a BOM":     "\ufeff" + strings.ReplaceAll(own, "\n", "\r\n"),
		"markers":            "---\n" + own + "...\n",
	} {
		set := rules.Load(fileOf("rule", text), fileOf("lib", library("lib", "vars: {v: 1}")))
		if len(set.Rules) != 1 || mustLoad(t, set.Rules[0].Text).Revision != set.Rules[0].Revision {
			t.Errorf("with %s the revision is not kept: %v", name, set.Errors())
		}
	}
}

func TestARuleWithoutUseKeepsItsRevision(t *testing.T) {
	// The hash is of the spec alone, as JSON: {"actions":[{"log":"hello"}],"watch":{...}}.
	rule := mustLoad(t, document("actions: [log: hello]")+library("workload", "vars: {a: 1}"))
	if want := "r5cdfd446eb33"; rule.Revision != want {
		t.Errorf("the revision is %s, want %s", rule.Revision, want)
	}
}

func TestALoaderCompilesOnlyTheUsersOfAnEditedLibrary(t *testing.T) {
	named := func(name, spec string) rules.File {
		return fileOf(name, strings.Replace(document(spec), "name: test", "name: "+name, 1))
	}
	var loader rules.Loader
	loadWith := func(base string) map[string]*rules.Rule {
		set := loader.Load(
			named("direct", "use: [base]"), named("indirect", "use: [outer]"), named("other", "use: [spare]"),
			named("alone", "vars: {a: 1}"), fileOf("base", base),
			fileOf("rest", library("outer", "use: [base]")+library("spare", "vars: {a: 1}")),
		)
		if len(set.Rules)+len(set.Invalid) != 4 {
			t.Fatalf("a rule is missing: %v", set.Errors())
		}
		byName := map[string]*rules.Rule{}
		for _, rule := range set.Rules {
			byName[rule.Name] = rule
		}
		return byName
	}
	good := library("base", "vars: {a: 1}")
	first := loadWith(good)
	if again := loadWith(good); len(first) != 4 || !maps.Equal(first, again) {
		t.Errorf("with no edit, %v became %v", first, again)
	}
	for name, rule := range loadWith(library("base", "vars: {a: 2}")) {
		if (rule != first[name]) != strings.HasSuffix(name, "direct") {
			t.Errorf("%s was compiled again: %t", name, rule != first[name])
		}
	}
	for what, text := range map[string]string{
		"missing": "", "twice": good + good, "unparsable": good + "  vars: [", "broken": library("base", "vars: {a: '${'}"),
		"misspelt": strings.Replace(good, "Library", "library", 1), "emptied": library("base", ""),
	} {
		valid := rules.Load(named("direct", "use: [base]"), fileOf("base", text))
		if len(valid.Rules) != 0 || valid.Invalid[0].Name != "direct" {
			t.Errorf("with a library that is %s: %v", what, valid)
		}
	}
	if valid := slices.Sorted(maps.Keys(loadWith(good + good))); !slices.Equal(valid, []string{"alone", "other"}) {
		t.Errorf("with a library twice, %v are valid", valid)
	}
	if mended := loadWith(good); len(mended) != 4 || mended["indirect"].Revision != first["indirect"].Revision {
		t.Errorf("with the library mended, loaded %v", mended)
	}
}

func TestARuleOfTheKindLibraryIsInvalidAndNotMissing(t *testing.T) {
	set := load(strings.Replace(document("actions: [log: a]"), "kind: Rule", "kind: Library", 1))
	if len(set.Invalid) != 1 || set.Invalid[0].Name != "test" {
		t.Errorf("got %+v", set)
	}
}

func TestOnlyPublicLibrariesAreShared(t *testing.T) {
	platform := load(library("workload", "public: true\nuse: [base]\nvars:\n  team: ${base.team}") +
		library("base", "vars: {team: blue}"))
	tenant := rules.Loader{Shared: platform.Libraries.Public()}

	errs := tenant.Load(fileOf("t", document("use: [base, bose]"))).Errors()
	if len(errs) != 2 || !strings.Contains(errs[0].Message, "no library") || strings.Contains(errs[1].Error(), "base") {
		t.Errorf("a private library gave %v", errs)
	}
	errs = tenant.Load(fileOf("t", document("use: [workload]")+library("workload", "vars: {team: red}"))).Errors()
	if len(errs) != 1 || !strings.Contains(errs[0].Message, "two libraries") {
		t.Errorf("a library with a public one's name gave %v", errs)
	}

	own := document("use: [workload, base]\nvars:\n  teams: ${workload.team} ${base.team}") +
		library("base", "vars: {team: red}")
	set := tenant.Load(fileOf("t", own))
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	stored := mustLoad(t, set.Rules[0].Text)
	if got, _ := render(stored, "teams", nil); got != "blue red" || stored.Revision != set.Rules[0].Revision {
		t.Errorf("got %v at revision %s, want %s", got, stored.Revision, set.Rules[0].Revision)
	}
}

// ruleEnv evaluates the vars of a rule.
type ruleEnv struct {
	expression.Env
	rule *rules.Rule
}

func (e ruleEnv) Member(_, name string) (any, error) {
	return e.rule.Vars[name].Template.RenderInput(e)
}

func envOf(rule *rules.Rule, spec map[string]any) ruleEnv {
	object := map[string]any{"metadata": map[string]any{"name": "a"}, "spec": spec}
	return ruleEnv{Env: expression.NewEnv(expression.Values{"object": object}, time.Now()), rule: rule}
}

func render(rule *rules.Rule, name string, spec map[string]any) (any, error) {
	return envOf(rule, spec).Member("vars", name)
}

const functionsSpec = `vars:
  size: 3
  name: ${object.metadata.name}
functions:
  pair:
    args: [a, b]
    value:
      a: ${a}
      b: ${b}
  twice:
    args: [text]
    value: ${text}${text}
  outer:
    args: [a]
    value:
      - ${lib.pair(a, lib.twice(a))}
      - ${vars.name}
  selecting:
    args: [labels]
    value:
      selector:
        matchLabels: ${labels}
  spin:
    value: ${sum(1..1000)}`

func TestFunctions(t *testing.T) {
	for source, want := range map[string]string{
		`lib.size + 1`:                        `4`,
		`lib.pair(1, nil)`:                    `{"a":1}`,
		`lib.pair(1, 2).b`:                    `2`,
		`map([1, 2], lib.twice(#))`:           `["11","22"]`,
		`lib.outer("x")`:                      `[{"a":"x","b":"xx"},"a"]`,
		`let lib = {size: 1}; lib.size`:       `1`,
		`lib.twice(nil)`:                      `lib.twice: text is nil`,
		`sum(map(1..100000, lib.spin()))`:     `over the limit of 5000000 steps`,
		`reduce(1..40, lib.twice(#acc), "x")`: `over the limit`,
	} {
		rule := mustLoad(t, document("use: [lib]\nvars:\n  v: |-\n    ${"+source+"}")+library("lib", functionsSpec))
		value, err := render(rule, "v", nil)
		got, _ := json.Marshal(value)
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestAFunctionCannotWidenASelector(t *testing.T) {
	const direct = "spec:\n        selector:\n          matchLabels: "
	for spec, refused := range map[string]bool{
		direct + `${lib.pair("x", object.spec.tier)}`:                   true,
		direct + `${merge(vars.full, lib.pair("x", object.spec.tier))}`: true,
		direct + `${vars.called}`:                                       true,
		`spec: ${lib.selecting(lib.pair("x", object.spec.tier))}`:       true,
		`spec: ${lib.selecting(vars.written)}`:                          true,
		`spec: ${lib.selecting(vars.called)}`:                           true,
		direct + `${lib.pair("x", object.spec.tier ?? "web")}`:          false,
		"spec:\n        other: ${lib.pair(1, object.spec.tier)}":        false,
	} {
		rule := mustLoad(t, document(`use: [lib]
vars:
  full: {c: d}
  called: ${lib.pair("x", object.spec.tier)}
  written:
    a: x
    b: ${object.spec.tier}
actions:
  - name: a
    apply:
      apiVersion: example.com/v1
      kind: Policy
      metadata: {name: a}
      `+spec)+library("lib", functionsSpec))
		manifest := rule.Actions[0].Child.Manifest
		if _, err := manifest.Render(envOf(rule, map[string]any{"tier": "db"})); err != nil {
			t.Errorf("%s: with a tier: %v", spec, err)
		}
		if got, err := manifest.Render(envOf(rule, nil)); refused != (err != nil && strings.Contains(err.Error(), "widen")) {
			t.Errorf("%s: without a tier: %v, %v", spec, got, err)
		}
	}
}

func TestALibraryCachesTheFieldsOfTheRuleWrittenOut(t *testing.T) {
	const related = "related:\n  pods: {apiVersion: v1, kind: Pod}\n"
	written := mustLoad(t, document(related+`actions:
  - name: config
    forEach: related.pods
    when: item.status.phase == "Running"
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-${item.metadata.name}
      data:
        image: ${object.spec.image.name}:${object.spec.image.tag}
        count: ${len(related.pods)} pods
        node: on ${item.spec.nodeName}
  - name: label
    patch:
      metadata:
        labels:
          size: ${object.spec.size} units
status:
  uids: ${join(map(actions.config, .metadata.uid), ",")}`))
	included := mustLoad(t, document("use: [lib]\n"+related+`actions:
  - name: all
    include: lib.configure
    with:
      pods: ${related.pods}
      spec: ${object.spec}
status: ${lib.status(actions.all.config)}`)+library("lib", `functions:
  image:
    args: [image]
    value: ${image.name}:${image.tag}
  count:
    args: [list]
    value: ${len(list)} pods
  labels:
    args: [spec]
    value:
      size: ${spec.size} units
  metadata:
    args: [spec]
    value:
      labels: ${lib.labels(spec)}
  status:
    args: [children]
    value:
      uids: ${join(map(children, .metadata.uid), ",")}
actions:
  configure:
    args: [pods, spec]
    actions:
      - name: config
        forEach: pods
        when: item.status.phase == "Running"
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: ${object.metadata.name}-${item.metadata.name}
          data:
            image: ${lib.image(spec.image)}
            count: ${lib.count(pods)}
            node: on ${item.spec.nodeName}
      - name: label
        patch:
          metadata: ${lib.metadata(spec)}`))
	reads := func(rule *rules.Rule) string {
		return fmt.Sprint(rule.Reads, rule.Related["pods"].Reads, rule.Actions[0].Child.Reads)
	}
	if got, want := reads(included), reads(written); got != want || !strings.Contains(want, "nodeName") {
		t.Errorf("with the library it reads\n%s\nand written out\n%s", got, want)
	}
}

func TestSecretDataIsFollowedIntoAFunction(t *testing.T) {
	rule := mustLoad(t, document(`use: [lib]
related:
  token: {apiVersion: v1, kind: Secret, name: token}
actions:
  - name: copy
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: a}
      data:
        open: ${lib.twice(related.token.metadata.name)}
        secret: ${lib.twice(related.token.data.key)}`)+library("lib", functionsSpec))
	if got := fmt.Sprint(rule.Actions[0].SecretPaths); got != "[[apply data secret]]" {
		t.Errorf("the secret paths are %s", got)
	}
}

func TestExpansionBombsAreRefused(t *testing.T) {
	functions, actions := "functions:\n  f0: {value: 1}\n", "actions:\n  a0: {actions: [log: a]}\n"
	for i := 1; i <= 80; i++ {
		functions += fmt.Sprintf("  f%d: {value: '${lib.f%d() + lib.f%[2]d()}'}\n", i, i-1)
		actions += fmt.Sprintf("  a%d: {actions: [{name: a, include: lib.a%d}, {name: b, include: lib.a%[2]d}]}\n", i, i-1)
	}
	large := "functions:\n  f: {value: " + strings.Repeat("x", 1<<18) + "}"
	for _, bomb := range []struct{ rule, library, want string }{
		{library: functions, want: "limit of 10000 expressions"},
		{library: actions, want: "at most 1000 actions"},
		{rule: "vars:\n  a: ${[" + strings.Repeat("lib.f(),", 5) + "]}", library: large, want: "limit of 1 MiB"},
	} {
		set := load(document("use: [lib]\n"+bomb.rule) + library("lib", bomb.library))
		if len(set.Invalid) != 1 || !strings.Contains(set.Invalid[0].Errors[0].Message, bomb.want) {
			t.Errorf("got %.300v, want %q", set.Errors(), bomb.want)
		}
	}
}

func TestALongChainOfLibrariesIsRefusedInAnyOrder(t *testing.T) {
	for length, want := range map[int]bool{100: true, 101: false} {
		chain := []string{library("l1", "vars: {a: 1}")}
		for i := 2; i <= length; i++ {
			chain = append(chain, library(fmt.Sprint("l", i), fmt.Sprintf("use: [l%d]", i-1)))
		}
		for range 2 {
			set := load(document(fmt.Sprintf("use: [l%d]", length)) + strings.Join(chain, ""))
			if loaded := len(set.Rules) == 1; loaded != want || !want && !strings.Contains(set.Errors()[0].Message, "deep") {
				t.Errorf("a chain of %d loaded: %t, with %.600v", length, loaded, set.Errors())
			}
			slices.Reverse(chain)
		}
	}
}

// timerEnv records the timers of sustained().
type timerEnv struct {
	ruleEnv
	sites map[string]bool
}

func (e timerEnv) Sustained(site string, _ bool) time.Time {
	e.sites[site] = true
	return e.Now()
}

func TestEachCallAndIncludeHasItsOwnTimers(t *testing.T) {
	rule := mustLoad(t, document(`use: [lib]
actions:
  - {name: a, include: lib.alert}
  - {name: b, include: lib.alert}`)+library("lib", `functions:
  lasts: {args: [condition], value: '${sustained(condition, "1m")}'}
actions:
  alert:
    actions:
      - {log: a, when: 'lib.lasts(true) || any([1, 2], lib.lasts(# > 1))'}`))
	env := timerEnv{ruleEnv: envOf(rule, nil), sites: map[string]bool{}}
	for _, action := range slices.Concat(rule.Actions, rule.Actions) {
		if _, err := action.When.Bool(env); err != nil {
			t.Fatal(err)
		}
	}
	if len(env.sites) != 6 {
		t.Errorf("want 6 timers, got %v", env.sites)
	}
}

// Whatever an edit does to a rule's spec or to its libraries, the rule is not lost without an error, and its text
// holds it.
func TestRandomEditsOfLibraries(t *testing.T) {
	cases := append(slices.Collect(maps.Values(libraryCases(t))), libraryCase{text: workloadFiles()})
	slices.SortFunc(cases, func(a, b libraryCase) int { return strings.Compare(a.text, b.text) })
	word := regexp.MustCompile(`[A-Za-z]+|\[[^\[\]]*\]|\{[^{}]*\}`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := strings.ReplaceAll(cases[random.IntN(len(cases))].text, caret, "")
		inHeader := func(at []int) bool { return at[0] < len(header) }
		words := slices.DeleteFunc(word.FindAllStringIndex(text, -1), inHeader)
		at, from := words[random.IntN(len(words))], words[random.IntN(len(words))]
		text = text[:at[0]] + []string{"", "null", "[]", "{}", text[from[0]:from[1]]}[min(random.IntN(8), 4)] + text[at[1]:]
		set := load(text)
		if len(set.Rules)+len(set.Invalid)+len(set.Unreadable) == 0 {
			t.Errorf("the rule is lost in:\n%s", text)
		}
		for _, rule := range set.Rules {
			lint.Check(rule, builtinSchema)
			if again := mustLoad(t, rule.Text); again.Revision != rule.Revision {
				t.Errorf("the text has another revision, for:\n%s", text)
			}
		}
	}
}

func TestSuccessor(t *testing.T) {
	rule := mustLoad(t, document(`actions:
  - {name: kept, log: a}
  - {name: x, actions: [{name: a, actions: [{name: call, log: a}]}, {name: b, actions: [{name: call, log: a}]}]}
  - {name: net, actions: [{name: service, log: a}, {name: kept, log: a}]}`))
	for old, want := range map[string]string{
		"service": "net.service", "edge.service": "net.service", "a.call": "x.a.call", "call": "", "kept": "", "gone": "",
	} {
		got := ""
		if action := rule.Successor(old, func(*rules.Action) bool { return true }); action != nil {
			got = action.Name
		}
		if got != want {
			t.Errorf("%s became %q, want %q", old, got, want)
		}
	}
}
