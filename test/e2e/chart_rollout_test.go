package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestChartKeepsTheStableRevisionsPermissionsDuringARollout(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	other := h.NewNamespace("other")
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	// The values hold only what the newest text needs.
	h.WriteFile("crd.yaml", objects.CRD("test.example", "Widget", "Namespaced"))
	const (
		upgrade = `helm upgrade --install $INSTANCE charts/windvane -n $NS \
			-f <(windvane rbac r.yaml crd.yaml -o values) --set-file rules.r=r.yaml`
		spec = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
rollout: {steps: [{selector: env=dev, pause: manual}]}
`
		keeps   = "the roles keep the permissions"
		ofChart = "app.kubernetes.io/instance=$INSTANCE"
	)
	// The next revision drops the finalizer, a kind, and the only use of another namespace and so its Role.
	h.WriteFile("r.yaml", harness.Rule("r", spec+`finalizer: {}
actions:
  - {name: old, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: old, namespace: `+other+`}}}`))
	r.helm(upgrade)
	engine := r.startPod()
	h.Widget("prod", "")
	old := "LimitRange/" + other + "/old"
	h.Await(old, "")
	expectRepair := func() {
		t.Helper()
		h.AwaitRBAC()
		before := h.Get(old)
		h.Delete(old)
		h.AwaitReplaced(before)
		h.AwaitFinalizers("Widget/prod", 1)
	}
	granted := func() (all string) {
		for _, role := range append(h.List("ClusterRole", ofChart), h.List("Role/*", ofChart)...) {
			all += objects.Field(role, "rules")
		}
		return all
	}

	t.Log("the upgrade that starts the rollout")
	h.WriteFile("r.yaml", harness.Rule("r", spec+`actions:
  - {name: new, apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: "${object.metadata.name}"}}}`))
	if notes := r.helm(upgrade); !strings.Contains(notes, keeps) {
		t.Errorf("the notes do not mention it:\n%s", notes)
	}
	r.jobs[0].Prints("There is no finalizer to take off.")
	engine.AwaitState("r", "RollingOut")
	expectRepair()

	t.Log("an upgrade during the rollout")
	const status = "ConfigMap/windvane-status.$INSTANCE.r"
	h.Await(status, `metadata: {labels: {windvane.dev/rollout: $INSTANCE}}`)
	r.helm(upgrade)
	expectRepair()
	preview := r.helm(upgrade + " --dry-run=server --set rbac.keepDuringRollout=false")
	if strings.Contains(preview, "limitranges") {
		t.Errorf("the permissions cannot be revoked:\n%s", preview)
	}

	t.Log("the first upgrade after it")
	h.Windvane("rollout", "promote", "r", "--instance", "$INSTANCE", "-n", "$NS").OK()
	h.Await("ResourceQuota/prod", "")
	h.AwaitGone(old)
	h.Await(status, `metadata: {labels: {windvane.dev/rollout: null}}`)
	if notes := r.helm(upgrade); strings.Contains(notes, keeps) || strings.Contains(granted(), "limitranges") {
		t.Errorf("the roles grant %s, and the notes say:\n%s", granted(), notes)
	}
}

// A rollback brings back the roles of the stable revision, which cannot take off a finalizer that only the candidate
// has.
func TestChartRollbackDuringARolloutLeavesNoFinalizer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	h.WriteFile("crd.yaml", objects.CRD("test.example", "Widget", "Namespaced"))
	upgrade := func(more string) {
		h.WriteFile("r.yaml", harness.Rule("r", "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}\n"+more))
		r.helm(`helm upgrade --install $INSTANCE charts/windvane -n $NS \
			-f <(windvane rbac r.yaml crd.yaml -o values) --set-file rules.r=r.yaml`)
		h.AwaitRBAC()
	}
	upgrade("")
	h.Widget("a", "")
	engine := r.startPod()
	engine.AwaitState("r", "Running")
	upgrade("finalizer: {}\nrollout: {steps: [{percent: 100, pause: manual}]}")
	h.AwaitFinalizers("Widget/a", 1)

	// Between the hook and the new manifests, the candidate has time to put its finalizer back.
	r.runPod = func(job objects.Object) harness.Result {
		result := r.runBinary(job)
		h.Settle()
		h.Expect("Widget/a", "metadata: {finalizers: null}")
		return result
	}
	r.helm("helm rollback $INSTANCE -n $NS")
	engine.AwaitState("r", "Running")
	h.Expect("Widget/a", "metadata: {finalizers: null}")
}
