package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestCommandsThatOnlyReadFindTheInstance(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	// start runs an instance with one rule, which has the name of the instance and its namespace.
	start := func(instance, namespace string) *harness.Engine {
		h.Put("Namespace/"+namespace, "")
		rule := instance + "-in-" + namespace
		engine := h.NewEngine(harness.RuleFor(rule, ""))
		engine.Instance, engine.Namespace = instance, namespace
		engine.Start()
		engine.AwaitState(rule, "Running")
		h.Await("ConfigMap/"+namespace+"/windvane-status."+instance+"."+rule, "")
		h.Await("ConfigMap/"+namespace+"/windvane-status."+instance, "")
		return engine
	}
	// The viewer may read everything but Secrets. The tenant may read only the ConfigMaps of the namespace ops.
	viewer, tenant := h.ServiceAccount("viewer"), h.ServiceAccount("tenant")
	h.Put("ClusterRole/viewer",
		`rules: [{apiGroups: ["", test.example], resources: [configmaps, widgets], verbs: [get, list]}]`)
	h.Put("ClusterRoleBinding/viewer",
		`{roleRef: {kind: ClusterRole, name: viewer}, subjects: [{kind: ServiceAccount, name: viewer, namespace: $NS}]}`)
	h.Put("Namespace/ops", "")
	h.Put("RoleBinding/ops/tenant",
		`{roleRef: {kind: ClusterRole, name: viewer}, subjects: [{kind: ServiceAccount, name: tenant, namespace: $NS}]}`)
	h.AwaitRBAC()
	as := func(user controlplane.Identity, line string) harness.Result {
		return h.Windvane(append(strings.Fields(line), "--kubeconfig", user.Kubeconfig)...)
	}
	h.Widget("a", "")
	h.WriteFile("r.yaml", harness.RuleFor("r", ""))

	t.Log("there is none")
	as(viewer, "status").Exits(1).Prints(`"local"`)

	t.Log("there is one")
	start("wv", "ops")
	const using = "Using the instance wv in namespace ops.\n"
	for _, line := range []string{
		"status", "status -n ops", "status --instance wv", "status -o json", "plan r.yaml", "explain widget/a -n $NS",
	} {
		if result := as(viewer, line); !strings.HasPrefix(result.Stderr, using) {
			t.Errorf("it does not say which instance it uses: %v", result)
		}
	}
	as(viewer, "status").OK().Prints("wv-in-ops")
	as(viewer, "status --instance other").Exits(1).Prints(`"other"`)
	as(viewer, "status -n $NS").Exits(1).Prints(`"local"`)
	if result := as(viewer, "status --instance wv -n ops").OK(); strings.Contains(result.Stderr, "Using") {
		t.Errorf("it repeats the flags: %v", result)
	}

	t.Log("a command that writes acts on no instance that it finds, but names the one that has the rule")
	h.Windvane("release").Exits(1).Prints(`no instance "local"`)
	h.Windvane("approve", "wv-in-ops", "-n", "ops").Exits(1).Prints("local", "again with --instance wv -n ops")
	h.Windvane("rollout", "abort", "wv-in-ops").Exits(1).Prints("again with --instance wv -n ops")
	h.Windvane("approve", "other").Exits(1).Prints(`no instance "local"`)

	t.Log("there are several")
	start("wv", "edge")
	as(viewer, "status").Exits(1).Prints("  --instance wv -n edge\n  --instance wv -n ops\n")
	as(viewer, "explain widget/a -n $NS").Exits(1).Prints("  --instance wv --instance-namespace ops\n")
	as(viewer, "status -n edge").OK().Prints("wv-in-edge")

	t.Log("who may not search the cluster finds the one in the namespace of -n or of the context")
	as(tenant, "status -n ops").OK().Prints(using)
	h.Must(tenant.SetNamespace("ops"))
	as(tenant, "status").OK().Prints(using)

	t.Log("local in the context's namespace comes first, even if it has only a ledger")
	local := start("local", "default")
	as(viewer, "status").OK().Prints("local-in-default")
	local.Stop()
	h.Delete("ConfigMap/default/windvane-status.local")
	h.Windvane("status").Prints("local-in-default")
}
