package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// chartObjectRule keeps a ConfigMap named after the rule, and a finalizer, for the Widget that has the rule's name.
func chartObjectRule(name, namespace, value, more string) string {
	return fmt.Sprintf(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  watch: {apiVersion: test.example/v1, kind: Widget, name: %[1]s}
  finalizer: {}
  %[4]s
  actions:
    - name: config
      apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {value: %[3]q}}
`, name, namespace, value, more)
}

func TestChartServesRuleObjectsAndTenants(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{})
	r := newChartRelease(t, h, "wv", "ops")
	h.Patch("Namespace/$NS", `metadata: {labels: {tenant: "yes"}}`)
	h.ServiceAccount("team")
	h.Grant("team", `{apiGroups: ["", test.example], resources: [configmaps, events, widgets], verbs: ["*"]}`)
	h.WriteFile("platform.yaml", chartObjectRule("platform", "ops", "${settings.region}", "use: [settings]"))
	h.WriteFile("settings.yaml",
		"{apiVersion: windvane.dev/v1alpha1, kind: Library, metadata: {name: settings}, spec: {vars: {region: north}}}")
	h.WriteFile("values.yaml", `
libraries:
  settings: {vars: {region: north}}
ruleObjects: {enabled: true}
tenants:
  selector: tenant in (yes, maybe)
  hosts: [hooks.example, "*.internal.example"]
  finalizerResources: [{apiGroups: [test.example], resources: [widgets]}]`)
	const upgrade = `helm upgrade --install wv charts/windvane -n ops --create-namespace \
		-f <(windvane rbac platform.yaml settings.yaml -n ops --live -o values)`
	restart := func(old *harness.Engine) *harness.Engine {
		old.Stop()
		h.AwaitRBAC()
		return r.startPod()
	}

	t.Log("an upgrade turns them on")
	r.helm(upgrade)
	engine := r.startPod()
	r.helm(upgrade + " -f values.yaml")
	engine = restart(engine)
	h.AwaitKind("Rule")
	rule := h.Apply(h.ReadFile(h.Dir + "/platform.yaml"))
	tenantRule := h.Apply(chartObjectRule("team", "$NS", "own", "serviceAccount: team"))
	h.Widget("platform", "")
	h.Widget("team", "")
	h.AwaitCondition("Rule/ops/platform", "Ready", "True", "Running")
	h.AwaitCondition("Rule/team", "Ready", "True", "Running")
	child, tenantChild := h.Await("ConfigMap/platform", `data: {value: north}`), h.Await("ConfigMap/team", "")
	expectHeld := func() {
		t.Helper()
		h.AwaitFinalizers("Widget/platform", 1)
		h.AwaitFinalizers("Widget/team", 1)
	}
	expectReleased := func() {
		t.Helper()
		chartExpectReleased(h, "Widget/platform", child)
		chartExpectReleased(h, "Widget/team", tenantChild)
		h.ExpectKept(rule, tenantRule)
	}
	expectHeld()

	t.Log("an upgrade leaves their finalizers, and its rules may use a Library object")
	h.Put("Library/ops/extra", `spec: {vars: {kind: never}}`)
	h.WriteFile("more.yaml", `
libraries:
  settings: {vars: {region: south}}
rules:
  more:
    use: [extra]
    watch: {apiVersion: test.example/v1, kind: Widget}
    match: object.metadata.name == extra.kind`)
	r.helm(upgrade + " -f values.yaml -f more.yaml")
	r.jobs[0].Prints("There is no finalizer to take off.")
	h.Await("ConfigMap/platform", `data: {value: south}`)

	t.Log("an upgrade that turns them off releases their objects, and keeps the Rules")
	r.helm(upgrade)
	expectReleased()

	// Helm 3 cannot roll back to an object that the current revision has dropped and kept, such as these CRDs.
	t.Log("another turns them on again, and lifts their pause")
	r.helm(upgrade + " -f values.yaml -f more.yaml")
	restart(engine)
	expectHeld()

	t.Log("a second release leaves the CRDs to the first")
	r.helm("helm install second charts/windvane -n ops --set ruleObjects.enabled=true,ruleObjects.crds=false")

	t.Log("an uninstall releases their objects too")
	r.helm("helm uninstall wv -n ops")
	expectReleased()
}

func TestChartRuleObjectsUnderArgoCD(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	app := newArgoApplication(t, h)
	h.WriteFile("r.yaml", chartObjectRule("r", "$NS", "one", ""))
	const permissions = `-f <(windvane rbac r.yaml -n $NS --live -o values --namespaces $NS)`
	awaitHealth := func(want, text string) {
		t.Helper()
		h.Eventually("the health "+want, func() error {
			if got, message := argoHealth(t, h, h.Get("Rule/r")); got != want || !strings.Contains(message, text) {
				return fmt.Errorf("it is %s: %s", got, message)
			}
			return nil
		})
	}

	h.Must(app.sync(permissions + " --set ruleObjects.enabled=true"))
	rule := h.Apply(h.ReadFile(h.Dir + "/r.yaml"))
	awaitHealth("Progressing", "not judged")
	engine := app.startPod()
	awaitHealth("Healthy", "")
	h.Patch("Rule/r", `spec: {match: "objct != nil"}`)
	awaitHealth("Degraded", "objct")
	h.Patch("Rule/r", `spec: {match: null, suspend: true}`)
	h.AwaitCondition("Rule/r", "Ready", "True", "Suspended")
	awaitHealth("Healthy", "")
	h.Patch("Rule/r", `spec: {suspend: null, watch: {apiVersion: absent.example/v1}}`)
	awaitHealth("Progressing", "absent.example")

	t.Log("neither a prune nor deleting the application deletes the Rules")
	engine.Stop()
	h.Must(app.sync(permissions))
	app.delete()
	h.Expect("CustomResourceDefinition/rules.windvane.dev", `metadata: {deletionTimestamp: null}`)
	h.ExpectKept(rule)
}

func TestChartConfinesTenantsToItsNamespaces(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Patch("Namespace/$NS", `metadata: {labels: {tenant: "yes"}}`)
	h.ServiceAccount("team")
	h.Grant("team", `{apiGroups: ["", test.example], resources: [configmaps, events, widgets], verbs: ["*"]}`)
	r := newChartRelease(t, h, "wv", "ops")
	r.helm(`helm install wv charts/windvane -n ops --create-namespace \
		--set 'ruleObjects.enabled=true,tenants.selector=tenant,namespaces={$NS}'`)
	h.Expect("ClusterRole/wv-windvane.ops.tenants", `rules: [{resources: [namespaces]}]`)
	h.AwaitKind("Rule")
	r.startPod()
	h.Apply(strings.Replace(chartObjectRule("team", "$NS", "own", "serviceAccount: team"), "finalizer: {}", "", 1))
	h.Widget("team", "")
	h.Await("ConfigMap/team", "")
	h.AwaitCondition("Rule/team", "Ready", "True", "Running")
}
