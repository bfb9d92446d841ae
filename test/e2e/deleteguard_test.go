package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// guardTenants makes one Secret with a random password for each tenant in the ConfigMap called list.
const guardTenants = `
related:
  list: {apiVersion: v1, kind: ConfigMap, name: list}
actions:
  - name: password
    forEach: commaList(related.list.data.tenants)
    key: ${related.list.data.round ?? "1"}
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${item}", labels: {role: guarded}}
      stringData: {password: "${random(16)}"}
`

// guardFeature makes two ConfigMaps for each Widget. A shared ConfigMap switches the first on.
const guardFeature = `
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - name: feature
    when: related.settings.data.ingress == "on" && object.spec.off != true
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "feature-${object.metadata.name}", labels: {role: guarded}}
  - name: other
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "other-${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
`

// guardLabelled makes one ConfigMap for each Widget that has a label.
const guardLabelled = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: managed}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}", labels: {role: guarded}}
`

func numbered(from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, fmt.Sprintf("n%03d", i))
	}
	return names
}

func putTenants(h *harness.Test, key string, from, to int) {
	h.Put("ConfigMap/list", fmt.Sprintf("data: {%s: %q}", key, strings.Join(numbered(from, to), ",")))
}

func putWidgets(h *harness.Test, count int, fields string) {
	for _, name := range numbered(0, count) {
		h.Widget(name, fields)
	}
}

// awaitGuarded waits until exactly a number of the children that the guard protects exist.
func awaitGuarded(h *harness.Test, kind string, want int) (children []objects.Object) {
	h.Eventually(fmt.Sprintf("%d children", want), func() error {
		if children = h.List(kind, "role=guarded"); len(children) != want {
			return fmt.Errorf("there are %d", len(children))
		}
		return nil
	})
	return children
}

// awaitHeld waits until rule r is Held with a message that has some texts.
func awaitHeld(engine *harness.Engine, texts ...string) {
	engine.AwaitStatus("r", func(status harness.RuleStatus) bool {
		lacks := func(text string) bool { return !strings.Contains(status.Message, text) }
		return status.State == "Held" && !slices.ContainsFunc(texts, lacks)
	})
}

func approve(h *harness.Test, args ...string) harness.Result {
	return h.Windvane(append([]string{"approve", "r", "--instance", "$INSTANCE", "-n", "$NS"}, args...)...)
}

func TestGuardHoldsThePrunesOfARenamedKeyUntilItIsMended(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 200)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", guardTenants))
	awaitGuarded(h, "Secret", 200)

	// A few tenants may go at once.
	putTenants(h, "tenants", 3, 200)
	secrets := awaitGuarded(h, "Secret", 197)

	putTenants(h, "tennants", 3, 200)
	awaitHeld(engine, "197 objects", "n003", "related.list", "ConfigMap", "windvane approve r")
	h.AwaitEvent("reason: Held", "197 objects")
	if held := engine.Metrics().Sum("windvane_held_deletes"); held != 197 {
		t.Errorf("the metric says that %v deletes are held", held)
	}
	h.Windvane("plan", engine.Rules, "--instance", "$INSTANCE", "-n", "$NS").Prints("delete guard", "197 to delete")
	h.Windvane("explain", "widget/a", "--instance", "$INSTANCE", "-n", "$NS").Prints("the rule is Held")
	h.NoWrites(engine.Restart)
	awaitHeld(engine, "197 objects", "related.list")
	h.ExpectKept(secrets...)

	putTenants(h, "tenants", 3, 200)
	engine.AwaitState("r", "Running")
	h.Settle()
	h.ExpectKept(secrets...)
}

func TestGuardJudgesAFanOutBeforeItsFirstDelete(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", `data: {ingress: "on"}`)
	putWidgets(h, 60, "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", guardFeature))
	children := awaitGuarded(h, "ConfigMap", 60)

	h.Put("ConfigMap/settings", `data: {ingres: "on"}`)
	awaitHeld(engine, "60 objects", "related.settings")

	// The rule's other work goes on, and an edit of a parent does not release its held child.
	h.Reconcile("n000", "size: 2")
	h.Await("ConfigMap/other-n000", `data: {size: "2"}`)
	h.Settle()
	h.ExpectKept(children...)

	// The children of a deleted parent go.
	h.Delete("Widget/n001")
	h.AwaitGone("ConfigMap/feature-n001")
	awaitHeld(engine, "59 objects")

	h.Put("ConfigMap/settings", `data: {ingress: "on"}`)
	engine.AwaitState("r", "Running")
	h.Settle()
	h.ExpectKept(slices.Delete(children, 1, 2)...)
}

func TestGuardHoldsWhatChangedWhileTheEngineWasDown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 40, "metadata: {labels: {managed: x}}")
	engine := h.Run(harness.Rule("r", guardLabelled))
	children := awaitGuarded(h, "ConfigMap", 40)
	engine.Stop()
	for _, name := range numbered(0, 40) {
		h.Patch("Widget/"+name, "metadata: {labels: {managed: null}}")
	}
	engine.Start()
	awaitHeld(engine, "40 objects")
	h.Settle()
	h.ExpectKept(children...)

	// While the labels come back one by one, the last few are not deleted.
	for _, name := range numbered(0, 38) {
		h.Patch("Widget/"+name, "metadata: {labels: {managed: x}}")
	}
	h.Settle()
	h.ExpectKept(children[:38]...)

	// Two are within the limit, so the hold ends by itself.
	engine.AwaitState("r", "Running")
	awaitGuarded(h, "ConfigMap", 38)
	h.ExpectKept(children[:38]...)
}

func TestGuardStopsSeparateEventsAtTheLimitAndApproveLetsExactlyTheShownGo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 60, "metadata: {labels: {managed: x}}")
	engine := h.Run(harness.Rule("r", guardLabelled))
	awaitGuarded(h, "ConfigMap", 60)
	approve(h, "--yes").Exits(1).Prints("nothing of it is held")
	unlabel := func(from, to int) {
		for _, name := range numbered(from, to) {
			h.Patch("Widget/"+name, "metadata: {labels: {managed: null}}")
		}
	}
	unlabel(0, 25)
	awaitGuarded(h, "ConfigMap", 35)
	unlabel(25, 30)
	awaitHeld(engine, "5 objects", "labels")

	// The hold is in the ledger, though five are within the limit of a new process.
	h.NoWrites(engine.Restart)
	approve(h).Exits(1).Prints("n025", "n029", "nothing was approved")
	h.Settle()
	awaitGuarded(h, "ConfigMap", 35)

	// The approval is asked for five, and answered after a sixth has come up.
	asking := h.Command(suite.Binary(t), "approve", "r", "--instance", "$INSTANCE", "-n", "$NS")
	answer, err := asking.StdinPipe()
	h.Must(err)
	question, err := asking.StderrPipe()
	h.Must(err)
	h.Must(asking.Start())
	_, err = bufio.NewReader(question).ReadString('?')
	h.Must(err)
	unlabel(30, 31)
	awaitHeld(engine, "6 objects")
	_, err = io.WriteString(answer, "y\n")
	h.Must(errors.Join(err, asking.Wait()))
	awaitHeld(engine, "1 object,", "n030")
	h.Settle()
	awaitGuarded(h, "ConfigMap", 30)
	h.Get("ConfigMap/n030")

	// An approval that is given while no engine runs is kept.
	engine.Stop()
	approve(h, "--yes").OK().Prints("n030")
	engine.Start()
	h.AwaitGone("ConfigMap/n030")
	engine.AwaitState("r", "Running")
	unlabel(31, 32)
	h.AwaitGone("ConfigMap/n031")
}

func TestGuardHoldsReplacementsThatLoseAPassword(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 40)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", guardTenants))
	secrets := awaitGuarded(h, "Secret", 40)

	h.Patch("ConfigMap/list", `data: {round: "2"}`)
	awaitHeld(engine, "40 objects")
	h.AwaitResult("Widget/a", "Waiting", "delete guard")
	h.ExpectKept(secrets...)

	approve(h, "--yes").OK()
	for _, secret := range secrets {
		h.AwaitReplaced(secret)
	}
	engine.AwaitState("r", "Running")
}

func TestGuardHoldsFinalizingWithItsActionsAndTimeout(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := h.NewEndpoint()
	h.Put("ConfigMap/settings", `data: {enabled: "yes"}`)
	putWidgets(h, 30, "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", `
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
match: related.settings.data.enabled == "yes"
finalizer:
  timeout: 1s
  actions:
    - name: forget
      http: {method: DELETE, url: "`+service.URL+`/${object.metadata.name}"}
`))
	for _, name := range numbered(0, 30) {
		h.AwaitFinalizers("Widget/"+name, 1)
	}
	h.Put("ConfigMap/settings", `data: {enabeld: "yes"}`)
	awaitHeld(engine, "30 objects")
	h.NoWrites(engine.Restart)
	service.ExpectCalls()

	// An object that is deleted is finalized all the same.
	h.Delete("Widget/n000")
	h.AwaitGone("Widget/n000")
	service.ExpectCalls("DELETE /n000")
	awaitHeld(engine, "29 objects")

	approve(h, "--yes").OK()
	service.AwaitCalls(30)
	h.AwaitFinalizers("Widget/n029", 0)
}

func TestGuardLetsThroughWhatSomeoneAskedForDirectly(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", `data: {prefix: a}`)
	h.Widget("a", "spec: {size: 100}")
	engine := h.Run(harness.WidgetRule("r", `
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - wait: related.settings.data.prefix != "wait"
  - name: replica
    forEach: 1..object.spec.size
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "replica-${item}", labels: {role: guarded}}
      data: {prefix: "${related.settings.data.prefix}"}
`))
	awaitGuarded(h, "ConfigMap", 100)
	h.Reconcile("a", "size: 60")
	awaitGuarded(h, "ConfigMap", 60)

	// An input changes between the edit and the prune, but it is the edit that drops the children.
	h.Put("ConfigMap/settings", `data: {prefix: wait}`)
	h.Attempt("a", "size: 10", "Waiting")
	h.Put("ConfigMap/settings", `data: {prefix: b}`)
	awaitGuarded(h, "ConfigMap", 10)
	h.Settle()
	engine.AwaitState("r", "Running")
}

func TestGuardCountsItemsThatGoOnlyWithTheirCRD(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewKind("Tenant")
	for _, name := range numbered(0, 100) {
		h.Put("Tenant/"+name, "")
	}
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", `
related:
  tenants: {apiVersion: $GROUP/v1, kind: Tenant}
actions:
  - name: config
    forEach: related.tenants
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${item.metadata.name}", labels: {role: guarded}}
`))
	awaitGuarded(h, "ConfigMap", 100)
	for _, name := range numbered(0, 40) {
		h.Delete("Tenant/" + name)
	}
	awaitGuarded(h, "ConfigMap", 60)
	engine.AwaitState("r", "Running")

	h.Delete("CustomResourceDefinition/tenants.$GROUP")
	h.AwaitGone("CustomResourceDefinition/tenants.$GROUP")
	h.Settle()
	if left := len(h.List("ConfigMap", "role=guarded")); left < 60-25 {
		t.Errorf("only %d of 60 children are left", left)
	}
}

func TestGuardFollowsAnInputThroughTheRulesOwnStatus(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 40)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", `
related:
  list: {apiVersion: v1, kind: ConfigMap, name: list}
actions:
  - name: config
    forEach: object.status.tenants
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${item}", labels: {role: guarded}}
status:
  tenants: ${commaList(related.list.data.tenants)}
`))
	children := awaitGuarded(h, "ConfigMap", 40)
	h.Settle()
	putTenants(h, "tennants", 0, 40)
	awaitHeld(engine, "40 objects")
	h.ExpectKept(children...)
}

func TestGuardTakesALostKeyOfAWatchedConfigMapForATypo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 80)
	engine := h.Run(harness.Rule("r", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: list}
actions:
  - name: password
    forEach: commaList(object.data.tenants)
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${item}", labels: {role: guarded}}
`))
	awaitGuarded(h, "Secret", 80)
	putTenants(h, "tenants", 0, 40)
	secrets := awaitGuarded(h, "Secret", 40)
	putTenants(h, "tennants", 0, 40)
	awaitHeld(engine, "40 objects", "keys")
	h.ExpectKept(secrets...)
}

func TestDeleteLimitReplacesTheDefault(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 60)
	h.Widget("a", "spec: {size: 1}")
	rule := harness.WidgetRule("r", guardTenants)
	engine := h.Run(rule + "  deleteLimit: 2\n")
	secrets := awaitGuarded(h, "Secret", 60)
	putTenants(h, "tenants", 3, 60)
	awaitHeld(engine, "3 objects")
	h.ExpectKept(secrets...)

	engine.Load(rule + "  deleteLimit: none\n")
	awaitGuarded(h, "Secret", 57)
	putTenants(h, "tenants", 0, 0)
	awaitGuarded(h, "Secret", 0)
	engine.AwaitState("r", "Running")
}

func TestDeleteLimitWithANumberCountsTheDeleteVerb(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", `data: {below: "0"}`)
	putWidgets(h, 8, "spec: {size: 1}")
	engine := h.Run(harness.WidgetRule("r", `
deleteLimit: 5
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - when: object.spec.size < int(related.settings.data.below)
    delete: object
`))
	h.Settle()
	widgets := h.List("Widget", "")
	h.Put("ConfigMap/settings", `data: {below: "9"}`)
	awaitHeld(engine, "8 objects")
	h.Settle()
	h.ExpectKept(widgets...)
	approve(h, "--yes").OK()
	h.AwaitNames("Widget", "")
}

func TestApproveStartsAHeldRevisionWhoseDeletesThenDoNotCount(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putWidgets(h, 40, "metadata: {labels: {managed: x}}")
	rule := harness.Rule("r", guardLabelled)
	engine := h.Run(rule)
	awaitGuarded(h, "ConfigMap", 40)
	engine.Stop()
	engine.WriteRule(strings.Replace(rule, "selector: managed", "selector: other", 1))
	engine.Start()
	awaitHeld(engine, "this revision", "windvane approve r")
	approve(h, "--yes").OK().Prints("40 objects")
	awaitGuarded(h, "ConfigMap", 0)
	engine.AwaitState("r", "Running")
}

func TestGuardDoesNotBlameAnEditThatHasHadItsEffect(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putTenants(h, "tenants", 0, 40)
	h.Put("ConfigMap/old", fmt.Sprintf("data: {tenants: %q}", strings.Join(numbered(0, 40), ",")))
	h.Widget("a", "spec: {list: old}")
	engine := h.Run(harness.WidgetRule("r", strings.Replace(guardTenants, "name: list", `name: "${object.spec.list}"`, 1)))
	secrets := awaitGuarded(h, "Secret", 40)
	h.Reconcile("a", "list: list")

	putTenants(h, "tennants", 0, 40)
	awaitHeld(engine, "40 objects")
	h.ExpectKept(secrets...)
}
