package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestKubeconfigSecretBesideTheWatchedObject(t *testing.T) {
	t.Parallel()
	hub := suite.Test(t)
	spoke := suite.Isolated(t, controlplane.Options{NoControllers: true}).Neighbour(t, hub.Namespace)
	p := &hubAndSpoke{hub: hub, spoke: spoke}
	hub.NewNamespace("fleet")
	hub.NewNamespace("other")
	parts := func(name, cluster string) string {
		return harness.Rule(name, strings.NewReplacer(
			"namespace: $NS}", "namespace: $NS-fleet, name: "+name+"}",
			"${object.spec.cluster}", cluster,
			"name: ${item}", "name: ${item}\n        namespace: $NS",
		).Replace(remoteParts))
	}
	engine := hub.Run(
		parts("beside", `{namespace: "${object.metadata.namespace}", name: "${object.metadata.name}-kubeconfig"}`),
		parts("chosen", `{namespace: "${object.spec.from}", name: shared}`),
		parts("plain", "${object.spec.cluster}"))
	kubeconfig := hub.ReadFile(spoke.User.Kubeconfig)

	// The object waits for its Secret, which needs no annotation.
	hub.Widget("$NS-fleet/beside", `spec: {parts: [a, b]}`)
	p.awaitRefusal("$NS-fleet/beside", "no Secret of that name in namespace $NS-fleet")
	p.store("$NS-fleet/beside-kubeconfig", "value", kubeconfig, "")
	spoke.AwaitNames("ConfigMap", "", "a b")
	p.noWrites(engine.Restart)
	hub.Widget("$NS-fleet/beside", `spec: {parts: [a]}`)
	spoke.AwaitNames("ConfigMap", "", "a")

	// No value of an object makes a rule look outside the engine's namespace, unless the rule's text says so.
	for value, refusal := range map[string]string{
		"beside-kubeconfig":                               `namespace $NS`,
		"$NS-fleet/beside-kubeconfig":                     "cannot be the name of a Secret",
		"{namespace: $NS-fleet, name: beside-kubeconfig}": "a map",
	} {
		hub.Widget("$NS-fleet/plain", fmt.Sprintf(`spec: {cluster: %s, parts: [c]}`, value))
		p.awaitRefusal("$NS-fleet/plain", refusal)
	}

	// A Secret in another namespace must still list the object's.
	p.store("$NS-other/shared", "value", kubeconfig, "")
	hub.Widget("$NS-fleet/chosen", `spec: {from: $NS-other, parts: [d]}`)
	p.awaitRefusal("$NS-fleet/chosen", "does not serve namespace $NS-fleet")
	spoke.ExpectAbsent("ConfigMap/c", "ConfigMap/d")
	p.store("$NS-other/shared", "value", kubeconfig, "$NS-fleet")
	spoke.AwaitNames("ConfigMap", "", "a d")

	// A new kubeconfig takes effect, and is refused like any other if it names a local file.
	p.store("$NS-fleet/beside-kubeconfig", "value",
		strings.Replace(kubeconfig, "  user:\n", "  user:\n    tokenFile: "+hub.WriteFile("token", "unused")+"\n", 1), "")
	hub.Widget("$NS-fleet/beside", `spec: {parts: [e]}`)
	p.awaitRefusal("$NS-fleet/beside", "names a local file")
	spoke.AwaitNames("ConfigMap", "", "a d")
}

func TestRuleTestOfAClusterWhoseSecretIsBesideTheObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("t/rule.yaml", harness.Rule("copy", `
watch: {apiVersion: v1, kind: ServiceAccount, name: edge}
actions:
  - name: copy
    cluster: {namespace: "${object.metadata.namespace}", name: "${object.metadata.name}-kubeconfig"}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: made}}`))
	h.WriteFile("t/test.yaml", `
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: beside}
spec:
  clusters:
    $NS-fleet/edge-kubeconfig: {}
  steps:
    - give:
        Namespace $NS-fleet in cluster $NS-fleet/edge-kubeconfig: {}
        ServiceAccount $NS-fleet/edge: {}
      expect:
        ConfigMap $NS-fleet/made in cluster $NS-fleet/edge-kubeconfig: (present)`)
	h.Windvane("test", "t").OK()
	h.Windvane("test", "t", "--live", "--rbac").OK()
}
