package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// marksOf gives the labels and annotations of an object, as the metadata of another.
func marksOf(h *harness.Test, object objects.Object) string {
	text, err := json.Marshal(map[string]map[string]string{"labels": object.GetLabels(), "annotations": object.GetAnnotations()})
	h.Must(err)
	return "metadata: " + string(text)
}

func TestCopiedOrForgedMarksAuthoriseNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("other")
	engine := h.Run(harness.WidgetRule("marked", `
finalizer: {}
actions:
  - name: child
    forEach: object.spec.names
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}, data: {ours: x}}
`))
	h.Reconcile("a", "names: [child]")
	marks := marksOf(h, h.Get("ConfigMap/child"))
	copies := []objects.Object{
		h.Put("ConfigMap/copy", marks),
		h.Put("ConfigMap/$NS-other/child", marks),
		h.Put("Secret/child", marks),
		h.Put("ConfigMap/forged", strings.ReplaceAll(marks, "child", "forged")),
	}
	h.Settle()
	h.Reconcile("a", "names: [second]")
	h.ExpectAbsent("ConfigMap/child")
	engine.Restart()
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	h.Settle()
	h.ExpectUntouched(copies...)
}

func TestTwoParentsOfOneNameDoNotFight(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("shared", `
actions:
  - name: child
    adopt: true
    when: object.spec.wanted
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {of: "${object.metadata.name}"}}
`))
	h.Reconcile("first", "wanted: true")
	child := h.Get("ConfigMap/shared")
	h.Attempt("second", "wanted: true", "Conflict", "shared")
	engine.Restart()
	h.Reconcile("second", "wanted: false")
	h.Attempt("second", "wanted: true", "Conflict", "shared")
	h.ExpectUntouched(child)

	h.Reconcile("first", "wanted: false")
	h.Await("ConfigMap/shared", `data: {of: second}`)
}

func TestStrippedMarksAreRepaired(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("marked", `
actions:
  - name: child
    when: '!object.spec.disabled'
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {ours: x}}
`))
	h.Reconcile("a", "")
	child := h.Get("ConfigMap/a")
	marks := marksOf(h, child)
	for _, strip := range []string{"labels: null", "annotations: null", "annotations: {windvane.dev/mark: nonsense}"} {
		h.Patch("ConfigMap/a", "metadata: {"+strip+"}")
		h.Await("ConfigMap/a", marks)
	}
	engine.Kill()
	h.Patch("ConfigMap/a", `metadata: {labels: null, annotations: null}`)
	engine.Start()
	h.Await("ConfigMap/a", marks)
	h.ExpectKept(child)

	h.Reconcile("a", "disabled: true")
	h.ExpectAbsent("ConfigMap/a")
}

func TestCascadeOrphanAndForeground(t *testing.T) {
	t.Parallel()
	for name, finalizer := range map[string]string{"plain": "", "finalized": "finalizer: {}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.NewNamespace("far")
			engine := h.Run(harness.WidgetRule("cascade", finalizer+`
actions:
  - name: child
    forEach: [$NS, $NS-far]
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}", namespace: "${item}"}}
`))
			for _, name := range []string{"orphan", "missed", "foreground"} {
				h.Reconcile(name, "")
			}
			orphan := h.Get("ConfigMap/orphan")

			h.DeleteWith("Widget/orphan", "Orphan")
			h.DeleteWith("Widget/foreground", "Foreground")
			h.AwaitNames("Widget", "", "missed")
			engine.Kill()
			h.DeleteWith("Widget/missed", "Orphan")
			h.Await("ConfigMap/missed", `metadata: {ownerReferences: null}`)
			engine.Start()
			h.AwaitNames("Widget", "")
			h.NoWrites(engine.Restart)

			h.AwaitNames("ConfigMap", "", "orphan missed")
			h.AwaitNames("ConfigMap/$NS-far", "", "orphan missed")
			h.ExpectKept(orphan)
			h.Expect("ConfigMap/orphan", `metadata: {ownerReferences: null}`)
			if writes := h.Requests().Resource("configmaps").Named("foreground").Verb("create", "patch"); len(writes) != 2 {
				t.Errorf("want the two children made once, got %v", writes)
			}
		})
	}
}

func TestCascadeThatIsSeenBeforeTheParentsDeletion(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("lagging", `
actions:
  - name: slow
    when: object.spec.size > 1
    http: {url: "`+endpoint.URL+`", timeout: 10m}
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {size: "${object.spec.size}"}}
`))
	for _, name := range []string{"orphan", "midway", "foreground", "background"} {
		h.Reconcile(name, "size: 1")
	}
	orphan, midway := h.Get("ConfigMap/orphan"), h.Get("ConfigMap/midway")
	release := endpoint.Hold()
	h.Patch("Widget/midway", `spec: {size: 2}`)
	endpoint.AwaitCalls(1)

	requests := h.During(func() {
		proxy.HoldWatches("widgets")
		h.DeleteWith("Widget/orphan", "Orphan")
		h.DeleteWith("Widget/foreground", "Foreground")
		h.Delete("Widget/background")
		h.AwaitNames("Widget", "", "midway")
		h.AwaitNames("ConfigMap", "", "orphan midway")
		h.Settle()

		// A pass is under way, and hears of neither its parent nor its child.
		proxy.HoldWatches()
		h.DeleteWith("Widget/midway", "Orphan")
		h.AwaitGone("Widget/midway")
		release()
	})
	proxy.Heal()
	if again := requests.Resource("configmaps").Writes().Where(func(r controlplane.Request) bool { return r.Code < 300 }); len(again) > 0 {
		t.Errorf("a child was written again: %v", again)
	}
	h.Settle()
	h.ExpectKept(orphan, midway)
}

func TestNilNeverWidens(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("narrow", `
actions:
  - name: role
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: a, namespace: "${object.spec.namespace}"}
      rules: [{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: ["${object.spec.secret}"]}]
  - name: policy
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: a}
      spec: {podSelector: {matchLabels: {app: "${object.spec.app}"}}}
  - name: service
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: a}
      spec: {selector: {app: a, track: "${object.spec.track}"}, ports: [{port: 80}]}
  - name: remote
    when: object.spec.remote
    cluster: ${object.spec.cluster}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`))
	const whole = "namespace: $NS, secret: s, app: a, track: t"
	h.Reconcile("a", whole)
	children := []objects.Object{h.Get("Role/a"), h.Get("NetworkPolicy/a"), h.Get("Service/a")}
	for field, place := range map[string]string{"namespace": "namespace", "secret": "resourceNames", "app": "matchLabels", "track": "selector"} {
		h.Attempt("a", field+": null", "Failed", place)
		h.Reconcile("a", whole)
	}
	h.Attempt("a", "remote: true", "Failed", "cluster")
	h.ExpectAbsent("ConfigMap/a")
	h.ExpectUntouched(children...)
}

func TestAParentMadeAgainTakesBackItsChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("volume", `
actions:
  - name: claim
    apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, labels: {life: "${object.spec.life}"}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - name: far
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: $NS-far}, data: {life: "${object.spec.life}"}}
`))
	h.Reconcile("a", "life: 1")
	claim := h.Expect("PersistentVolumeClaim/data", `metadata: {ownerReferences: null}`)
	h.Delete("Widget/a")
	h.AwaitGone("ConfigMap/$NS-far/far")
	h.Reconcile("a", "life: 2")
	h.Expect("PersistentVolumeClaim/data", `metadata: {labels: {life: "2"}}`)
	far := h.Get("ConfigMap/$NS-far/far")

	engine.Kill()
	h.Delete("Widget/a")
	h.Widget("a", `spec: {life: 3}`)
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("ConfigMap/$NS-far/far", `data: {life: "3"}`)
	h.ExpectKept(claim, far)
}

func TestASecondInstanceLeavesManagedObjectsAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(place string) string {
		return harness.WidgetRule("same", `
finalizer: {}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {by: `+place+`}}
status: {by: `+place+`}
`)
	}
	installed := h.Run(rule("cluster"))
	parent := h.Reconcile("a", "")
	child := h.Get("ConfigMap/a")
	installed.Stop()

	laptop := h.NewEngine(rule("laptop"))
	laptop.Instance = "$INSTANCE-laptop"
	laptop.Start()
	h.Reconcile("b", "")
	h.Expect("ConfigMap/b", `data: {by: laptop}`)
	h.Settle()
	h.ExpectUntouched(parent, child)
}
