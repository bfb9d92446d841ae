package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// copySize keeps a ConfigMap with the size of each Widget.
const copySize = `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${string(object.spec.size)}", by: first}
`

func TestRuleObjectReportsItsStateAsKstatusDoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine().ServeObjects("--max-deletes", "1")
	rule := harness.WidgetRule("sizes", copySize)
	h.Apply(rule)
	h.Expect("Rule/sizes", `status: {observedGeneration: -1}`)
	h.Widget("a", `spec: {size: 1}`)
	h.Widget("b", `spec: {size: 2}`)
	engine.Start()
	running := h.Await("Rule/sizes", `
status:
  {observedGeneration: 1, instance: $NS/$INSTANCE, state: Running, objects: 2, children: 2, failing: 0,
   conditions: [{type: Ready, status: "True", reason: Running, observedGeneration: 1}]}`)
	revision := objects.Field(running, "status.revision")
	h.NoWrites(engine.Restart)

	h.SetStatus("Rule/sizes", `{state: Forged, conditions: null}`)
	h.AwaitCondition("Rule/sizes", "Ready", "True", "Running")

	const stalled = `conditions: [{type: Ready, status: "False"}, {type: Stalled, status: "True"}]`
	for field, broken := range map[string]string{
		"spec.evry":                       rule + "  evry: 1h\n",
		"spec.watch.selectr":              strings.Replace(rule, "kind: Widget", "kind: Widget, selectr: a=b", 1),
		"spec.actions[0].wehm":            rule + "      wehm: false\n",
		"spec.actions[0].apply.dta":       strings.Replace(rule, " data:", " dta:", 1),
		"spec.actions[0].apply.data.size": strings.Replace(rule, "string(object", "strng(object", 1),
		"finalizer":                       rule + "finalizer: {}\n",
	} {
		h.Apply(broken)
		h.AwaitObjectState("Rule/sizes", "Invalid", "rule/$NS/sizes: "+field+": ")
		h.Expect("Rule/sizes",
			`status: {runningRevision: `+revision+`, errors: [{field: "`+field+`"}], `+stalled+`}`)
	}
	h.Widget("a", `spec: {size: 3}`)
	h.Await("ConfigMap/a", `data: {size: "3"}`)

	h.Apply(rule + "      when: false\n")
	held := objects.Field(h.AwaitObjectState("Rule/sizes", "Held"), "status.revision")
	h.Expect("Rule/sizes", `status: {errors: null, `+stalled+`}`)
	h.Patch("Rule/sizes", `metadata: {annotations: {windvane.dev/approve: `+held+`}}`)
	h.AwaitObjectState("Rule/sizes", "Running")
	h.AwaitNames("ConfigMap", "windvane.dev/instance")

	h.Apply(harness.Rule("later", "watch: {apiVersion: $GROUP/v1, kind: Later}\nevery: 1h"))
	h.AwaitObjectState("Rule/later", "Waiting", "does not serve")
	h.Expect("Rule/later", `status: {conditions: [{type: Ready, status: "False"}, {type: Reconciling, status: "True"}]}`)
	h.NoWrites(engine.Restart)
}

func TestRuleMovesBetweenSourcesWithNoEffectOnItsChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// These values would change if the CRD defaulted or pruned anything, or if they passed through YAML carelessly.
	rule := harness.WidgetRule("sizes", `
finalizer: {}
vars: {nothing: null, half: 0.5, whole: 2.0, big: 9007199254740993, "on": "yes", empty: {}, list: [null, []],
       odd: "\t<a>\n\u00a0\u2028\U0001F600"}`+copySize)
	engine := h.NewEngine(rule).ServeObjects("--configmaps")
	engine.Start()
	revision := engine.AwaitState("sizes", "Running").Revision
	widget := h.Reconcile("a", "size: 1")
	child := h.Get("ConfigMap/a")
	awaitSource := func(source string) {
		t.Helper()
		engine.AwaitStatus("sizes", func(s harness.RuleStatus) bool {
			return s.State == "Running" && s.Revision == revision && strings.HasPrefix(s.Source, source)
		})
	}

	// The rule is in both sources for a while.
	h.Apply(rule)
	h.AwaitObjectState("Rule/sizes", "Invalid", "another rule is named")
	engine.RemoveFile("sizes.yaml")
	h.Await("Rule/sizes", `status: {state: Running, revision: `+revision+`}`)
	awaitSource("rule/")

	// The rule is in no source for a while.
	h.Delete("Rule/sizes")
	engine.AwaitState("sizes", "Removed")
	h.Put("ConfigMap/rules", "metadata: {labels: {windvane.dev/rules: $INSTANCE}}\ndata:\n  r.yaml: |\n    "+
		strings.ReplaceAll(rule, "\n", "\n    "))
	awaitSource("configmap/")
	h.Settle()
	h.ExpectUntouched(widget, child)
}

func TestOneInstanceServesARuleObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	first, second := h.NewEngine().ServeObjects(), h.NewEngine().ServeObjects()
	second.Instance = h.Instance + "-2"
	first.Start()
	h.Apply(harness.WidgetRule("sizes", ""))
	h.AwaitObjectState("Rule/sizes", "Running")
	second.Start()
	second.AwaitLog("Rule $NS/sizes is left alone", "windvane.dev/rules=$INSTANCE-2")
	h.Settle()
	h.Expect("Rule/sizes", `status: {instance: $NS/$INSTANCE}`)

	h.Patch("Rule/sizes", `metadata: {labels: {windvane.dev/rules: $INSTANCE-2}}`)
	h.Await("Rule/sizes", `status: {instance: $NS/$INSTANCE-2, state: Running}`)
	first.AwaitState("sizes", "Removed")

	h.Patch("Rule/sizes", `metadata: {labels: {windvane.dev/rules: nobody}}`)
	h.AwaitObjectState("Rule/sizes", "Removed", `names the instance "nobody"`)
}

func TestRuleObjectsWaitForTheirCRDs(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	engine := h.NewEngine(harness.RuleFor("file", ""))
	engine.Flags = []string{"--rule-objects"}
	engine.Start()
	engine.AwaitLog("windvane schema -o crds")
	h.Reconcile("file", "")

	h.InstallRuleCRDs()
	h.Apply(harness.RuleFor("object", ""))
	h.AwaitObjectState("Rule/object", "Running")

	// These are what `kubectl get rules` and `kubectl explain rule.spec.watch` ask for.
	for path, texts := range map[string][]string{
		"/apis/windvane.dev/v1alpha1/rules":      {`"name":"State"`, `["object","True","Running","r`},
		"/openapi/v3/apis/windvane.dev/v1alpha1": {"Only objects of this name.", "The revision of the spec."},
	} {
		h.Eventually(path, func() error {
			body, err := h.Cluster.Client().CoreV1().RESTClient().Get().AbsPath(path).
				SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json").DoRaw(h.Context())
			for _, text := range texts {
				if err == nil && !strings.Contains(string(body), text) {
					err = fmt.Errorf("want %s in %.2000s", text, body)
				}
			}
			return err
		})
	}
}

func TestRuleObjectShowsItsRollout(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	startWithTenants(h)
	rule := func(rollout, by string) string {
		return tenantRule("$NS-a", "w", "rollout: "+rollout+strings.Replace(copySize, "first", by, 1))
	}
	h.Apply(rule("{}", "first"))
	h.Reconcile("$NS-a/w", "size: 1")

	h.Apply(rule("{steps: [{selector: env=dev, pause: manual}]}", "second"))
	h.AwaitObjectState("Rule/$NS-a/w", "RollingOut")
	h.Expect("Rule/$NS-a/w", `status: {conditions: [{type: Ready, status: "False"}, {type: Reconciling, status: "True"}]}`)

	h.Apply(rule("{healthy: 'false', timeout: 1s}", "third"))
	h.AwaitObjectState("Rule/$NS-a/w", "Halted")
	h.Expect("Rule/$NS-a/w", `status: {conditions: [{type: Ready, status: "False"}, {type: Stalled, status: "True"}]}`)

	h.Apply(rule("{}", "first"))
	h.AwaitObjectState("Rule/$NS-a/w", "Running")
	h.Await("ConfigMap/$NS-a/w", "data: {by: first}")
}
