package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// convergeBatch is how many cases share one engine and one edit of its rule.
const convergeBatch = 250

// TestChildrenConverge makes each child from a random manifest, lets another manager edit it at random, and changes the
// rule to another random manifest. WINDVANE_CASES is the number of cases, or a range of seeds such as 17-17.
func TestChildrenConverge(t *testing.T) {
	t.Parallel()
	first, last, isRange := strings.Cut(cmp.Or(os.Getenv("WINDVANE_CASES"), "70"), "-")
	if !isRange {
		first, last = "1", first
	}
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	if fromErr != nil || toErr != nil || from > to {
		t.Fatal("WINDVANE_CASES must be a number, or a range such as 17-17")
	}
	for start := from; start <= to; start += convergeBatch {
		end := min(start+convergeBatch-1, to)
		t.Run(fmt.Sprint(start, "-", end), func(t *testing.T) { runConvergeBatch(t, start, end) })
	}
}

// In both cases a headless Service gains a selector, which makes its default IP families invalid. In the first its
// managedFields have been reset, and in the second another manager's port is in the way too.
func TestAnOutdatedDefaultIsReplacedBesideOtherRepairs(t *testing.T) {
	t.Parallel()
	for _, seed := range []int{681, 1689} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runConvergeBatch(t, seed, seed) })
	}
}

func convergeRule(stage string) string {
	return harness.WidgetRule("converge", `
actions:
  - name: child
    recreate: true
    kinds:
      - {apiVersion: apps/v1, kind: Deployment}
      - {apiVersion: apps/v1, kind: StatefulSet}
      - {apiVersion: v1, kind: Service}
      - {apiVersion: batch/v1, kind: Job}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
      - {apiVersion: $GROUP/v1, kind: Store}
    apply: ${object.spec.`+stage+`}
status:
  reached: '${result.ok ? "`+stage+`" : result.message}'
`)
}

func runConvergeBatch(t *testing.T, from, to int) {
	h := suite.Test(t)
	h.Apply(storeCRD)
	h.AwaitKind("Store.$GROUP")
	engine := h.NewEngine(convergeRule("first"))
	engine.Flags = []string{"--max-deletes", strconv.Itoa(convergeBatch)}
	engine.Start()

	var cases []*convergeCase
	for seed := from; seed <= to; seed++ {
		c := newConvergeCase(h, seed)
		parent := &unstructured.Unstructured{Object: tree{"spec": tree{"first": c.first, "second": c.second}}}
		_, err := h.Client.Put(h.Context(), "Widget/"+c.name, parent)
		h.Must(err)
		cases = append(cases, c)
	}
	awaitStage(h, "first")

	// Half of the children are repaired before the rule changes. The others meet both changes at once.
	for _, c := range cases {
		if c.whileRunning {
			c.edit(h)
		}
	}
	h.Settle()
	engine.Stop()
	for _, c := range cases {
		if !c.whileRunning {
			c.edit(h)
		}
	}
	engine.WriteRule(convergeRule("second"))
	engine.Start()
	awaitStage(h, "second")
	h.Settle()

	edits, replaced := 0, 0
	for _, c := range cases {
		live := h.Get(c.ref)
		if faults := c.faults(h, live); len(faults) > 0 {
			text, _ := yaml.Marshal(tree{"1. first": c.first, "2. edits": c.edits, "3. second": c.second, "4. live": live})
			t.Errorf("%s:\n%s\n%s", c.ref, strings.Join(faults, "\n"), text)
		}
		edits += len(c.edits)
		if live.GetUID() != c.uid {
			replaced++
		}
	}
	h.NoWrites(engine.Restart)
	t.Logf("%d cases, %d edits by another manager, %d children replaced, %d repaired by removing its fields",
		len(cases), edits, replaced, len(engine.LogLines("could not stand beside")))
	if len(cases) > 10 && edits < len(cases) {
		t.Errorf("the server accepted only %d edits", edits)
	}
}

func awaitStage(h *harness.Test, stage string) {
	h.Eventually("every Widget reaches the "+stage+" manifest", func() error {
		var behind []string
		for _, parent := range h.List("Widget", "") {
			if reached := objects.Field(parent, "status.reached"); reached != stage {
				behind = append(behind, parent.GetName()+": "+reached)
			}
		}
		if len(behind) > 0 {
			return fmt.Errorf("%s", strings.Join(behind, "\n"))
		}
		return nil
	})
}

// convergeCase is one child, with all that was done to it. Its seed fixes every choice.
type convergeCase struct {
	kind         childKind
	name, ref    string
	dice         dice
	whileRunning bool

	first, second tree
	// sameIdentity is true if the two manifests agree on all immutable fields.
	sameIdentity bool
	uid          types.UID
	edits        []string
	// theirs holds the leaves that the edits have set, and unrelated those that no manifest has a quarrel with.
	theirs, unrelated leaves
}

func newConvergeCase(h *harness.Test, seed int) *convergeCase {
	kinds := childKinds()
	c := &convergeCase{
		kind: kinds[seed%len(kinds)], name: fmt.Sprint("case-", seed), dice: newDice(uint64(seed)),
		theirs: leaves{}, unrelated: leaves{},
	}
	c.ref = c.kind.kind + "/" + c.name
	if c.kind.kind == "Store" {
		c.ref = "Store.$GROUP/" + c.name
	}
	c.whileRunning = c.dice.chance(2)
	identity := c.dice.Uint64()
	manifest := func() tree {
		m := c.kind.content(c.dice, newDice(identity))
		m["apiVersion"], m["kind"] = h.Expand(c.kind.apiVersion), c.kind.kind
		m["metadata"] = tree{"name": c.name, "labels": c.dice.texts(), "annotations": c.dice.texts()}
		return withoutNil(m).(tree)
	}
	c.first = manifest()
	if c.sameIdentity = !c.dice.chance(4); !c.sameIdentity {
		identity++
	}
	c.second = manifest()
	return c
}

// edit makes some random edits, and skips those that the server refuses.
func (c *convergeCase) edit(h *harness.Test) {
	c.uid = h.Get(c.ref).GetUID()
	resource, _, err := h.Client.Locate(h.Expand(c.ref))
	h.Must(err)
	choices := slices.Concat(c.kind.edits, metadataEdits())
	for range 1 + c.dice.IntN(5) {
		edit := choices[c.dice.IntN(len(choices))]
		var before leaves
		var live objects.Object
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
			live = h.Get(c.ref)
			before = leavesOf(live.Object)
			edit.change(live.Object)
			live, err = resource.Update(h.Context(), live, metav1.UpdateOptions{FieldManager: "other"})
			return err
		})
		if apierrors.IsInvalid(err) {
			continue
		}
		h.Must(err)
		c.noteEdit(edit, before, leavesOf(live.Object))
	}
	if c.whileRunning && c.dice.chance(5) {
		h.Patch(c.ref, `metadata: {managedFields: [{}]}`)
		c.edits = append(c.edits, "reset managedFields")
	}
}

func (c *convergeCase) noteEdit(edit childEdit, before, after leaves) {
	c.edits = append(c.edits, edit.name)
	for path, value := range after {
		// Whoever changes the length of an atomic list has written all of it.
		list, _, _ := strings.Cut(path, "[")
		if before[path] != value || before[list+".length"] != after[list+".length"] {
			c.theirs[path] = value
		}
		if before[path] != value && edit.unrelated {
			c.unrelated[path] = value
		}
	}
}

// faults lists how a child falls short of the second manifest.
func (c *convergeCase) faults(h *harness.Test, live objects.Object) (faults []string) {
	has, wanted := leavesOf(live.Object), leavesOf(c.second)
	for path, value := range wanted {
		if has[path] != value {
			faults = append(faults, fmt.Sprintf("%s is %q, and the rule sets %q", path, has[path], value))
		}
	}
	defaults := c.defaults(h)
	for path, value := range leavesOf(c.first) {
		explained := wanted[path] != "" || c.theirs[path] == value || defaults[path] == value || path == ".spec.replicas"
		if has[path] == value && !explained {
			faults = append(faults, path+" is left from the first manifest")
		}
	}
	if live.GetUID() != c.uid && c.sameIdentity {
		faults = append(faults, "it was replaced, although no immutable field changed")
	}
	for path, value := range c.unrelated {
		if live.GetUID() == c.uid && has[path] != value {
			faults = append(faults, path+" was another's, and is gone")
		}
	}
	order := envOrder(c.second)
	isTheirs := func(name string) bool { return !slices.Contains(order, name) }
	if !slices.Equal(slices.DeleteFunc(envOrder(live.Object), isTheirs), order) {
		faults = append(faults, fmt.Sprintf("env is not in the order %v", order))
	}
	slices.Sort(faults)
	return faults
}

// defaults returns what the server makes of the second manifest alone.
func (c *convergeCase) defaults(h *harness.Test) leaves {
	resource, _, err := h.Client.Locate(h.Expand(c.ref))
	h.Must(err)
	fresh := &unstructured.Unstructured{Object: maps.Clone(c.second)}
	fresh.Object["metadata"] = tree{"name": "fresh"}
	fresh, err = resource.Create(h.Context(), fresh, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	h.Must(err)
	return leavesOf(fresh.Object)
}

// envOrder returns the names in the env of a workload's main container.
func envOrder(workload tree) (names []string) {
	for _, variable := range itemsAt(mainContainer(workload), "env") {
		names = append(names, variable["name"].(string))
	}
	return names
}

// leaves holds the scalars of an object as text, by path. An item of a list that merges is named by its key.
type leaves map[string]string

func leavesOf(object tree) leaves {
	metadata := object["metadata"].(tree)
	content := maps.Clone(object)
	content["metadata"] = tree{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	delete(content, "status")
	all := leaves{}
	all.add("", content)
	maps.DeleteFunc(all, func(path, _ string) bool { return strings.Contains(path, "windvane.dev/") })
	return all
}

func (l leaves) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case tree:
		for key, entry := range value {
			l.add(path+"."+key, entry)
		}
	case []any:
		l.addItems(path, value)
	default:
		l[path] = fmt.Sprint(value)
	}
}

func (l leaves) addItems(path string, items []any) {
	keys := map[string][]string{
		"containers": {"name"}, "initContainers": {"name"}, "env": {"name"}, "volumes": {"name"}, "shards": {"id"},
		"volumeMounts": {"mountPath"}, "ports": {"port", "containerPort"},
	}[path[strings.LastIndex(path, ".")+1:]]
	byKey := map[string]any{}
	for i, item := range items {
		key := strconv.Itoa(i)
		for _, name := range keys {
			if fields := maps.Clone(item.(tree)); fields[name] != nil {
				key = fmt.Sprint(fields[name])
				delete(fields, name)
				item = fields
			}
		}
		byKey[key] = item
	}
	for key, item := range byKey {
		l.add(path+"["+key+"]", item)
	}
	if keys == nil {
		l[path+".length"] = strconv.Itoa(len(items))
	}
}

// dice makes the random choices of a case.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

// chance is true once in n times.
func (d dice) chance(n int) bool { return d.IntN(n) == 0 }

func (d dice) oneOf(choices ...any) any { return choices[d.IntN(len(choices))] }

// someOf returns any of the choices in any order, or nil if that is none.
func (d dice) someOf(choices ...any) any {
	d.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	if count := d.IntN(len(choices) + 1); count > 0 {
		return choices[:count]
	}
	return nil
}

// texts returns a map such as that of labels, or nil.
func (d dice) texts() any {
	return d.oneOf(nil, tree{"a": d.oneOf("1", "2")}, tree{"a": "1", "b": d.oneOf("1", "2")}, tree{"c": "1"})
}
