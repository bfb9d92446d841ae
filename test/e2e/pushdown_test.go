package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// selectedWidgets is the watch of the Widgets that have the label app=x.
const selectedWidgets = "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: app=x}\n"

const (
	inSelector  = "metadata: {labels: {app: x}}"
	outSelector = "metadata: {labels: {app: other}}"
)

// awaitWatches waits until the open watches of a resource have exactly these selectors, each written as
// "LABELS|FIELDS".
func awaitWatches(h *harness.Test, resource string, want ...string) {
	slices.Sort(want)
	h.Eventually("the watches of "+resource, func() error {
		var got []string
		for _, watch := range h.Requests().Open().Resource(resource) {
			uri, err := url.Parse(watch.URI)
			h.Must(err)
			got = append(got, uri.Query().Get("labelSelector")+"|"+uri.Query().Get("fieldSelector"))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// installParts installs the kind Part, whose fields apart from spec.size are selectable, and waits until that is
// published.
func installParts(h *harness.Test) {
	h.Put("CustomResourceDefinition/parts.$GROUP", `
spec:
  group: $GROUP
  names: {kind: Part, plural: parts}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      selectableFields:
        [{jsonPath: .spec.colour}, {jsonPath: .spec.count}, {jsonPath: .spec.spare}, {jsonPath: .spec.finish}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                colour: {type: string}
                size: {type: integer}
                count: {type: integer}
                spare: {type: boolean}
                finish: {type: string, default: matt}`)
	h.AwaitKind("Part")
	h.Eventually("the schema of Part", func() error {
		request := h.Cluster.Client().CoreV1().RESTClient().Get().AbsPath("/openapi/v3/apis", h.Group, "v1")
		return request.Do(h.Context()).Error()
	})
}

func TestTheServerFiltersWhatItCan(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	installParts(h)
	for name, phase := range map[string]string{"done": "Succeeded", "broken": "Failed", "busy": "Running"} {
		h.Pod(name, "")
		h.SetStatus("Pod/"+name, "phase: "+phase)
	}
	h.Put("Part/red", "spec: {colour: red, size: 1}")
	h.Put("Part/large", "spec: {colour: red, size: 2}")
	h.Put("Part/plain", "spec: {size: 1}")
	h.Widget("a", "metadata: {labels: {app: x, tier: web}}")
	h.Widget("b", "metadata: {labels: {app: x, tier: db}}")
	h.Put("Gadget/one", "metadata: {labels: {role: x, owner: a}}")
	h.Put("Gadget/two", "metadata: {labels: {role: other, owner: a}}")
	report := func(name, spec, data string) string {
		return harness.Rule(name, spec+`
actions:
  - name: seen
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "`+name+`.${object.metadata.name}"}
      data: {found: "`+data+`"}`)
	}
	const pods, parts = "watch: {apiVersion: v1, kind: Pod, namespace: $NS", "watch: {apiVersion: $GROUP/v1, kind: Part"
	h.Run(
		report("failed", pods+"}\nmatch: object.status.phase == 'Failed'", "-"),
		report("ended", pods+"}\nmatch: object.status.phase in ['Failed', 'Succeeded'] && object.spec.nodeName == nil", "-"),
		report("named", pods+", names: [done, busy]}", "-"),
		report("red", parts+", fields: {spec.colour: red, spec.size: 1}}", "-"),
		report("others", parts+"}\nmatch: object.spec.colour != 'red'", "-"),
		report("web", selectedWidgets+`match: object.metadata.labels.tier in ["web", "api"]
related:
  own: {apiVersion: test.example/v1, kind: Gadget, selector: {role: x, owner: "${object.metadata.name}"}}
  listed: {apiVersion: test.example/v1, kind: Gadget, names: [two, three]}`,
			"${join(map(concat(related.own, related.listed), .metadata.name), ',')}"),
	)
	h.AwaitNames("ConfigMap", "windvane.dev/instance",
		"failed.broken ended.broken ended.done named.done named.busy red.red others.plain web.a")
	h.Expect("ConfigMap/web.a", `data: {found: "one,two"}`)
	awaitWatches(h, "pods", "|status.phase=Failed", "|metadata.name=busy", "|metadata.name=done",
		"|spec.nodeName=,status.phase!=Pending,status.phase!=Running,status.phase!=Unknown")
	awaitWatches(h, "parts", "|spec.colour=red", "|spec.colour!=red")
	awaitWatches(h, "widgets", "app=x,tier in (api,web)|")
	awaitWatches(h, "gadgets", "owner,role=x|", "|metadata.name=three", "|metadata.name=two")

	h.SetStatus("Pod/busy", "phase: Failed")
	h.Patch("Part/red", "spec: {colour: blue}")
	h.Patch("Gadget/one", "metadata: {labels: {role: other}}")
	h.Put("Gadget/three", "")
	h.AwaitNames("ConfigMap", "windvane.dev/instance",
		"failed.broken failed.busy ended.broken ended.busy ended.done named.done named.busy others.plain others.red web.a")
	h.Await("ConfigMap/web.a", `data: {found: "three,two"}`)
}

func TestAFieldSelectorThatTheServerRefusesIsDropped(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.UseProxy().Inject(harness.On(http.MethodGet, "fieldSelector=spec", harness.Refuse(http.StatusBadRequest)))
	h.Pod("a", "labels: {app: x}")
	engine := h.Run(harness.Rule("r", `
watch: {apiVersion: v1, kind: Pod, namespace: $NS, selector: app=x}
match: object.spec.nodeName == nil
actions: [{log: "${object.metadata.name} has no node"}]`))
	engine.AwaitLog("a has no node")
	engine.AwaitLog("refuses a selector")
	awaitWatches(h, "pods", "app=x|")
}

func TestRulesShareAWiderWatchOnlyWhileThatIsCheaper(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "{metadata: {labels: {app: n0}}, spec: {size: 1}}")
	selecting := func(i int, more string) string {
		return harness.Rule(fmt.Sprint("r", i), fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: app=n%d}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "r%[1]d-${object.metadata.name}"}
      data: {size: "${object.spec.size}%s"}`, i, more))
	}
	lists := func(act func()) int { return len(h.During(act).Verb("list").Resource("widgets")) }
	engine := h.Run(selecting(0, ""), selecting(1, ""))
	awaitWatches(h, "widgets", "app=n0|", "app=n1|")
	child := h.Await("ConfigMap/r0-a", "")
	if count := lists(func() { engine.Load(selecting(1, "!")) }); count != 0 {
		t.Errorf("a reload made %d lists", count)
	}

	engine.Load(harness.Rule("all", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions: [{log: "${object.spec.size}"}]`))
	awaitWatches(h, "widgets", "|")
	engine.RemoveFile("all.yaml")
	awaitWatches(h, "widgets", "app=n0|", "app=n1|")

	for i := 2; i < 12; i++ {
		engine.WriteRule(selecting(i, ""))
	}
	engine.AwaitState("r11", "Running")
	awaitWatches(h, "widgets", "|")
	h.ExpectUntouched(child)
	if count := lists(engine.Restart); count != 1 {
		t.Errorf("a start made %d lists", count)
	}
	if count := lists(func() { engine.Load(selecting(1, "?")) }); count != 0 {
		t.Errorf("a reload made %d lists", count)
	}
	h.Patch("Widget/a", "metadata: {labels: {app: n7}}")
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "r7-a")
}

// finalizing returns a rule that leaves nothing but its finalizer, which calls an endpoint.
func finalizing(watch string, endpoint *harness.Endpoint) string {
	return harness.Rule("r", watch+`
finalizer:
  actions: [{name: bye, http: {method: POST, url: "`+endpoint.URL+`/${object.metadata.name}"}}]`)
}

func TestAnObjectThatLeavesTheSelectorIsFinalized(t *testing.T) {
	t.Parallel()
	type setting struct {
		*harness.Test
		engine   *harness.Engine
		proxy    *harness.Proxy
		endpoint *harness.Endpoint
	}
	leave := func(s setting) { s.Patch("Widget/leaves", outSelector) }
	for name, act := range map[string]func(s setting){
		"Running": leave,
		"Down": func(s setting) {
			s.engine.Kill()
			leave(s)
			s.engine.Start()
		},
		"Relist": func(s setting) {
			s.proxy.HoldWatches("widgets")
			leave(s)
			s.proxy.Inject(harness.OnWatch("widgets", func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				s.proxy.Heal()
				harness.Refuse(http.StatusGone)(w, r, forward)
			}))
			s.proxy.Disconnect()
		},
		"Failover": func(s setting) {
			standby := s.NewEngine()
			standby.Rules, standby.LeaderElect = s.engine.Rules, true
			standby.Start()
			s.Settle()
			s.proxy.HoldWatches("widgets")
			leave(s)
			s.engine.Stop()
			s.proxy.Heal()
		},
		"Edit": func(s setting) {
			s.engine.Load(finalizing(strings.Replace(selectedWidgets, "app=x", "'app=x,keep'", 1), s.endpoint))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			s := setting{Test: h, proxy: h.UseProxy(), endpoint: h.NewEndpoint()}
			h.Widget("leaves", inSelector)
			h.Widget("stays", "metadata: {labels: {app: x, keep: 'true'}}")
			s.engine = h.NewEngine(finalizing(selectedWidgets, s.endpoint))
			s.engine.LeaderElect = name == "Failover"
			s.engine.Start()
			h.AwaitFinalizers("Widget/leaves", 1)
			h.AwaitFinalizers("Widget/stays", 1)
			awaitWatches(h, "widgets", "app=x|")

			act(s)
			h.AwaitFinalizers("Widget/leaves", 0)
			h.Settle()
			if calls := s.endpoint.Calls(); len(calls) != 1 || calls[0].URI != "/leaves" {
				t.Errorf("the finalizer made the requests %v", calls)
			}
			h.AwaitFinalizers("Widget/stays", 1)
		})
	}
}

func TestAnObjectOutsideTheSelectorIsFollowedWhileItIsFinalized(t *testing.T) {
	t.Parallel()
	for name, count := range map[string]int{"ByName": 1, "Crowded": 40} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			putWidgets(h, count, inSelector)
			h.Run(harness.Rule("r", selectedWidgets+`
deleteLimit: none
finalizer: {actions: [{wait: object.spec.drained == true}]}`))
			for _, name := range numbered(0, count) {
				h.AwaitFinalizers("Widget/"+name, 1)
				h.Patch("Widget/"+name, outSelector)
			}
			awaitWatches(h, "widgets", "app=x|", map[int]string{1: "|metadata.name=n000", 40: "|"}[count])
			h.Settle()
			for _, name := range numbered(0, count) {
				h.AwaitFinalizers("Widget/"+name, 1)
				h.Patch("Widget/"+name, "spec: {drained: true}")
			}
			for _, name := range numbered(0, count) {
				h.AwaitFinalizers("Widget/"+name, 0)
			}
			awaitWatches(h, "widgets", "app=x|")
		})
	}
}

// The children are in another namespace, so only the engine can remove them.
func TestAnObjectThatLeavesTheSelectorIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	far := h.NewNamespace("far")
	rule := harness.Rule("r", selectedWidgets+`
actions:
  - name: data
    reclaim: withParent
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-far, name: "data-${object.metadata.name}"}}
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-far, name: "config-${object.metadata.name}"}}
`)
	for _, name := range []string{"a", "b", "c", "d"} {
		h.Widget(name, inSelector)
	}
	engine := h.Run(rule)
	awaitChildren := func(names string) { h.AwaitNames("ConfigMap/"+far, "windvane.dev/instance", names) }
	awaitChildren("data-a data-b data-c data-d config-a config-b config-c config-d")
	h.Patch("Widget/a", outSelector)
	h.Patch("Widget/b", outSelector)
	awaitChildren("data-a data-b data-c data-d config-c config-d")
	h.Delete("Widget/a")
	awaitChildren("data-b data-c data-d config-c config-d")

	engine.Kill()
	h.Patch("Widget/c", outSelector)
	engine.Start()
	awaitChildren("data-b data-c data-d config-d")
	engine.Load(strings.Replace(rule, "app=x", "app=z", 1))
	awaitChildren("data-b data-c data-d")
	awaitWatches(h, "widgets", "app=z|", "|metadata.name=b", "|metadata.name=c", "|metadata.name=d")

	// Nothing but a watch of these objects can show that they go, or how.
	h.Settle()
	h.Delete("Widget/b")
	h.DeleteWith("Widget/c", metav1.DeletePropagationOrphan)
	h.AwaitGone("Widget/c")
	h.Delete("Widget/d")
	awaitWatches(h, "widgets", "app=z|")
	awaitChildren("data-c")
}

func TestAnEditOfTheSelectorPrunesWhetherOrNotTheWatchIsFiltered(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"Filtered": "", "Unfiltered": "hooks: {deleted: [{log: gone}]}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.Widget("a", "metadata: {labels: {managed: 'true'}}")
			engine := h.Run(harness.Rule("r", guardLabelled+more))
			h.Await("ConfigMap/a", "")
			h.Settle()
			engine.Load(harness.Rule("r", strings.Replace(guardLabelled, "selector: managed", "selector: other", 1)+more))
			h.AwaitGone("ConfigMap/a")
		})
	}
}

// The watches of the new revision say nothing of the object, and the child's last change is the engine's own write.
func TestAnEditOfTheNamePrunesTheChildrenOfTheFormerObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(name string) string {
		return harness.Rule("r", strings.Replace(guardLabelled, "selector: managed", "name: "+name, 1))
	}
	h.Widget("a", "")
	engine := h.Run(rule("a"))
	h.Await("ConfigMap/a", "")
	h.Settle()
	engine.Load(rule("b"))
	h.AwaitGone("ConfigMap/a")
}

func TestAParentThatCannotBeReadIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Widget("a", "metadata: {labels: {managed: 'true'}}")
	engine := h.Run(harness.Rule("r", guardLabelled))
	child := h.Await("ConfigMap/a", "")
	proxy.Inject(harness.On(http.MethodGet, "/widgets/a", harness.Refuse(http.StatusInternalServerError)))
	h.Patch("Widget/a", "metadata: {labels: null}")
	engine.AwaitLog("injected fault")
	h.Settle()
	h.ExpectKept(child)
	proxy.Heal()
	h.AwaitGone("ConfigMap/a")
}

func TestAPassGoesOnWhenItsObjectLeavesTheSelectorAndStopsWhenItGoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		act  func(h *harness.Test)
		want int
	}{
		"Leaves":  {func(h *harness.Test) { h.Patch("Widget/a", outSelector) }, 2},
		"Deleted": {func(h *harness.Test) { h.Delete("Widget/a") }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			endpoint := h.NewEndpoint()
			release := endpoint.Hold()
			h.Widget("a", inSelector)
			engine := h.Run(harness.Rule("r", selectedWidgets+fmt.Sprintf(`
actions:
  - {name: first, http: {method: GET, url: "%s/first"}}
  - {name: second, http: {method: GET, url: "%[1]s/second"}}`, endpoint.URL)))
			endpoint.AwaitCalls(1)
			c.act(h)
			h.AwaitAtLeast("the event", 1, func() int { return int(engine.Metrics().Sum("windvane_queue_depth")) })
			release()
			h.Settle()
			if calls := endpoint.Calls(); len(calls) != c.want {
				t.Errorf("got the requests %v, want %d", calls, c.want)
			}
		})
	}
}

func TestARuleThatLeavesNothingReadsNoObjectThatLeaves(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", inSelector)
	h.Widget("b", inSelector)
	h.Run(harness.Rule("r", selectedWidgets+"actions: [{log: hello}]"))
	requests := h.During(func() {
		h.Patch("Widget/a", outSelector)
		h.Delete("Widget/b")
	})
	if reads := requests.Verb("get", "list").Resource("widgets"); len(reads) > 0 {
		t.Errorf("want no read, got %v", reads)
	}
}

func TestHeldCountsTheFinalizersOutsideANewSelector(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	putWidgets(h, 4, inSelector)
	engine := h.NewEngine(finalizing(selectedWidgets, endpoint))
	engine.Flags = []string{"--max-deletes=3"}
	engine.Start()
	for _, name := range numbered(0, 4) {
		h.AwaitFinalizers("Widget/"+name, 1)
	}
	engine.WriteRule(finalizing(strings.Replace(selectedWidgets, "app=x", "app=typo", 1), endpoint))
	awaitHeld(engine, "4 objects")
	// The old revision goes on, and gives its finalizer to an object that the new one has never selected.
	h.Widget("late", inSelector)
	h.AwaitFinalizers("Widget/late", 1)
	h.Settle()
	endpoint.ExpectCalls()
	approve(h, "--yes").OK()
	endpoint.AwaitCalls(5)
	h.AwaitFinalizers("Widget/late", 0)
	awaitWatches(h, "widgets", "app=typo|")
}

func TestGuardTellsALookedUpObjectThatLeftFromOneThatWasDeleted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range numbered(0, 10) {
		h.Put("Gadget/"+name, inSelector)
	}
	h.Widget("a", "")
	engine := h.Run(harness.WidgetRule("r", `
deleteLimit: 2
related: {items: {apiVersion: test.example/v1, kind: Gadget, selector: app=x}}
actions:
  - name: each
    forEach: related.items
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item.metadata.name}", labels: {role: guarded}}}`))
	awaitGuarded(h, "ConfigMap", 10)
	awaitWatches(h, "gadgets", "app=x|")
	h.Settle()
	for _, name := range numbered(0, 5) {
		h.Delete("Gadget/" + name)
	}
	awaitGuarded(h, "ConfigMap", 5)
	h.Settle()
	for _, name := range numbered(5, 10) {
		h.Patch("Gadget/"+name, outSelector)
	}
	awaitHeld(engine, "related.items")
	h.Settle()
	if left := len(h.List("ConfigMap", "role=guarded")); left < 3 {
		t.Errorf("only %d children are left", left)
	}
}

func TestADryRunStopsReadingParentsOneByOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 70, "metadata: {labels: {managed: 'true'}}")
	engine := h.Run(harness.Rule("r", guardLabelled))
	awaitGuarded(h, "ConfigMap", 70)
	engine.WriteRule(harness.Rule("r", strings.Replace(guardLabelled, "selector: managed", "selector: typo", 1)))
	awaitHeld(engine, "70 objects")
	awaitWatches(h, "widgets", "managed|", "|")
	reads := len(h.Requests().Verb("get").Resource("widgets"))
	h.Widget("late", "metadata: {labels: {managed: 'true'}}")
	awaitHeld(engine, "71 objects")
	if more := h.Requests().Verb("get").Resource("widgets")[reads:]; len(more) > 0 {
		t.Errorf("the next dry run made %v", more)
	}
	approve(h, "--yes").OK()
	awaitGuarded(h, "ConfigMap", 0)
	awaitWatches(h, "widgets", "typo|")
}

func TestARolloutMovesObjectsBetweenSelectors(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(selector string) string {
		return finalizing(strings.Replace(selectedWidgets, "app=x", selector, 1)+`
rollout: {steps: [{selector: 'before,after', pause: manual}]}
actions: [{name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}}]`,
			endpoint)
	}
	h.Widget("both", "metadata: {labels: {before: 'true', after: 'true'}}")
	h.Widget("leaves", "metadata: {labels: {before: 'true'}}")
	h.Widget("joins", "metadata: {labels: {after: 'true'}}")
	engine := h.Run(rule("before"))
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "both leaves")
	kept := h.Get("ConfigMap/both")
	engine.WriteRule(rule("after"))
	engine.AwaitRollout("r", "Paused", 1)
	engine.Windvane("rollout", "promote", "r").OK()
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "both joins")
	h.AwaitFinalizers("Widget/leaves", 0)
	engine.AwaitState("r", "Running")
	awaitWatches(h, "widgets", "after|")
	h.ExpectKept(kept)
	if calls := endpoint.Calls(); len(calls) != 1 || calls[0].URI != "/leaves" {
		t.Errorf("the finalizer made the requests %v", calls)
	}
}

func TestExplainShowsWhatIsWatched(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", inSelector)
	narrow := harness.Rule("narrow", selectedWidgets+`
related: {failed: {apiVersion: v1, kind: Pod, fields: {status.phase: Failed}}}
actions: [{name: s, apply: {apiVersion: v1, kind: Service, metadata: {name: "s${len(related.failed)}"}}}]`)
	hooked := harness.Rule("hooked", selectedWidgets+"hooks: {added: [{log: '${object.spec.size}'}]}")
	explain := func(rules string) harness.Result {
		return h.Windvane("explain", "widget/a", "-n", "$NS", "--rules", h.WriteFile("r.yaml", rules)).OK()
	}
	explain(narrow).Prints(
		h.Expand("for watch: every Widget in namespace $NS with labels app=x\n"),
		h.Expand("for related.failed: every Pod in namespace $NS with fields status.phase=Failed\n"),
		h.Expand("for children: every Service in namespace $NS with labels windvane.dev/instance="))
	whole := h.Expand("for watch: every Widget in namespace $NS; ")
	explain(narrow+"\n---\n"+hooked).Prints(
		whole+"shared with hooked; not narrower, because one watch for all is cheaper",
		whole+"shared with narrow; not narrower, because hooks must tell")
}

func TestAMassRelabelIsHeldThoughTheWatchIsFiltered(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	putWidgets(h, 5, inSelector)
	engine := h.Run(finalizing(selectedWidgets+"deleteLimit: 2", endpoint))
	for _, name := range numbered(0, 5) {
		h.AwaitFinalizers("Widget/"+name, 1)
	}
	engine.Stop()
	for _, name := range numbered(0, 5) {
		h.Patch("Widget/"+name, outSelector)
	}
	engine.Start()
	awaitHeld(engine, "5 objects")
	h.NoWrites(engine.Restart)
	awaitHeld(engine, "5 objects")

	// Only the watches by name can show that a held object is deleted, which needs no approval.
	h.Delete("Widget/n004")
	h.AwaitGone("Widget/n004")
	for _, name := range numbered(0, 4) {
		h.Patch("Widget/"+name, inSelector)
	}
	engine.AwaitState("r", "Running")
	awaitWatches(h, "widgets", "app=x|")
	if calls := endpoint.Calls(); len(calls) != 1 || calls[0].URI != "/n004" {
		t.Errorf("the finalizer made the requests %v", calls)
	}
}

func TestARestartReadsNothingOutsideTheSelector(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 3, "metadata: {labels: {managed: 'true'}}")
	h.Widget("other", "")
	engine := h.Run(harness.Rule("r", guardLabelled))
	awaitGuarded(h, "ConfigMap", 3)
	h.Patch("Widget/n000", "metadata: {labels: null}")
	awaitGuarded(h, "ConfigMap", 2)
	var requests controlplane.Requests
	h.NoWrites(func() { requests = h.During(engine.Restart) })
	for _, request := range requests.Resource("widgets") {
		if !strings.Contains(request.URI, "labelSelector=managed") {
			t.Errorf("the restart sent %v", request)
		}
	}
}
