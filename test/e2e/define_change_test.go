package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// awaitKept waits until a rule runs, and its status says that the CRD keeps exactly this.
func awaitKept(engine *harness.Engine, rule, kept string) {
	engine.AwaitStatus(rule, func(s harness.RuleStatus) bool {
		return s.State == "Running" && strings.HasSuffix(s.Message, "no longer declares: "+kept)
	})
}

// awaitAccepted puts an object until the API server, which takes a moment to use a new schema, accepts it.
func awaitAccepted(h *harness.Test, manifest string) {
	h.Eventually("the object is accepted", func() error {
		_, err := h.Client.Apply(h.Context(), h.Expand(manifest))
		return err
	})
}

func TestRevertingAFieldLoadsAndKeepsItsValues(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(more string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/v1, kind: App}
define:
  fields:
    size: integer`+more+`
status:
  size: ${object.spec.size}
`)
	}
	first, second := rule(""), rule(`
    zone: string | required immutable
    ports: {$type: "[]object | listMapKeys=name", name: string | required}
    $validations: [{rule: has(self.ports)}]`)
	engine := h.Run(second)
	h.Put("App/old", `spec: {size: 1, zone: north, ports: [name: web]}`)

	plan := h.Windvane("plan", h.WriteFile("planned.yaml", first), "-n", "$NS", "--instance", "$INSTANCE")
	plan.OK().Prints("no longer declares: spec.ports and spec.zone")
	engine.Load(first)
	awaitKept(engine, "app", "spec.ports and spec.zone")
	awaitAccepted(h, `{apiVersion: $GROUP/v1, kind: App, metadata: {name: new}, spec: {size: 5}}`)
	h.Await("App/new", `status: {size: 5}`)
	h.Patch("App/old", `spec: {size: 2}`)
	h.Await("App/old", `{spec: {zone: north, ports: [name: web]}, status: {size: 2}}`)
	h.Patch("App/old", `spec: {zone: south}`)

	h.NoWrites(engine.Restart)
	awaitKept(engine, "app", "spec.ports and spec.zone")

	engine.WriteRule(rule("\n    zone: integer"))
	if s := engine.AwaitState("app", "Invalid"); !strings.Contains(s.Message, "spec.zone from string to integer") {
		t.Errorf("the message is %q", s.Message)
	}
	engine.Load(second)
	engine.AwaitStatus("app", func(s harness.RuleStatus) bool { return s.Message == "" })
	// The App that lacks the field, which is required again, still gets its status.
	h.Patch("App/new", `metadata: {labels: {a: b}}`)
	h.SetStatus("App/new", `size: 0`)
	h.Await("App/new", `status: {size: 5}`)
}

func TestGivingFieldsToAKindThatTookAnyLosesNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(define string) string {
		return harness.Rule("app", "watch: {apiVersion: $GROUP/v1, kind: App}\ndefine: "+define)
	}
	engine := h.Run(rule("{}"))
	const values = `other: 1, disk: {size: 1, class: fast}, labels: {a: b}`
	h.Put("App/a", "spec: {"+values+"}")
	engine.Load(rule(`{fields: {disk: {size: integer}, cpu: quantity, labels: "map[string]string", tags: "[]string",
    name: string | default=x immutable}}`))
	awaitKept(engine, "app", "any other field of spec")
	h.Await("App/a", "spec: {name: x, "+values+"}")
}

func TestANewFieldHasItsDefaultFromTheFirstPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(fields, filter, when string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/v1, kind: App, fields: {`+filter+`}}
define: {fields: {`+fields+`}}
match: `+when+`
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {enabled: "${`+when+`}"}}
`)
	}
	engine := h.Run(rule("size: integer", "spec.size: 1", "1 == 1"))
	h.Put("App/a", `spec: {size: 1}`)
	child := h.Await("ConfigMap/a", `data: {enabled: "true"}`)
	h.AwaitResult("App/a", "Reconciled")

	// Without the default, the App would stop matching and lose its child.
	edit := rule("size: integer, enabled: boolean | default=true", "spec.enabled: true", "object.spec.enabled == true")
	plan := h.Windvane("plan", h.WriteFile("planned.yaml", edit), "-n", "$NS", "--instance", "$INSTANCE")
	plan.OK().Prints("0 to delete")
	engine.Load(edit)
	h.Settle()
	h.ExpectUntouched(child)
}

func TestMovingToAnotherVersionKeepsEverything(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(version string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/`+version+`, kind: App}
define: {fields: {size: integer}}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
  - name: password
    create:
      {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, stringData: {a: "${random(8)}"}}
  - name: register
    http: {method: POST, url: "`+endpoint.URL+`/${object.metadata.name}"}
finalizer:
  actions:
    - name: deregister
      http: {method: DELETE, url: "`+endpoint.URL+`/${object.metadata.name}"}
`)
	}
	engine := h.NewEngine(rule("v1alpha1"))
	// A single delete would hold the revision.
	engine.Flags = append(engine.Flags, "--max-deletes=0")
	engine.Start()
	h.Put("App/a", `spec: {size: 1}`)
	app := h.Await("App/a", `status: {conditions: [{status: "True"}]}`)
	config, password := h.Get("ConfigMap/a"), h.Get("Secret/a")

	for _, move := range []struct{ to, from string }{{"v1", "v1alpha1"}, {"v1alpha1", "v1"}, {"v1", "v1alpha1"}} {
		engine.Load(rule(move.to))
		awaitKept(engine, "app", "the version "+move.from)
		h.Expect("CustomResourceDefinition/apps.$GROUP", `
spec: {versions: [{name: `+move.to+`, served: true, storage: true}, {name: `+move.from+`, served: true}]}`)
		owner := `metadata: {ownerReferences: [{apiVersion: $GROUP/` + move.to + `, uid: ` + string(app.GetUID()) + `}]}`
		h.Await("ConfigMap/a", owner)
		h.Await("Secret/a", owner)
		h.ExpectKept(app, config, password)
	}
	h.NoWrites(engine.Restart)
	h.AwaitFinalizers("App/a", 1)
	h.Expect("Secret/a", `data: {a: "`+password.Object["data"].(map[string]any)["a"].(string)+`"}`)
	endpoint.ExpectCalls("POST /a")

	// The test's client still uses v1alpha1.
	h.Patch("App/a", `spec: {size: 2}`)
	h.Await("ConfigMap/a", `data: {size: "2"}`)
	h.AwaitGarbageCollector("App")
	h.Delete("App/a")
	h.AwaitGone("App/a")
	h.AwaitGone("ConfigMap/a")
	h.AwaitGone("Secret/a")
	endpoint.ExpectCalls("POST /a", "DELETE /a")
}

func TestTheCRDFollowsARolloutAtOnceAndItsRevert(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(version, field, marker string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/`+version+`, kind: App}
define:
  fields: {`+field+`: string | `+marker+`}
  statusFields: {`+field+`: string}
rollout: {steps: [{selector: canary, pause: manual}]}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {`+field+`: "${object.spec.`+field+`}"}
status:
  `+field+`: ${object.spec.`+field+`}
finalizer: {}
`)
	}
	stable := rule("v1alpha1", "colour", "default=red")
	engine := h.Run(stable)
	h.Put("App/first", `metadata: {labels: {canary: "true"}}`)
	h.Put("App/last", `spec: {colour: blue}`)
	first, last := h.Await("ConfigMap/first", `data: {colour: red}`), h.Await("ConfigMap/last", `data: {colour: blue}`)

	engine.WriteRule(rule("v1", "shade", "default=dark immutable"))
	h.Await("ConfigMap/first", `data: {shade: dark}`)
	h.Await("App/first", `status: {shade: dark}`)
	engine.AwaitStatus("app", func(s harness.RuleStatus) bool {
		return s.State == "RollingOut" && strings.Contains(s.Message, "spec.colour, status.colour and the version v1alpha1")
	})
	// Objects that have not moved still read and write the dropped fields, in the dropped version.
	h.Patch("App/last", `spec: {colour: green}`)
	h.Await("App/last", `status: {colour: green}`)
	h.Put("App/new", `spec: {}`)
	h.Await("ConfigMap/new", `data: {colour: red}`)

	// The revert happens while the engine is down, and the stable revision is not admitted again.
	engine.Stop()
	engine.WriteRule(stable)
	engine.Start()
	awaitKept(engine, "app", "spec.shade, status.shade and the version v1")
	h.Await("ConfigMap/first", `data: {colour: red}`)
	h.ExpectKept(first, last)
	awaitAccepted(h, `{apiVersion: $GROUP/v1, kind: App, metadata: {name: first}, spec: {shade: light}}`)
	h.Delete("App/first")
	h.AwaitGone("App/first")
}

func TestAnEditOfALibrarysFieldsChangesEachKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	library := func(field string) string {
		return `
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: workload}
spec:
  fields:
    common: {` + field + `, ports: "[]workload.port"}
    port: {port: integer | required}
`
	}
	rule := func(name, kind string) string {
		return harness.Rule(name, `
use: [workload]
watch: {apiVersion: $GROUP/v1, kind: `+kind+`}
define: {fields: {$include: workload.common, own: string | default=`+name+`}}
`)
	}
	engine := h.NewEngine(rule("app", "App"), rule("worker", "Worker"))
	engine.WriteFile("library.yaml", library("image: string | required"))
	engine.Start()
	h.Put("App/a", `spec: {image: a, ports: [port: 80]}`)
	h.Await("App/a", `{spec: {own: app}, status: {conditions: [{status: "True"}]}}`)

	engine.WriteFile("library.yaml", library("size: integer | default=2"))
	awaitKept(engine, "app", "spec.image")
	awaitKept(engine, "worker", "spec.image")
	awaitAccepted(h, `{apiVersion: $GROUP/v1, kind: Worker, metadata: {name: b}}`)
	h.Expect("Worker/b", `spec: {size: 2, own: worker}`)
	h.Await("App/a", `spec: {image: a, size: 2}`)
}

// The cached object lacks a new default, and its next version has it. That is no change of the field.
func TestATriggerDoesNotTakeANewDefaultForAChange(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(tier string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/v1, kind: App, triggers: {modified: 'changed("spec.tier")'}}
define: {fields: {size: integer, tier: "`+tier+`"}}
hooks: {modified: [{name: call, http: {method: POST, url: "`+endpoint.URL+`/${old.spec.tier}/${object.spec.tier}"}}]}`)
	}
	engine := h.Run(rule("string"))
	h.Put("App/a", "spec: {size: 1}")
	h.Settle()
	engine.Load(rule("string | default=free"))
	h.Await("App/a", "spec: {tier: free}")
	h.Patch("App/a", "spec: {size: 2}")
	h.Patch("App/a", "spec: {tier: paid}")
	endpoint.ExpectCalls("POST /free/paid")
}

func TestALookUpOfTheDefinedKindHasANewDefault(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(fields, filter string) string {
		return harness.Rule("app", `
watch: {apiVersion: $GROUP/v1, kind: App}
define: {fields: {`+fields+`}}
related: {peers: {apiVersion: $GROUP/v1, kind: App, `+filter+`}}
actions:
  - name: peer
    forEach: related.peers
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item.metadata.name}"}}`)
	}
	engine := h.Run(rule("size: integer", "where: item.spec.size == 1"))
	h.Put("App/a", "spec: {size: 1}")
	child := h.Await("ConfigMap/a", "")
	engine.Load(rule("size: integer, enabled: boolean | default=true", "where: item.spec.enabled == true"))
	h.Settle()
	h.ExpectUntouched(child)
	engine.Load(rule("size: integer, zone: string | default=north", "fields: {spec.zone: north}"))
	h.Settle()
	h.ExpectUntouched(child)

	// Another rule's look-up gets the default once the API server has ended the watches of the earlier CRD.
	engine.Load(harness.WidgetRule("other", `
related: {app: {apiVersion: $GROUP/v1, kind: App, name: a}}
status: {app: "${related.app.spec}"}`))
	h.Reconcile("w", "")
	engine.Load(rule("size: integer, tier: string | default=free", "where: item.spec.size == 1"))
	h.Await("Widget/w", "status: {app: {tier: free}}")
}
