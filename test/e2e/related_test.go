package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestRelatedFilters(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("one", "team: $NS")
	h.NewNamespace("two")
	parent := h.Widget("a", `
spec:
  names: [r, p, nobody]
  namespace: $NS-two
  team: $NS
  app: x
  node: n1
  least: 2
  none: []
  blank: ""
  empty: {}`)
	h.Put("Gadget/p", `
metadata: {labels: {app: x, tier: web}, `+harness.OwnedBy(parent)+`}
spec: {node: n1, size: 1}`)
	h.Put("Gadget/q", `{metadata: {labels: {app: x, test: $NS}}, spec: {node: n2, size: 2}}`)
	h.Put("Gadget/r", `{metadata: {`+harness.OwnedBy(h.Get("Gadget/p"))+`}, spec: {node: n1, size: 3}}`)
	h.Put("Gadget/$NS-one/s", `{metadata: {labels: {app: x, test: $NS}}, spec: {node: n1}}`)
	h.Put("Gadget/$NS-two/t", "")

	cases := []struct{ name, filters, first, then string }{
		{"own", ``, "p q r", "p q r u"},
		{"names", `names: "${object.spec.names}"`, "p r", "u"},
		{"namespace", `namespace: "${object.spec.namespace}"`, "t", "s"},
		{"namespaces", `namespace: ["${object.spec.namespace}", $NS-one]`, "s t", "s"},
		{"everywhere", `namespace: "*", selector: test=$NS`, "q s", "u s"},
		{"team", `namespaceSelector: {team: "${object.spec.team}"}`, "s", "t"},
		{"text", `selector: "app=${object.spec.app},!tier"`, "q", ""},
		{"plain", `selector: {app: "${object.spec.app}"}`, "p q", "p"},
		{
			"structured",
			`selector: {matchExpressions: [{key: app, operator: NotIn, values: ["${object.spec.app}"]}]}`, "r", "q r u",
		},
		{"fields", `fields: {spec.node: "${object.spec.node}"}`, "p r", "p q"},
		{"owned", `ownedBy: object`, "p", "p u"},
		{"ownedByList", `ownedBy: related.plain`, "r", "r"},
		{"where", `where: "(item.spec.size ?? 0) >= object.spec.least"`, "q r", "p q r"},
		{"nilNames", `names: "${object.spec.missing}"`, "", ""},
		{"emptyNames", `names: "${object.spec.none}"`, "", ""},
		{"lostName", `names: [p, "${object.spec.missing}"]`, "", ""},
		{"nilNamespace", `namespace: "${object.spec.missing}"`, "", ""},
		{"blankNamespace", `namespace: "${object.spec.blank}"`, "", ""},
		{"computedStar", `namespace: "${object.spec.blank + '*'}"`, "", ""},
		{"nilSelector", `selector: "${object.spec.missing}"`, "", ""},
		{"blankSelector", `selector: "${object.spec.blank}"`, "", ""},
		{"emptySelector", `selector: "${object.spec.empty}"`, "", ""},
		{"lostLabel", `selector: {app: x, tier: "${object.spec.missing}"}`, "", ""},
		{"emptyTeam", `namespaceSelector: "${object.spec.empty}"`, "", ""},
		{"nilField", `fields: {spec.absent: "${object.spec.missing}"}`, "", ""},
		{"nilOwner", `ownedBy: object.spec.missing`, "", ""},
	}
	related, status, first, then := "related:\n", "status:\n", "status:\n", "status:\n"
	for _, c := range cases {
		related += fmt.Sprintf("  %s: {apiVersion: test.example/v1, kind: Gadget, %s}\n", c.name, c.filters)
		status += fmt.Sprintf("  %[1]s: ${join(map(related.%[1]s, .metadata.name), ' ')}\n", c.name)
		first += fmt.Sprintf("  %s: %q\n", c.name, c.first)
		then += fmt.Sprintf("  %s: %q\n", c.name, c.then)
	}
	h.Run(harness.WidgetRule("filters", related+status))
	h.Await("Widget/a", first)

	h.Reconcile("a", "names: [u], namespace: $NS-one, least: 1")
	h.Patch("Gadget/q", `{metadata: {labels: null}, spec: {node: n1}}`)
	h.Patch("Gadget/r", `spec: {node: n2}`)
	h.Put("Gadget/u", `metadata: {labels: {test: $NS}, `+harness.OwnedBy(parent)+`}`)
	h.Patch("Namespace/$NS-one", `metadata: {labels: {team: null}}`)
	h.Patch("Namespace/$NS-two", `metadata: {labels: {team: $NS}}`)
	h.Await("Widget/a", then)
}

func TestRelatedSingleObjectThatIsMissing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("single", `
related:
  needed: {apiVersion: v1, kind: ConfigMap, name: "${object.spec.needs}"}
  extra: {apiVersion: v1, kind: ConfigMap, name: extra, optional: true}
  unread: {apiVersion: v1, kind: ConfigMap, name: unread}
actions:
  - name: before
    apply:
      apiVersion: test.example/v1
      kind: Gadget
      metadata: {name: before}
      spec: {extra: "${related.extra.data.k ?? 'none'}"}
  - when: object.spec.never
    log: ${related.unread.data.k}
  - name: after
    apply:
      apiVersion: test.example/v1
      kind: Gadget
      metadata: {name: after}
      spec: {needed: "${related.needed.data.k}"}
status:
  found: ${related.needed != nil}
`))
	h.Attempt("a", "needs: settings", "Waiting", "settings")
	h.Expect("Widget/a", `status: {found: false}`)
	h.Expect("Gadget/before", `spec: {extra: none}`)
	h.ExpectAbsent("Gadget/after")

	h.Put("ConfigMap/settings", `data: {k: v}`)
	after := h.Await("Gadget/after", `spec: {needed: v}`)
	h.Put("ConfigMap/extra", `data: {k: w}`)
	h.Await("Gadget/before", `spec: {extra: w}`)

	h.Delete("ConfigMap/settings")
	h.AwaitResult("Widget/a", "Waiting", "settings")
	h.Attempt("a", "needs: null", "Waiting")
	h.ExpectUntouched(after)
}

func TestRelatedOwnerOfGoesByUID(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	owner := h.Put("Gadget/owner", `spec: {size: 1}`)
	h.Widget("owned", "metadata: {"+harness.OwnedBy(owner)+"}")
	loose := strings.Replace(harness.OwnedBy(owner), "controller: true", "controller: false", 1)
	h.Widget("loose", "metadata: {"+loose+"}")
	h.Run(harness.WidgetRule("owners", `
related:
  owner: {apiVersion: test.example/v1, kind: Gadget, ownerOf: object, optional: true}
status:
  size: ${related.owner.spec.size ?? "none"}
`))
	h.Await("Widget/owned", `status: {size: 1}`)
	h.Await("Widget/loose", `status: {size: none}`)
	h.Patch("Gadget/owner", `spec: {size: 2}`)
	h.Await("Widget/owned", `status: {size: 2}`)

	// The garbage collector leaves alone an object with an owner of a kind that it does not know.
	h.Patch("Widget/owned",
		`metadata: {ownerReferences: [{apiVersion: unserved.example/v1, kind: Anchor, name: a, uid: "1"}, `+
			`{apiVersion: test.example/v1, kind: Gadget, name: owner, uid: another, controller: true}]}`)
	h.Await("Widget/owned", `status: {size: none}`)
}

func TestRelatedChangesReachExactlyTheirReaders(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/left", `spec: {config: one}`)
	h.Put("Gadget/right", `spec: {config: two}`)
	h.Put("ConfigMap/one", `data: {k: "1"}`)
	h.Put("ConfigMap/two", `data: {k: "2"}`)
	engine := h.Run(harness.WidgetRule("chain", `
related:
  config: {apiVersion: v1, kind: ConfigMap, name: "${related.gadget.spec.config}", optional: true}
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: "${object.spec.gadget}"}
  pods: {apiVersion: v1, kind: Pod, selector: {of: "${object.metadata.name}"}}
status:
  value: ${related.config.data.k ?? "none"}
  pods: ${len(related.pods)}
`))
	h.Reconcile("a", "gadget: left")
	h.Reconcile("b", "gadget: left")
	h.Reconcile("c", "gadget: right")
	passes := engine.CountPasses("chain")

	passes(2, func() { h.Patch("ConfigMap/one", `data: {k: changed}`) })
	h.Expect("Widget/a", `status: {value: changed}`)
	h.Expect("Widget/b", `status: {value: changed}`)

	passes(1, func() { h.Patch("Gadget/right", `spec: {config: three}`) })
	h.Expect("Widget/c", `status: {value: none}`)

	passes(0, func() {
		h.Patch("ConfigMap/two", `data: {k: "nobody reads this any more"}`)
		h.Patch("ConfigMap/one", `data: {unread: x}`)
		h.Patch("Gadget/left", `spec: {unread: x}`)
		h.Put("Gadget/stranger", `spec: {config: one}`)
		h.Pod("stranger", `labels: {of: nobody}`)
	})

	passes(2, func() {
		h.Put("ConfigMap/three", `data: {k: "3"}`)
		h.Pod("p", `labels: {of: a}`)
	})
	h.Expect("Widget/c", `status: {value: "3"}`)
	h.Expect("Widget/a", `status: {pods: 1}`)

	passes(2, func() { h.Patch("Pod/p", `metadata: {labels: {of: b}}`) })
	h.Expect("Widget/a", `status: {pods: 0}`)
	h.Expect("Widget/b", `status: {pods: 1}`)

	passes(1, func() { h.Delete("ConfigMap/three") })
	h.Expect("Widget/c", `status: {value: none}`)
}

func TestLookUpsAreFollowedAcrossAReloadThatStartsNoPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(version string) string {
		return harness.Rule("late", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, triggers: {added: false}}
related:
  settings: {apiVersion: test.example/v1, kind: Gadget, name: settings}
actions:
  - log: looking
  - {name: note, patch: {metadata: {labels: {size: "${related.settings.spec.size}", version: `+version+`}}}}
`)
	}
	engine := h.Run(rule("one"))
	h.Widget("a", "")
	h.Patch("Widget/a", `metadata: {annotations: {windvane.dev/requested-at: now}}`)
	engine.AwaitLog("finds no")
	engine.Load(rule("two"))
	h.Settle()
	h.Put("Gadget/settings", `spec: {size: 3}`)
	h.Await("Widget/a", `metadata: {labels: {size: "3", version: two}}`)
}
