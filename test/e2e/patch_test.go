package e2e

import (
	"net/http"
	"path"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const twoContainerDeployment = `
metadata: {labels: {app: web}}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: theirs, operator: Exists}]
      containers: [{name: main, image: "app:1"}, {name: proxy, image: "proxy:1"}]
`

func TestPatchOnlySets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Deployment/one", twoContainerDeployment)
	h.Put("Deployment/two", twoContainerDeployment)
	engine := h.Run(harness.WidgetRule("tune", `
related:
  all: {apiVersion: apps/v1, kind: Deployment, selector: app=web}
  nothing: {apiVersion: apps/v1, kind: Deployment, name: nothing, optional: true}
actions:
  - name: self
    patch:
      metadata: {labels: {size: "${object.spec.size}"}, annotations: {windvane.dev/paused: "false"}}
  - name: proxies
    target: related.all
    patch:
      spec: {template: {spec: {containers: [{name: proxy, image: "${object.spec.image}"}]}}}
  - name: none
    target: related.nothing
    patch: {spec: {replicas: 9}}
  - name: scale
    target: related.all[0]
    subresource: scale
    patch: {spec: {replicas: "${object.spec.size}"}}
  - name: report
    target: related.all[1]
    subresource: status
    patch: {status: {collisionCount: "${object.spec.size}"}}
  - name: tolerate
    when: object.spec.tolerate
    target: related.all
    patch: {spec: {template: {spec: {tolerations: [{key: ours, operator: Exists}]}}}}
`))
	const patched = `template: {spec: {
  tolerations: [{key: theirs}],
  containers: [{name: main, image: "app:1"}, {name: proxy, image: "proxy:2"}]}}`
	h.Reconcile("a", `size: 2, image: "proxy:2"`)
	h.Expect("Widget/a", `metadata: {labels: {size: "2"}}`)
	h.Expect("Deployment/one", `spec: {replicas: 2, `+patched+`}`)
	h.Expect("Deployment/two", `{spec: {replicas: 5, `+patched+`}, status: {collisionCount: 2}}`)
	h.NoWrites(engine.Restart)

	h.Patch("Deployment/one", `
- {op: replace, path: /spec/template/spec/containers/1/image, value: old}
- {op: replace, path: /spec/replicas, value: 7}`)
	h.Await("Deployment/one", `spec: {replicas: 2, `+patched+`}`)

	h.Reconcile("a", "size: null, image: null")
	h.Expect("Widget/a", `metadata: {labels: {size: "2"}}`)
	h.Attempt("a", "tolerate: true", "Failed", "jsonPatch")
	h.Delete("Widget/a")
	h.Settle()
	h.Expect("Deployment/one", `spec: {replicas: 2, `+patched+`}`)
}

func TestPatchOfADeletedTargetIsDropped(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Put("ConfigMap/replaced", `metadata: {labels: {wanted: "true"}}`)
	h.Put("ConfigMap/gone", `metadata: {labels: {wanted: "true"}}`)
	h.Run(harness.WidgetRule("stamp", `
related:
  targets: {apiVersion: v1, kind: ConfigMap, selector: wanted}
actions:
  - name: stamp
    target: related.targets
    patch: {data: {stamp: x}}
`))
	// Each target is deleted while its patch is in flight.
	proxy.Inject(harness.On(http.MethodPatch, "/configmaps/",
		func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			name := path.Base(r.URL.Path)
			_ = h.Client.Delete(r.Context(), "ConfigMap/"+name, "Background")
			if name == "replaced" {
				_, _ = h.Client.Apply(r.Context(), "{apiVersion: v1, kind: ConfigMap, metadata: {name: replaced}}")
			}
			forward.ServeHTTP(w, r)
		}))
	h.Reconcile("a", "")
	h.Settle()
	h.AwaitNames("ConfigMap", "", "replaced")
	h.Expect("ConfigMap/replaced", `{metadata: {labels: null}, data: null}`)
}

func TestRevertPutsBackWhatWasOverwritten(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("override", `
match: '!object.spec.retired'
related:
  targets: {apiVersion: v1, kind: ConfigMap, selector: {of: "${object.metadata.name}"}}
actions:
  - name: override
    when: '!object.spec.disabled'
    target: related.targets
    revert: true
    patch:
      data:
        had: ${object.spec.value}
        added: ${object.spec.value}
        edited: ${object.spec.value}
`))
	exits := map[string]func(name string){
		"unstated":  func(name string) { h.Patch("Widget/"+name, `spec: {value: null}`) },
		"disabled":  func(name string) { h.Patch("Widget/"+name, `spec: {disabled: true}`) },
		"left":      func(name string) { h.Patch("ConfigMap/"+name, `metadata: {labels: {of: null}}`) },
		"unmatched": func(name string) { h.Patch("Widget/"+name, `spec: {retired: true}`) },
		"deleted":   func(name string) { h.Delete("Widget/" + name) },
	}
	for exit := range exits {
		for _, name := range []string{exit + "-up", exit + "-down"} {
			h.Put("ConfigMap/"+name, `{metadata: {labels: {of: `+name+`}}, data: {had: theirs, edited: theirs}}`)
			h.Reconcile(name, "value: first")
			h.Reconcile(name, "value: ours")
			h.Expect("ConfigMap/"+name, `data: {had: ours, added: ours, edited: ours}`)
		}
	}
	h.NoWrites(engine.Restart)

	for exit, take := range exits {
		take(exit + "-up")
		h.Await("ConfigMap/"+exit+"-up", `
metadata: {annotations: null}
data: {had: theirs, added: null, edited: theirs}`)
	}
	engine.Kill()
	for exit, take := range exits {
		h.Patch("ConfigMap/"+exit+"-down", `data: {edited: since}`)
		take(exit + "-down")
	}
	engine.Start()
	for exit := range exits {
		h.Await("ConfigMap/"+exit+"-down", `
metadata: {annotations: null}
data: {had: theirs, added: null, edited: since}`)
	}
}

func TestRevertOfScaleAndListItems(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Deployment/web", twoContainerDeployment)
	engine := h.Run(harness.WidgetRule("sleep", `
related:
  web: {apiVersion: apps/v1, kind: Deployment, name: web}
actions:
  - name: scale
    when: object.spec.asleep
    target: related.web
    subresource: scale
    revert: true
    patch: {spec: {replicas: 0}}
  - name: containers
    when: object.spec.asleep
    target: related.web
    revert: true
    patch: {spec: {template: {spec: {containers: [{name: main, image: idle}, {name: extra, image: extra}]}}}}
`))
	h.Reconcile("a", "asleep: true")
	h.Expect("Deployment/web",
		`spec: {replicas: 0, template: {spec: {containers: [{image: idle}, {name: proxy}, {name: extra}]}}}`)
	h.NoWrites(engine.Restart)
	h.Reconcile("a", "asleep: false")
	h.Expect("Deployment/web", `spec: {replicas: 5, template: {spec: {containers: [{image: "app:1"}, {name: proxy}]}}}`)
}

func TestJSONPatchRemovesOneItemOfAListAndNoMore(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/g", `spec: {list: [a, b, c]}`)
	h.Run(harness.WidgetRule("operate", `
related:
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: g}
vars:
  at: '${findIndex(related.gadget.spec.list, # == "a")}'
actions:
  - when: object.spec.how == "bare"
    target: related.gadget
    jsonPatch: [{op: remove, path: /spec/list/0}]
  - when: object.spec.how == "computed" && vars.at != nil
    target: related.gadget
    jsonPatch: [{op: remove, path: "/spec/list/${vars.at}"}]
  - when: object.spec.how == "tested"
    target: related.gadget
    jsonPatch: [{op: test, path: /spec/list/0, value: b}, {op: remove, path: /spec/list/0}]
`))
	h.Attempt("a", "how: bare", "Failed", "another item in each pass")
	h.Expect("Gadget/g", `spec: {list: [a, b, c]}`)
	h.Reconcile("a", "how: computed")
	h.Expect("Gadget/g", `spec: {list: [b, c]}`)
	h.Reconcile("a", "how: tested")
	h.Reconcile("a", "how: tested, again: true")
	h.Expect("Gadget/g", `spec: {list: [c]}`)
}

func TestJSONPatchIsRepeatable(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/g", `spec: {list: [theirs], old: 1, size: 1, kind: plain}`)
	engine := h.Run(harness.WidgetRule("operate", `
related:
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: g}
actions:
  - target: related.gadget
    jsonPatch:
      - {op: test, path: /spec/kind, value: "${object.spec.kind}"}
      - {op: add, path: /spec/list/-, value: {name: ours}}
      - {op: add, path: /spec/fresh/-, value: first}
      - {op: add, path: /spec/deep/er/est, value: true}
      - {op: add, path: /metadata/labels/example.com~1size, value: large}
      - {op: remove, path: /spec/old}
      - {op: remove, path: /spec/never/there}
      - {op: replace, path: /spec/size, value: "${object.spec.size}"}
  - when: object.spec.path != nil
    jsonPatch: [{op: add, path: "${object.spec.path}", value: x}]
`))
	const rest = "fresh: [first], deep: {er: {est: true}}, old: null, never: null"
	h.Reconcile("a", "kind: plain, size: 2")
	h.Expect("Gadget/g", `
metadata: {labels: {example.com/size: large}}
spec: {list: [theirs, {name: ours}], size: 2, `+rest+`}`)
	h.NoWrites(engine.Restart)

	h.Patch("Gadget/g", `spec: {list: [other], old: 2}`)
	gadget := h.Await("Gadget/g", `spec: {list: [other, {name: ours}], `+rest+`}`)

	// A failed test operation does not fail the pass. Otherwise a patch that changes the value that it tests could not
	// be repeated.
	h.Reconcile("a", "kind: fancy, size: 3")
	h.ExpectUntouched(gadget)
	h.Attempt("a", "kind: plain, path: /metadata/annotations/windvane.dev~1mark", "Failed", "windvane.dev/")
	h.Expect("Widget/a", `metadata: {annotations: null}`)
}

func TestRevertByTwoParentsEndsAtTheFirstValue(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/shared", `spec: {size: 5}`)
	h.Run(harness.WidgetRule("sleep", `
related:
  shared: {apiVersion: test.example/v1, kind: Gadget, name: shared}
actions:
  - name: sleep
    when: object.spec.asleep
    target: related.shared
    revert: true
    patch: {spec: {size: 0}}
`))
	for _, order := range [][2]string{{"a", "b"}, {"b", "a"}} {
		h.Reconcile("a", "asleep: true")
		h.Reconcile("b", "asleep: true")
		h.Reconcile(order[0], "asleep: false")
		h.Await("Gadget/shared", `spec: {size: 0}`)
		h.Reconcile(order[1], "asleep: false")
		h.Await("Gadget/shared", `{metadata: {annotations: null}, spec: {size: 5}}`)
	}
}
