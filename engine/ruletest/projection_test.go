package ruletest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/fakecluster"
	"windvane.dev/windvane/rules/fields"
)

var seeds = flag.Uint64("seeds", 60, "how many generated rules to try")

// outcome is everything that can be observed after one step.
type outcome struct {
	Refusal  string
	Objects  map[string]string
	Lists    map[string][]any
	Failures []string
}

// outcomes applies the changes of the steps, and ignores their expectations.
func outcomes(t *testing.T, test *Test, steps []*step, whole bool) (all []outcome) {
	t.Helper()
	cryptotest.SetGlobalRandom(t, 1)
	j := newJournal()
	config := test.memoryConfig(j)
	config.Whole = whole
	engine, err := fakecluster.New(config)
	on := inMemory{engine}
	if err == nil {
		err = on.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range steps {
		j.begin(s.stubs)
		o := outcome{
			Refusal: fmt.Sprint(run{environment: on, journal: j}.applyChanges(t.Context(), s)),
			Objects: map[string]string{},
			Lists:   maps.Clone(j.lists),
		}
		for _, cluster := range append(slices.Collect(maps.Keys(test.clusters)), "") {
			for _, stored := range on.Server(cluster).All() {
				managed, _ := json.Marshal(stored.Managed) // Sprint would print the address of each entry's Details.
				o.Objects[stored.String()] = fmt.Sprint(string(stored.Body), stored.Labels, stored.Annotations, string(managed))
			}
		}
		for _, failure := range j.ruleErrors {
			o.Failures = append(o.Failures, failure.String())
		}
		slices.Sort(o.Failures)
		all = append(all, o)
	}
	return all
}

func requireSameOutcomes(t *testing.T, what string, test *Test, steps []*step) []outcome {
	t.Helper()
	got, want := outcomes(t, test, steps, false), outcomes(t, test, steps, true)
	for i := range steps {
		if diff := cmp.Diff(want[i], got[i]); diff != "" {
			t.Fatalf("%s\nstep %d, %+v (-whole +projected):\n%s", what, i, steps[i].changes, diff)
		}
	}
	return got
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, among ...T) T { return among[g.IntN(len(among))] }

// vary returns a value with some of its parts dropped or changed.
func (g generator) vary(value any) any {
	switch value := value.(type) {
	case map[string]any:
		varied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if varied[key] = g.vary(value[key]); g.IntN(12) == 0 {
				varied[key] = nil
			}
		}
		return varied
	case []any:
		varied := []any{}
		for _, item := range value {
			if g.IntN(8) > 0 {
				varied = append(varied, g.vary(item))
			}
		}
		return varied
	case string:
		return pick(g, value, value, value, value, value, value+"x", "true")
	case int64:
		return pick(g, value, value, value+1, 0)
	}
	return value
}

// varySteps keeps a test's steps, and adds after each one a variation of an earlier change.
func (g generator) varySteps(steps []*step) (varied []*step) {
	var gives []*step
	for _, s := range steps {
		varied = append(varied, s)
		for _, m := range s.changes {
			if m.give != nil {
				gives = append(gives, &step{reads: s.reads, changes: []change{m}})
			}
		}
		earlier := pick(g, gives...)
		m := earlier.changes[0]
		switch g.IntN(8) {
		case 0:
			m = change{ref: m.ref, delete: true}
		case 1:
			m = change{restart: true}
		case 2:
			m.give = map[string]any{
				"metadata": map[string]any{pick(g, "labels", "annotations"): map[string]any{"noise": pick(g, "a", "b")}},
			}
		case 3, 4:
			m.ref.Name += "-twin"
			fallthrough
		default:
			m.give = g.vary(m.give).(map[string]any)
		}
		varied = append(varied, &step{reads: earlier.reads, changes: []change{m}})
	}
	// A failing object is retried every minute, so advancing by days would be slow.
	for i, s := range varied {
		short := *s
		short.changes = slices.Clone(s.changes)
		for j := range short.changes {
			short.changes[j].advance = min(short.changes[j].advance, 2*time.Hour)
		}
		varied[i] = &short
	}
	return varied
}

func TestProjectionChangesNothingInTheExamples(t *testing.T) {
	for _, folder := range append(exampleFolders(t), serverFolder, upgradeFolder) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			for _, test := range load(t, folder) {
				requireSameOutcomes(t, "as written", test, test.steps)
				for seed := range *seeds / 20 {
					steps := generator{rand.New(rand.NewPCG(seed, 1))}.varySteps(test.steps)
					requireSameOutcomes(t, fmt.Sprint("seed ", seed), test, steps)
				}
			}
		})
	}
}

// value returns JSON with few distinct keys, so that the paths in generated rules often exist.
func (g generator) value(depth int) any {
	switch choice := g.IntN(6); {
	case depth == 0 || choice == 0:
		return pick[any](g, "a", "b", "c", int64(1), int64(2), true, false)
	case choice == 1:
		return []any{g.value(depth - 1), g.value(depth - 1)}
	}
	return g.entries(depth)
}

func (g generator) entries(depth int) map[string]any {
	entries := map[string]any{}
	for range 4 {
		entries[pick(g, "a", "b", "c")] = g.value(depth - 1)
	}
	return entries
}

// expression reads from one of some roots, each of which is an object or a var.
func (g generator) expression(roots ...string) string {
	path := pick(g, roots...) + pick(g, ".spec", ".spec", ".spec", ".status", ".metadata.labels", "")
	for range g.IntN(3) {
		if strings.Contains(path, ".spec") {
			path += pick(g, ".a", ".b", ".c")
		}
	}
	other := pick(g, roots...) + ".spec." + pick(g, "a", "b", "c")
	return strings.NewReplacer("X", path, "Y", other).Replace(pick(g,
		"X", "X", "X", "X ?? Y", "X == Y", "X != nil", "hash(X)", "[X, Y]", "{a: X, b: Y}.a", "(Y == nil ? X : Y)",
		"map([X, Y], type(#))", "(type(X) == 'map' ? keys(X) : 0)", "(type(X) == 'array' ? len(X) : 0)",
		"map(filter([X, Y], type(#) == 'map'), .a)", "(let v = X; type(v) == 'map' ? pick(v, ['b']) : v)",
	))
}

const generatedRule = `
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: generated}
spec:
  watch: {apiVersion: test.example/v1, kind: Widget}
  match: "<few>"
  related:
    one: {apiVersion: test.example/v1, kind: Gadget, name: a, optional: true}
    many: {apiVersion: test.example/v1, kind: Gadget, where: "<where>"}
  vars:
    first: ${related.many[0]}
    built: {spec: {a: "${<value>}", b: "${<value>}"}}
  actions:
    - name: child
      when: "<most>"
      apply:
        apiVersion: test.example/v1
        kind: Part
        metadata: {name: "${object.metadata.name}"}
        spec: {a: "${<var>}", b: "${<var>}"}
    - name: parts
      forEach: related.many
      apply:
        apiVersion: test.example/v1
        kind: Part
        metadata: {name: "${object.metadata.name}-${item.metadata.name}"}
        spec: {a: "${<item>}"}
    - name: note
      when: "<most>"
      target: related.one
      revert: true
      patch: {notes: {"${object.metadata.name}": "${hash(object.spec.c)}"}}
    - log: "${hash(<child>)}"
  status: {c: "${hash(<child>)}"}
  hooks:
    deleted: [log: "${hash(<value>)}"]
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: generated}
spec: {steps: [{}]}
`

func (g generator) rule() string {
	plain := []string{"object", "related.one"}
	// An expression that reads what the rule writes would feed itself.
	unfed := func(roots ...string) string {
		for {
			e := g.expression(roots...)
			if !slices.ContainsFunc(
				roots,
				func(root string) bool { return strings.Count(e, root) > strings.Count(e, root+".") },
			) &&
				!strings.Contains(e, "object.status") {
				return e
			}
		}
	}
	holes := map[string]func() string{
		"<few>":   func() string { return "hash(" + unfed("object") + ") < 'e'" },
		"<most>":  func() string { return "hash(" + unfed(plain...) + ") < 'c'" },
		"<where>": func() string { return "hash(" + unfed("item", "object") + ") < 'c'" },
		"<value>": func() string { return unfed(plain...) },
		"<var>":   func() string { return unfed("object", "vars.first", "vars.built", "related.many[1]") },
		"<item>":  func() string { return g.expression("item", "vars.built") },
		"<child>": func() string { return g.expression("actions.child", "actions.parts[0]", "vars.first") },
	}
	text := generatedRule
	for _, hole := range slices.Sorted(maps.Keys(holes)) {
		for strings.Contains(text, hole) {
			text = strings.Replace(text, hole, holes[hole](), 1)
		}
	}
	return text
}

func (g generator) steps() (steps []*step) {
	for range 14 {
		m := change{ref: object.Ref{Namespace: "n", Name: pick(g, "a", "b")}}
		m.ref.Kind.Group, m.ref.Kind.Version, m.ref.Kind.Kind = "test.example", "v1", pick(
			g,
			"Widget",
			"Widget",
			"Gadget",
			"Gadget",
			"Part",
		)
		switch g.IntN(10) {
		case 0:
			m.delete = true
		case 1:
			m.give = map[string]any{"metadata": map[string]any{"labels": map[string]any{pick(g, "a", "b"): pick(g, "a", "b")}}}
		case 2:
			m.give = map[string]any{"status": map[string]any{"a": g.value(1)}}
		default:
			m.give = map[string]any{"spec": g.entries(3)}
		}
		steps = append(steps, &step{changes: []change{m}})
	}
	return steps
}

func TestProjectionChangesNothingInGeneratedRules(t *testing.T) {
	var worked uint64
	for seed := range *seeds {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		text := g.rule()
		results := requireSameOutcomes(t, fmt.Sprint("seed ", seed, text), loadText(t, text), g.steps())
		if slices.ContainsFunc(results, func(o outcome) bool { return len(o.Lists["logs"]) > 0 }) {
			worked++
		}
	}
	if worked < *seeds/2 {
		t.Errorf("only %d of %d rules came to their last action", worked, *seeds)
	}
}

// A change to fields that a rule does not read enqueues nothing. If that is correct, a restart, which reconciles every
// object, finds nothing to do.
func TestNoChangeThatMattersIsMissed(t *testing.T) {
	for seed := range *seeds / 2 {
		g := generator{rand.New(rand.NewPCG(seed, 3))}
		text := g.rule()
		var steps []*step
		for _, s := range g.steps() {
			steps = append(steps, s, &step{changes: []change{{restart: true}}})
		}
		results := outcomes(t, loadText(t, text), steps, false)
		for i := 0; i < len(steps); i += 2 {
			if diff := cmp.Diff(results[i].Objects, results[i+1].Objects); diff != "" && len(results[i+1].Failures) == 0 {
				t.Fatalf("seed %d%s\nstep %d, %+v (-before +after a restart):\n%s", seed, text, i, steps[i].changes, diff)
			}
		}
	}
}

// The comparison must be able to fail: a rule whose projection lacks a field that it reads behaves differently.
func TestTooNarrowAProjectionShows(t *testing.T) {
	folder := filepath.Join(examplesFolder, "ttl")
	narrow := load(t, folder)[0]
	narrow.rules[0].Reads.Object = fields.Of()
	if cmp.Equal(outcomes(t, narrow, narrow.steps, false), outcomes(t, narrow, narrow.steps, true)) {
		t.Error("the world handed out fields that the rule does not ask for")
	}
}
