package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// vaultRule gives each Widget a password beside it, and a password and a ConfigMap in the namespace $NS-far.
var vaultRule = harness.WidgetRule("vault", `
actions:
  - name: passwords
    forEach: [$NS, $NS-far]
    key: first
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${object.metadata.name}", namespace: "${item}"}
      stringData: {password: "${random(16)}"}
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}", namespace: $NS-far}
      data: ${object.spec.data ?? {}}
`)

func vaultChildren(h *harness.Test, name string) []objects.Object {
	return []objects.Object{h.Get("Secret/" + name), h.Get("Secret/$NS-far/" + name), h.Get("ConfigMap/$NS-far/" + name)}
}

func awaitAllGone(h *harness.Test, gone ...objects.Object) {
	for _, object := range gone {
		h.AwaitGone(refTo(object))
	}
}

func awaitFailing(engine *harness.Engine, rule string, count int) {
	engine.AwaitStatus(rule, func(status harness.RuleStatus) bool { return status.Failing == count })
}

func TestRestoredChildrenWaitForTheirParent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool restorer
		down bool
	}{
		"kubectl, running":       {tool: kubectlCreate},
		"kubectl, down":          {tool: kubectlCreate, down: true},
		"Velero, running":        {tool: velero},
		"Velero, down":           {tool: velero, down: true},
		"a young backup, down":   {tool: restorer{managedFields: true, age: 5 * time.Second}, down: true},
		"useless times, running": {tool: restorer{managedFields: true, age: -time.Hour}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.NewNamespace("far")
			engine := h.Run(vaultRule)
			parent := h.Reconcile("a", "")
			backup := vaultChildren(h, "a")
			h.Delete("Widget/a")
			awaitAllGone(h, backup...)

			if c.down {
				engine.Kill()
			}
			restored := c.tool.restore(h, backup...)
			if c.down {
				engine.Start()
			}
			for _, child := range restored {
				engine.AwaitLog(child.GetKind()+" "+child.GetNamespace()+"/a", "waits for its parent Widget $NS/a")
			}
			h.AwaitEvent(`{type: Warning, reason: Restored, involvedObject: {kind: Secret, name: a}}`, "waits for its parent")
			awaitFailing(engine, "vault", 1)
			h.Settle()
			h.ExpectUntouched(restored...)

			parent = c.tool.restore(h, parent)[0]
			h.AwaitResult("Widget/a", "Reconciled")
			awaitFailing(engine, "vault", 0)
			h.ExpectKept(restored...)
			h.Expect("Secret/a", "metadata: {"+harness.OwnedBy(parent)+"}")
			h.NoWrites(engine.Restart)

			engine.Kill()
			h.Delete("Widget/a")
			engine.Start()
			awaitAllGone(h, restored...)
		})
	}
}

func TestAPasswordIsKnownForRestoredWhateverItsTimestamps(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(vaultRule)
	h.Reconcile("a", "")
	backup := h.Get("Secret/$NS-far/a")
	engine.Kill()
	h.Delete("Widget/a")
	lose(h, backup)
	restored := restorer{managedFields: true, age: -time.Hour}.restore(h, backup)
	engine.Start()
	h.AwaitGone("ConfigMap/$NS-far/a")
	awaitFailing(engine, "vault", 1)
	h.ExpectUntouched(restored...)
	plan, _ := planOf(t, h, 0, vaultRule)
	plan.expect(t)

	lose(h, restored...)
	awaitFailing(engine, "vault", 0)
}

func TestChildrenThatAreRestoredWithoutTheirParentAreTakenBack(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]restorer{"kubectl": kubectlCreate, "Velero": velero} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.NewNamespace("far")
			engine := h.Run(vaultRule)
			h.Reconcile("a", "")
			backup := vaultChildren(h, "a")
			engine.Stop()
			lose(h, backup...)
			restored := tool.restore(h, backup...)
			engine.Start()
			h.Reconcile("a", "edited: true")
			h.NoWrites(engine.Restart)
			h.ExpectKept(restored...)

			engine.Kill()
			h.Delete("Widget/a")
			engine.Start()
			awaitAllGone(h, restored...)
		})
	}
}

func TestARestoredChildOutlastsTheAbsenceOfWhatRendersIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	list := h.Put("ConfigMap/list", "data: {tenants: 'x,y'}")
	engine := h.Run(harness.WidgetRule("tenants", `
related:
  list: {apiVersion: v1, kind: ConfigMap, name: list, optional: true}
actions:
  - name: passwords
    forEach: commaList(related.list.data.tenants)
    create: {apiVersion: v1, kind: Secret, metadata: {name: "${item}", namespace: $NS-far}}
`))
	parent := h.Reconcile("a", "")
	backup := h.AwaitNames("Secret/$NS-far", "", "x y")
	h.Delete("Widget/a")
	awaitAllGone(h, backup...)
	lose(h, list)

	restored := velero.restore(h, backup...)
	velero.restore(h, parent)
	h.AwaitResult("Widget/a", "Reconciled")
	h.AwaitEvent(`{reason: Restored, involvedObject: {kind: Widget}}`, "the rule does not render it")
	h.NoWrites(engine.Restart)
	h.ExpectKept(restored...)

	// Only the child that has been rendered since is pruned again. The other goes with its parent.
	h.Put("ConfigMap/list", "data: {tenants: x}")
	h.Settle()
	h.Put("ConfigMap/list", "data: {tenants: z}")
	h.AwaitNames("Secret/$NS-far", "", "y z")
	h.Delete("Widget/a")
	h.AwaitNames("Secret/$NS-far", "")
}

func TestAParentThatIsReplacedUnseenKeepsWhatStaysWithIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("history", `
actions:
  - name: child
    forEach: object.spec.policies
    reclaim: ${item}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${lower(item)}", namespace: $NS-far}}
`))
	h.Reconcile("a", "policies: [delete, withParent]")
	stays := h.Get("ConfigMap/$NS-far/withparent")
	engine.Kill()
	h.Delete("Widget/a")
	h.Widget("a", "spec: {policies: []}")
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.AwaitNames("ConfigMap/$NS-far", "", "withparent")
	h.ExpectKept(stays)
	h.Delete("Widget/a")
	h.AwaitNames("ConfigMap/$NS-far", "")
}

func TestARestoreMayPointOwnerReferencesAtTheNewParent(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(vaultRule)
	parent := h.Reconcile("a", "")
	backup := h.Get("Secret/a")
	engine.Stop()
	lose(h, parent)
	h.AwaitGone("Secret/a")
	restored := velero.restore(h, parent, backup)
	h.Patch("Secret/a", "metadata: {"+harness.OwnedBy(restored[0])+"}")
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.ExpectKept(restored...)
}

func TestChildrenOfAParentDeletedInDowntimeGoThoughAWebhookWasSlow(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Webhook("ConfigMap", func(object []byte) (string, error) {
		if strings.Contains(string(object), "windvane.dev/mark") && !strings.Contains(string(object), `"uid":`) {
			time.Sleep(2 * time.Second)
		}
		return "[]", nil
	})
	far := h.NewNamespace("far")
	engine := h.Run(harness.Rule("slow", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: `+far+`}
actions:
  - {name: child, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS}}}`+harness.Ready))
	h.Put("Widget/"+far+"/a", "")
	h.AwaitResult("Widget/"+far+"/a", "Reconciled")
	h.NoWrites(engine.Restart)
	engine.Kill()
	h.Delete("Widget/" + far + "/a")
	engine.Start()
	h.AwaitGone("ConfigMap/a")
}

func TestStoredChildrenOfAParentDeletedInDowntimeGo(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Isolated(t, controlplane.Options{NoControllers: true}).Neighbour(t, "fixture"))
	stored, err := objects.Parse(s.ReadFile(storedFormat1))
	s.Must(err)
	for _, object := range slices.DeleteFunc(stored, func(o objects.Object) bool { return o.GetKind() == "Widget" }) {
		data, err := object.MarshalJSON()
		s.Must(err)
		key := path.Join(strings.ToLower(object.GetKind())+"s", object.GetNamespace(), object.GetName())
		s.Must(s.Cluster.Restore(s.Context(), key, data))
	}
	s.Await("ConfigMap/"+s.far+"/copy-a", "")
	s.engine.Start()
	s.AwaitGone("ConfigMap/" + s.far + "/copy-a")
}

func TestAChildElsewhereThatLosesItsAnnotationsInDowntimeIsMarkedAgain(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(vaultRule)
	h.Reconcile("a", "data: {k: v}")
	children := vaultChildren(h, "a")
	engine.Kill()
	for _, child := range children {
		h.Patch(refTo(child), "metadata: {annotations: null}")
	}
	engine.Start()
	h.Reconcile("a", "edited: true")
	h.ExpectKept(children...)
	h.Delete("Widget/a")
	awaitAllGone(h, children...)
}

func TestAMarkUnderAnotherNameIsNotTakenForThatOfALostLedger(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("names", `
actions:
  - {name: child, forEach: object.spec.names, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}}
`))
	h.Reconcile("a", "names: [first]")
	theirs := h.Put("ConfigMap/second", marksOf(h, h.Get("ConfigMap/first")))
	h.Attempt("a", "names: [first, second]", "Conflict", "did not sign")
	h.ExpectUntouched(theirs)
}

func TestRestoresWithRemoteChildren(t *testing.T) {
	t.Parallel()
	spokes := suite.Isolated(t, controlplane.Options{NoControllers: true})
	for name, test := range map[string]func(*hubAndSpoke, *harness.Engine, objects.Object){
		"TheHubStartsBeforeItsParents": restoredHub,
		"TheSpokeComesFirst":           restoredSpoke,
		"TheLedgerIsLost":              restoredHubWithoutLedger,
	} {
		t.Run(name, func(t *testing.T) {
			p := newHubAndSpoke(t, spokes)
			p.connect("spoke", "$NS")
			engine := p.hub.Run(harness.Rule("parts", remoteParts))
			test(p, engine, p.hub.Reconcile("w", "cluster: spoke, parts: [a]"))
			p.hub.Delete("Widget/w")
			p.spoke.AwaitGone("ConfigMap/a")
		})
	}
}

func restoredHub(p *hubAndSpoke, engine *harness.Engine, parent objects.Object) {
	child := p.spoke.Get("ConfigMap/a")
	engine.Stop()
	ledger := ledgerOf(p.hub)
	lose(p.hub, append(ledger, parent)...)
	awaitAge(p.hub, child.GetCreationTimestamp().Time)
	velero.restore(p.hub, ledger...)
	engine.Start()
	engine.AwaitLog("ConfigMap $NS/a in cluster spoke waits for its parent")
	velero.restore(p.hub, parent)
	p.hub.AwaitResult("Widget/w", "Reconciled")
	p.spoke.Settle()
	p.spoke.ExpectKept(child)
}

func restoredSpoke(p *hubAndSpoke, engine *harness.Engine, parent objects.Object) {
	backup := p.spoke.Get("ConfigMap/a")
	p.hub.Delete("Widget/w")
	p.spoke.AwaitGone("ConfigMap/a")
	restored := velero.restore(p.spoke, backup)
	engine.AwaitLog("ConfigMap $NS/a in cluster spoke waits for its parent")
	velero.restore(p.hub, parent)
	p.hub.AwaitResult("Widget/w", "Reconciled")
	p.spoke.ExpectKept(restored...)
}

func restoredHubWithoutLedger(p *hubAndSpoke, engine *harness.Engine, parent objects.Object) {
	child := p.spoke.Get("ConfigMap/a")
	engine.Stop()
	lose(p.hub, append(ledgerOf(p.hub), parent)...)
	velero.restore(p.hub, parent)
	engine.WriteRule(harness.Rule("parts", strings.Replace(remoteParts, "    apply:", "    adopt: true\n    apply:", 1)))
	engine.Start()
	const mark = "windvane.dev/mark"
	p.hub.AwaitResult("Widget/w", "Conflict", "remove its annotation "+mark)
	p.spoke.Patch("ConfigMap/a", fmt.Sprintf("metadata: {annotations: {%s: null}}", mark))
	p.hub.AwaitResult("Widget/w", "Reconciled")
	p.spoke.Settle()
	p.spoke.ExpectKept(child)
}

func TestAChildWhoseManagersWereResetIsNotTakenForRestored(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(vaultRule)
	h.Reconcile("a", "")
	engine.Kill()
	h.Patch("ConfigMap/$NS-far/a", "metadata: {managedFields: [{}]}")
	h.Put("ConfigMap/$NS-far/a", "data: {by: someone}")
	h.Delete("Widget/a")
	engine.Start()
	h.AwaitGone("ConfigMap/$NS-far/a")
}

func TestARestoredChildIsNotReplacedForItsKey(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("keyed", `
actions:
  - name: password
    key: ${object.spec.version}
    create: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: "${random(16)}"}}
`))
	h.Reconcile("a", "version: 1")
	backup := h.Get("Secret/a")
	engine.Stop()
	lose(h, backup)
	restored := velero.restore(h, backup)
	h.Patch("Widget/a", "spec: {version: 2}")
	engine.Start()
	h.AwaitResult("Widget/a", "Conflict", "Secret $NS/a")
	h.ExpectUntouched(restored...)
	h.Reconcile("a", "version: 1")
	h.ExpectKept(restored...)
}

func TestARestoredChildThatItsLivingParentHasDroppedIsLeftAlone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("names", `
actions:
  - {name: child, forEach: object.spec.names, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}}
`))
	h.Reconcile("a", "names: [dropped]")
	backup := h.Get("ConfigMap/dropped")
	h.Reconcile("a", "names: []")
	restored := velero.restore(h, backup)
	h.AwaitEvent("{reason: Restored, involvedObject: {name: dropped}}", "it is left alone")
	h.Reconcile("a", "names: [other]")
	h.ExpectUntouched(restored...)
}
