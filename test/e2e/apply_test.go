package e2e

import (
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestApplyCreatesUpdatesHealsAndPrunes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("config", `
actions:
  - name: config
    when: '!object.spec.disabled'
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data:
        size: ${object.spec.size}
        colour: ${object.spec.colour}
`))
	parent := h.Reconcile("a", "size: 1, colour: red")
	child := h.Expect("ConfigMap/a", `{metadata: {`+harness.OwnedBy(parent)+`}, data: {size: "1", colour: red}}`)

	h.Patch("ConfigMap/a", `{metadata: {labels: {theirs: x}}, data: {theirs: x}}`)
	h.Reconcile("a", "size: 2, colour: null")
	h.Expect("ConfigMap/a", `{metadata: {labels: {theirs: x}}, data: {size: "2", colour: null, theirs: x}}`)

	h.Patch("ConfigMap/a", `data: {size: "9"}`)
	h.Await("ConfigMap/a", `data: {size: "2", theirs: x}`)
	h.Patch("ConfigMap/a", `data: {size: null}`)
	h.Await("ConfigMap/a", `data: {size: "2", theirs: x}`)
	h.ExpectKept(child)

	h.NoWrites(engine.Restart)

	engine.Kill()
	h.Patch("ConfigMap/a", `data: {size: "9"}`)
	engine.Start()
	h.Await("ConfigMap/a", `data: {size: "2"}`)

	h.Delete("ConfigMap/a")
	h.AwaitReplaced(child)

	h.Reconcile("a", "disabled: true")
	h.ExpectAbsent("ConfigMap/a")

	h.Reconcile("a", "disabled: false")
	h.Expect("Widget/a", `metadata: {finalizers: null}`)
	h.Delete("Widget/a")
	h.AwaitGone("ConfigMap/a")
}

func TestApplyTakesOneWriteForEachChild(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("three", `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
  - name: service
    apply: {apiVersion: v1, kind: Service, metadata: {name: "${object.metadata.name}"}, spec: {ports: [{port: 80}]}}
  - name: gadget
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: "${object.metadata.name}"}}
`))
	// The first pass starts the informers for the child kinds.
	h.Reconcile("first", "size: 1")

	// Ignore the ledger's Secrets, which store object counts, and watches, which may be renewed at any time.
	cost := func(spec string) controlplane.Requests {
		return h.During(func() { h.Reconcile("a", spec) }).ExceptOwnState().Where(func(r controlplane.Request) bool {
			return r.Verb != "watch"
		})
	}
	requests := cost("size: 1")
	if len(requests) != 4 || len(requests.Writes()) != 4 {
		t.Errorf("want three children and a status, and no read, got %v", requests)
	}
	requests = cost("size: 2")
	if len(requests) != 2 || len(requests.Resource("configmaps", "widgets/status")) != 2 {
		t.Errorf("want the ConfigMap and the status, got %v", requests)
	}
	requests = h.During(engine.Restart)
	if len(requests.Writes()) > 0 || len(requests.Named("a")) > 0 {
		t.Errorf("want no write and no read of one object, got %v", requests)
	}
}

func TestApplyAdoptsOnlyWhenAskedAndFree(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	foreign := h.Put("ConfigMap/foreign", `data: {theirs: x}`)
	free := h.Put("ConfigMap/free", `data: {theirs: x}`)
	owned := h.Put("ConfigMap/owned", "metadata: {"+harness.OwnedBy(h.Put("Gadget/owner", ""))+"}")
	const child = `
    reclaim: ${object.spec.reclaim ?? "delete"}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.spec.child}"}, data: {ours: x}}
`
	engine := h.Run(harness.RuleFor("polite", "actions:\n  - name: child"+child),
		harness.RuleFor("eager", "actions:\n  - name: child\n    adopt: true"+child))

	h.Attempt("polite", "child: foreign", "Conflict", "foreign")
	h.Attempt("eager", "child: owned", "Conflict", "owned")
	engine.Restart()
	// This child belongs to a rule, but has no owner reference.
	h.Reconcile("polite", "child: kept, reclaim: keep")
	kept := h.Get("ConfigMap/kept")
	h.Attempt("eager", "child: kept", "Conflict", "kept")
	h.ExpectUntouched(foreign, owned, kept)

	parent := h.Reconcile("eager", "child: free")
	h.ExpectKept(free)
	h.Expect("ConfigMap/free", `{metadata: {`+harness.OwnedBy(parent)+`}, data: {ours: x, theirs: x}}`)

	// Deleting the conflicting object resolves the conflict.
	h.Attempt("polite", "child: foreign", "Conflict")
	h.Delete("ConfigMap/foreign")
	h.Await("ConfigMap/foreign", `data: {ours: x, theirs: null}`)
}

func TestApplyUpdateKeyAndRecreate(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const frozen = `
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      immutable: true
      data:
        ${object.spec.key}: value
`
	engine := h.Run(harness.RuleFor("update", `
actions:
  - name: child
    update: object.spec.open
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: update}, data: {size: "${object.spec.size}"}}
`), harness.RuleFor("key", `
actions:
  - name: child
    key: ${object.spec.release}
    reclaim: ${object.spec.reclaim}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: key}, data: {size: "${object.spec.size}"}}
`), harness.RuleFor("recreate", "actions:\n  - name: child\n    recreate: true"+frozen),
		harness.RuleFor("stuck", "actions:\n  - name: child"+frozen))

	h.Reconcile("update", "size: 1, open: false")
	child := h.Patch("ConfigMap/update", `data: {size: drifted}`)
	h.Reconcile("update", "size: 2")
	h.ExpectUntouched(child)
	h.Reconcile("update", "open: true")
	h.Expect("ConfigMap/update", `data: {size: "2"}`)

	h.Reconcile("key", "size: 1, release: r1")
	child = h.Get("ConfigMap/key")
	h.Reconcile("key", "size: 2")
	h.ExpectKept(child)
	h.Patch("ConfigMap/key", `metadata: {finalizers: [test.example/slow]}`)
	h.Attempt("key", "release: r2", "Waiting")
	h.Patch("ConfigMap/key", `metadata: {finalizers: null}`)
	child = h.AwaitReplaced(child)
	h.Attempt("key", "release: r3, reclaim: keep", "Failed", "keep")
	h.ExpectKept(child)
	h.Reconcile("key", "release: r2")

	h.Reconcile("recreate", "key: one")
	child = h.Get("ConfigMap/recreate")
	h.Attempt("recreate", "key: not valid", "Failed", "not valid")
	h.ExpectUntouched(child)
	h.Reconcile("recreate", "key: two")
	h.AwaitReplaced(child)
	h.Expect("ConfigMap/recreate", `data: {one: null, two: value}`)

	h.NoWrites(engine.Restart)

	h.Reconcile("stuck", "key: one")
	child = h.Get("ConfigMap/stuck")
	h.Attempt("stuck", "key: two", "Failed", "immutable")
	h.ExpectUntouched(child)
}

func TestApplyKeepsComputedManifestsInBounds(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("other")
	h.Run(harness.RuleFor("listed", `
actions:
  - name: child
    forEach: object.spec.manifests
    kinds:
      - {apiVersion: v1, kind: ConfigMap}
      - {apiVersion: test.example/v1, kind: ClusterWidget}
      - {apiVersion: batch/v1, kind: Job}
    apply: ${item}
`), harness.RuleFor("free", `
actions:
  - name: child
    forEach: object.spec.manifests
    kinds: any
    anyNamespace: true
    apply: ${item}
`))
	const (
		local     = "{apiVersion: v1, kind: ConfigMap, metadata: {name: local}}"
		gadget    = "{apiVersion: test.example/v1, kind: Gadget, metadata: {name: gadget}}"
		elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere, namespace: $NS-other}}"
		global    = "{apiVersion: test.example/v1, kind: ClusterWidget, metadata: {name: $NS}}"
		job       = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 1}}"
	)
	h.Reconcile("listed", "manifests: ["+local+"]")
	kept := h.Get("ConfigMap/local")
	for manifest, cause := range map[string]string{
		gadget: "kinds",
		global: "anyNamespace",
		"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}":                             "name",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {windvane.dev/instance: x}}}": "windvane.dev/",
		job:       "ttlSecondsAfterFinished",
		elsewhere: "anyNamespace",
	} {
		h.Attempt("listed", "manifests: ["+manifest+"]", "Failed", cause)
	}
	h.ExpectKept(kept)
	h.ExpectAbsent("Gadget/gadget", "ClusterWidget/$NS", "ConfigMap/a", "Job/a", "ConfigMap/$NS-other/elsewhere")

	h.Reconcile("free", "manifests: ["+gadget+","+elsewhere+","+global+"]")
	children := []string{"Gadget/gadget", "ConfigMap/$NS-other/elsewhere", "ClusterWidget/$NS"}
	for _, ref := range children {
		h.Expect(ref, "")
	}
	h.Reconcile("free", "manifests: []")
	h.ExpectAbsent(children...)
}
