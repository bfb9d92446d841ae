package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// The team has no permission outside its namespace, and does not know the name or the namespace of the instance.
func TestATeamGrantsPlansAndExplainsItsOwnRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	team := h.NewTenant("team")
	h.AwaitRBAC()
	h.NewEngine().ServeObjects().Start()
	member, err := h.Cluster.ServiceAccount(h.Context(), team, "default")
	h.Must(err)
	h.Must(member.SetNamespace(team))
	asMember := func(line string) harness.Result {
		return h.Windvane(append(strings.Fields(line), "--kubeconfig", member.Kubeconfig)...)
	}
	const spec = `
serviceAccount: rules
watch: {apiVersion: v1, kind: ServiceAccount, name: default}
actions: [{name: note, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}}}]`

	for _, account := range []string{"rules", team + "/rules"} {
		h.WriteFile("r.yaml", harness.Rule("notes", strings.Replace(spec, "rules", account, 1)))
		asMember("rbac --tenant r.yaml").Exits(1).Prints("a metadata.namespace")
	}
	rule := harness.RuleIn(team, "notes", spec)
	h.WriteFile("r.yaml", rule)
	manifests, err := objects.Parse(asMember("rbac --tenant r.yaml").OK().Stdout)
	h.Must(err)
	for _, manifest := range manifests {
		if manifest.GetNamespace() != team || manifest.GetName() != "windvane:tenant:rules" {
			t.Errorf("%s %s/%s is not the team's", manifest.GetKind(), manifest.GetNamespace(), manifest.GetName())
		}
		_, err := h.Client.ApplyObject(h.Context(), manifest)
		h.Must(err)
	}
	h.Apply(rule)
	h.Await("ConfigMap/"+team+"/note", "")
	h.AwaitObjectState("Rule/"+team+"/notes", "Running")

	using := h.Expand("Using the instance $INSTANCE in namespace $NS.")
	asMember("explain sa/default --rules r.yaml").OK().Prints(using, "result: Reconciled")
	asMember("explain sa/default").Exits(1).Prints("give the files of the rules with --rules")
	asMember("status").Exits(1).Prints("kubectl get rules")
	h.WriteFile("r.yaml", strings.Replace(rule, "{name: note}", "{name: memo}", 1))
	asMember("plan r.yaml").OK().Prints(using, "1 to create, 0 to change, 1 to delete")
}
