package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// twin is one of two engines that see the same history, each in namespaces of its own.
type twin struct {
	h         *harness.Test
	engine    *harness.Engine
	endpoint  *harness.Endpoint
	namespace string
}

// rules returns the twin's rules, which select by a label and by a colour. Children are in another namespace, so that
// the garbage collector has no part in the result.
func (w twin) rules(app, colour string) []string {
	expand := strings.NewReplacer("HOME", w.namespace, "APP", app, "COLOUR", colour, "URL", w.endpoint.URL,
		"PARTS", "apiVersion: $GROUP/v1, kind: Part", "NAME", "${object.metadata.name}",
		"CHILD", "apiVersion: v1, kind: ConfigMap, metadata: {namespace: "+w.namespace+"-out").Replace
	rule := func(name, spec string) string { return harness.Rule(name, expand("deleteLimit: none\n"+spec)) }
	return []string{rule("finalized", `
watch: {PARTS, namespace: HOME, selector: app=APP}
actions: [{name: hello, http: {method: POST, url: "URL/hello/NAME"}}]
finalizer:
  actions:
    - wait: object.spec.size != 0
    - {name: bye, http: {method: POST, url: "URL/bye/NAME"}}`), rule("matched", `
watch: {PARTS, namespace: HOME}
match: object.spec.size != 2 && object.spec.colour == "COLOUR" && object.metadata.labels.app != "b"
actions:
  - {name: data, reclaim: withParent, apply: {CHILD, name: "data-NAME"}}}
  - {name: size, apply: {CHILD, name: "size-NAME"}, data: {size: "${object.spec.size}"}}}`), rule("looking", `
watch: {PARTS, namespace: HOME, names: [p0, p1], fields: {spec.colour: COLOUR}}
related:
  peers: {PARTS, selector: {app: "${object.metadata.labels.app}"}, where: 'item.spec.colour != "COLOUR"'}
actions:
  - {name: peer, forEach: related.peers, apply: {CHILD, name: "peer-NAME-${item.metadata.name}"}}}`)}
}

// outcome describes all that the engine has done.
func (w twin) outcome() (lines []string) {
	for _, part := range w.h.List("Part/"+w.namespace, "") {
		lines = append(lines, fmt.Sprint("Part ", part.GetName(), " has finalizers: ", len(part.GetFinalizers())))
	}
	for _, child := range w.h.List("ConfigMap/"+w.namespace+"-out", "windvane.dev/instance") {
		lines = append(lines, "ConfigMap "+child.GetName()+" "+objects.Field(child, "data.size"))
	}
	for _, call := range w.endpoint.Calls() {
		lines = append(lines, call.URI)
	}
	slices.Sort(lines)
	return lines
}

// randomChange returns a creation, a change or a deletion of a Part.
func randomChange(random *rand.Rand, name string) func(twin) {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	fields := fmt.Sprintf("{metadata: {labels: {app: %s}}, spec: {colour: %s, size: %d}}",
		pick("a", "a", "b", "null"), pick("red", "red", "blue", `""`, "null"), random.IntN(4))
	deletes := random.IntN(4) == 0
	return func(w twin) {
		switch ref := "Part/" + w.namespace + "/" + name; {
		case !w.h.Exists(ref):
			w.h.Put(ref, strings.NewReplacer("app: null", "", "colour: null,", "").Replace(fields))
		case deletes:
			w.h.Delete(ref)
		default:
			w.h.Patch(ref, fields)
		}
	}
}

// Two engines run the same rules through the same random history. One also has a rule that reads every Part, so all its
// rules share an unfiltered watch. The results must agree.
func TestPushdownChangesNoResult(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			testPushdownChangesNoResult(t, rand.New(rand.NewPCG(seed, 3)))
		})
	}
}

func testPushdownChangesNoResult(t *testing.T, random *rand.Rand) {
	h := suite.Test(t)
	installParts(h)
	start := func(name string) twin {
		w := twin{h: h, endpoint: h.NewEndpoint(), namespace: h.NewNamespace(name)}
		h.NewNamespace(name + "-out")
		w.engine = h.NewEngine(w.rules("a", "red")...)
		w.engine.Instance, w.engine.Flags = "$INSTANCE-"+name, []string{"--max-deletes=1000"}
		if name == "wide" {
			w.engine.WriteRule(harness.Rule("all", "watch: {apiVersion: $GROUP/v1, kind: Part, namespace: "+w.namespace+
				"}\nactions: [{log: '${toJSON(object.spec)}'}]"))
		}
		w.engine.Start()
		return w
	}
	narrow, wide := start("narrow"), start("wide")
	both := func(act func(twin)) {
		act(narrow)
		act(wide)
	}
	awaitWatches(h, "parts", "|", "app=a|", "app notin (b)|spec.colour=red", "app|spec.colour!=red",
		"|metadata.name=p0,spec.colour=red", "|metadata.name=p1,spec.colour=red")

	for round := range 12 {
		down := round%3 == 2
		if down {
			both(func(w twin) { w.engine.Stop() })
		}
		if round%4 == 3 && !down {
			app, colour := []string{"b", "a"}[round/4%2], []string{"blue", "red"}[round/4%2]
			both(func(w twin) { w.engine.Load(w.rules(app, colour)[0]) })
			both(func(w twin) { w.engine.Load(w.rules(app, colour)[1]) })
			h.Settle()
		}
		// Each Part changes at most once in a round, so that the result does not depend on which states an engine sees.
		for i := range 12 {
			if round == 0 || random.IntN(2) == 0 {
				both(randomChange(random, fmt.Sprint("p", i)))
			}
		}
		if down {
			both(func(w twin) { w.engine.Start() })
		}
		h.Settle()
		h.Eventually(fmt.Sprint("the same result in round ", round), func() error {
			if got, want := narrow.outcome(), wide.outcome(); !slices.Equal(got, want) {
				return fmt.Errorf("with pushdown:\n%s\nwithout:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			return nil
		})
	}
	if calls := narrow.endpoint.Calls(); len(calls) < 20 {
		t.Errorf("only %d requests were made, which shows too little", len(calls))
	}
}

// A plan makes the same watches as an engine. With one more rule that reads every object, it filters none of them.
func TestTheServerAndTheEngineAgreeOnEveryFilter(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	installParts(h)
	for i, fields := range []string{
		``,
		`{spec: {}}`,
		`{metadata: {labels: {app: ""}}, spec: {colour: "", count: 0, spare: false, finish: ""}}`,
		`{metadata: {labels: {app: a}}, spec: {colour: red, count: 1, spare: true, finish: gloss}}`,
		`{metadata: {labels: {app: "1"}}, spec: {colour: "1", count: -1, spare: true}}`,
		`{metadata: {labels: {app: "true"}}, spec: {colour: "true", count: 9007199254740993}}`,
		`{metadata: {labels: {app: in}}, spec: {colour: 'a,b=c\ d', count: 1000000, spare: false}}`,
	} {
		h.Put(fmt.Sprint("Part/p", i), fields)
	}
	for i, spec := range []string{"", "nodeName: n1,", "hostNetwork: true, restartPolicy: Never,"} {
		h.Put(fmt.Sprint("Pod/p", i), "spec: {"+spec+" containers: [{name: c, image: i}]}")
	}
	h.SetStatus("Pod/p1", "{phase: Failed, podIP: 10.0.0.1}")

	// A term with ?? is not sent to the server. It needs one beside it that is, or all rules would share its whole watch.
	const parts, pods = "apiVersion: $GROUP/v1, kind: Part", "apiVersion: v1, kind: Pod"
	for _, c := range []struct {
		kind       string
		conditions []string
	}{
		{parts, []string{
			`S.colour == nil`, `S.colour == ""`, `S.colour != "red"`, `S.colour in [1]`, `S.colour not in ["", "1", nil]`,
			`S.colour == "a,b=c\\ d"`, `(S.colour ?? "red") == "red" && L.app != "1"`,
			`(S.colour ?? "blue") != "red" && L.app != "in"`,
		}},
		{parts, []string{
			`S.count == 0`, `S.count == -1.0`, `S.count == 1e6`, `S.count == 9007199254740993`, `S.count in ["1"]`,
			`(S.count ?? 0) == 1 && L.app != "1"`, `S.spare`, `(S.spare ?? false) == true && L.app != "a"`,
		}},
		{parts, []string{
			`S.finish == "matt"`, `S.finish != "matt"`, `S.finish == nil`, `(S.finish ?? "matt") == "gloss" && L.app != "1"`,
			`!S.spare && L.app != "a"`, `S.spare != true && L.app != "1"`, `(S.count ?? 0) == 0 && L.app != "in"`,
			`!(S.colour == "red" || S.finish != "matt")`,
		}},
		{parts, []string{
			`L.app == nil`, `L.app == ""`, `L.app != ""`, `L.app in ["", "in"]`, `L.app in [true]`, `"app" not in L`,
			`(L.app ?? "a") != "a" && S.colour != "1"`, `L.app != nil`,
		}},
		{pods, []string{
			`S.nodeName == nil`, `(S.nodeName ?? "") != "n1" && L.app != "a"`, `S.hostNetwork`,
			`S.restartPolicy == "Always"`, `S.schedulerName == "default-scheduler"`, `object.status.podIP == "10.0.0.1"`,
			`object.status.phase in ["Failed", "Running"]`, `object.status.phase != "Pending"`,
		}},
	} {
		var rules []string
		for i, condition := range c.conditions {
			match := strings.NewReplacer("S.", "object.spec.", "L", "object.metadata.labels").Replace(condition)
			rules = append(rules, harness.Rule(fmt.Sprint("r", i), fmt.Sprintf(`
watch: {%s, namespace: $NS}
match: %q
actions: [{name: seen, patch: {metadata: {annotations: {seen: r%d}}}}]`, c.kind, match, i)))
		}
		filtered, lists := plannedChanges(h, rules)
		for _, list := range lists {
			if !strings.Contains(list.URI, "Selector=") {
				t.Errorf("one of %q is not sent to the server: %v", c.conditions, list)
			}
		}
		all := harness.Rule("z", "watch: {"+c.kind+", namespace: $NS}\nactions: [{log: '${toJSON(object.spec)}'}]")
		whole, wholeLists := plannedChanges(h, append(rules, all))
		if len(lists) < len(rules)/2 || len(wholeLists) != 1 {
			t.Errorf("got the lists\n%s\nand then\n%s", lists, wholeLists)
		}
		for i, condition := range c.conditions {
			name := fmt.Sprint("r", i)
			t.Logf("%s: %q", condition, whole[name])
			if !slices.Equal(filtered[name], whole[name]) {
				t.Errorf("%s: got %q with pushdown, and %q without", condition, filtered[name], whole[name])
			}
		}
		if len(whole["r0"]) == 0 {
			t.Errorf("%s matches nothing, which shows too little", c.conditions[0])
		}
	}
}

// plannedChanges returns the objects that each of some rules would change and the reasons of its failures, and the
// lists of Parts and Pods that the plan has made.
func plannedChanges(h *harness.Test, rules []string) (map[string][]string, controlplane.Requests) {
	var report planReport
	path := h.WriteFile("planned.yaml", strings.Join(rules, "\n---\n"))
	lists := h.During(func() {
		h.Windvane("plan", path, "-n", "$NS", "--instance", "$INSTANCE", "-o", "json").JSON(&report)
	}).Verb("list")
	changes := map[string][]string{}
	for _, rule := range report.Rules {
		for _, change := range rule.Changes {
			changes[rule.Name] = append(changes[rule.Name], change.Object.Name)
		}
		for _, stop := range rule.Stops {
			changes[rule.Name] = append(changes[rule.Name], stop.Reason)
		}
	}
	return changes, slices.Concat(lists.Resource("parts"), lists.Resource("pods"))
}
