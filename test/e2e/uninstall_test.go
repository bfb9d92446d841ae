package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

func TestAPodThatStartsDuringAnUninstallPutsNoFinalizerBack(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	h.WriteFile("r.yaml",
		harness.Rule("r", "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}\nfinalizer: {}"))
	const install = `helm install $INSTANCE charts/windvane -n $NS \
		-f <(windvane rbac r.yaml --live -o values) --set-file rules.r=r.yaml`
	const held = `metadata: {finalizers: [r.$INSTANCE.windvane.dev/finalizer]}`
	const released = `metadata: {finalizers: null}`
	h.Widget("a", "")
	// Helm has run the hook, and has yet to delete the Deployment.
	startAfterTheHook := func() *harness.Engine {
		t.Helper()
		releaseCommand(h, "--stop", "--ignore-not-found").OK()
		pod := r.startPod()
		pod.AwaitState("r", "Suspended")
		h.Settle()
		h.Expect("Widget/a", released)
		return pod
	}

	t.Log("the Pod is the instance's first")
	r.helm(install)
	startAfterTheHook().Stop()

	t.Log("a new release is not held up")
	r.helm("helm uninstall $INSTANCE -n $NS && " + install)
	pod := r.startPod()
	h.Await("Widget/a", held)

	t.Log("the Pod replaces another")
	pod.Stop()
	startAfterTheHook().Stop()

	t.Log("if the release stays, a Pod that started after the stop lifts it when the time is up")
	soon := fmt.Sprintf(`{"release": %q, "until": %q}`, h.Get(r.ref("ConfigMap", "-rules")).GetUID(),
		time.Now().Add(5*time.Second).Format(time.RFC3339))
	h.Patch("Secret/windvane.$INSTANCE", "data: {uninstall: "+base64.StdEncoding.EncodeToString([]byte(soon))+"}")
	r.startPod()
	h.Await("Widget/a", held)
}
