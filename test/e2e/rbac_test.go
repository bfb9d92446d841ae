package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// rbacGenerate switches User to a ServiceAccount that has exactly the permissions that `windvane rbac` generates for a
// rule.
func rbacGenerate(h *harness.Test, rule string) {
	h.WriteFile("rule.yaml", rule)
	h.Apply(h.Windvane("rbac", "rule.yaml", "--live", "--service-account", "$NS/engine", "--kubeconfig",
		h.Cluster.Admin.Kubeconfig).OK().Stdout)
	h.AwaitRBAC()
	h.User = h.ServiceAccount("engine")
}

func rbacExpectNoDenial(t *testing.T, h *harness.Test) {
	t.Helper()
	h.Settle()
	if denied := h.Requests().Where(func(r controlplane.Request) bool { return r.Code == 403 }); len(denied) > 0 {
		t.Errorf("the generated permissions fall short: %v", denied)
	}
}

func TestRBACCoversEveryVerb(t *testing.T) {
	t.Parallel()
	for name, account := range map[string]string{"as the engine": "", "as an account": "serviceAccount: $NS/worker"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			home, far := h.NewNamespace("home"), h.NewNamespace("far")
			endpoint := h.NewEndpoint()
			rule := harness.Rule("all", account+`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-home}
related:
  settings: {apiVersion: v1, kind: Secret, namespace: $NS-far, name: settings}
  more: {apiVersion: v1, kind: Secret, namespace: $NS-far, name: more, optional: true}
  workloads: {apiVersion: apps/v1, kind: Deployment}
  accounts: {apiVersion: v1, kind: ServiceAccount}
  gadgets: {apiVersion: test.example/v1, kind: Gadget}
  pods: {apiVersion: v1, kind: Pod}
actions:
  - name: near
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: near}
      data:
        settings: ${hash(related.settings.data)}
  - name: far
    create: {apiVersion: v1, kind: LimitRange, metadata: {name: far, namespace: $NS-far}}
  - name: binding
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: admins}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: admins}]
  - {name: scale, target: related.workloads, subresource: scale, revert: true, patch: {spec: {replicas: 0}}}
  - {target: related.accounts, jsonPatch: [{op: add, path: /metadata/labels/seen, value: "yes"}]}
  - delete: related.gadgets
  - delete: related.more
  - {name: kept, reclaim: keep, apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: kept}}}
  - {delete: related.pods, evict: true}
  - {name: call, http: {method: POST, url: "`+endpoint.URL+`/call"}}
  - event: {reason: Done, message: all done}
status: {done: "${result.ok}"}
conditions: [{type: Ready, status: "${result.ok}"}]
finalizer: {}
`)
			h.ServiceAccount("worker")
			h.Put("Secret/"+far+"/settings", `stringData: {a: b}`)
			h.Put("Gadget/"+home+"/old", "")
			h.Put("Pod/"+home+"/old", `spec: {containers: [{name: a, image: a}]}`)
			workload := "Deployment/" + home + "/web"
			h.Put(workload, `
spec:
  replicas: 3
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}`)
			rbacGenerate(h, rule)
			engine := h.NewEngine(rule)
			engine.LeaderElect = true
			engine.Start()

			parent := "Widget/" + home + "/a"
			h.Put(parent, "")
			h.Await(parent, `status: {done: true}`)
			h.Expect(workload, `spec: {replicas: 0}`)
			h.Expect("ServiceAccount/"+home+"/default", `metadata: {labels: {seen: "yes"}}`)
			h.AwaitGone("Gadget/" + home + "/old")
			h.AwaitGone("Pod/" + home + "/old")
			h.Put("Secret/"+far+"/more", "")
			h.AwaitGone("Secret/" + far + "/more")
			h.Eventually("the Event", func() error {
				isDone := func(e objects.Object) bool { return objects.Field(e, "reason") == "Done" }
				if !slices.ContainsFunc(h.List("Event/"+home, ""), isDone) {
					return fmt.Errorf("there is none in %s", home)
				}
				return nil
			})

			engine.Stop()
			engine.Start()
			h.Delete(parent)
			h.AwaitGone(parent)
			h.AwaitGone("LimitRange/" + far + "/far")
			h.AwaitGone("RoleBinding/" + home + "/admins")
			h.Await(workload, `spec: {replicas: 3}`)
			h.Expect("ResourceQuota/"+home+"/kept", "")
			rbacExpectNoDenial(t, h)
			if h.Exists("ClusterRole/windvane:$NS:engine") {
				t.Error("a rule with fixed namespaces got a ClusterRole")
			}
		})
	}
}

func TestRBACCoversClusterScopedParents(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	home := h.NewNamespace("home", "test: "+h.Namespace)
	rule := harness.Rule("one", `
watch: {apiVersion: v1, kind: Namespace, name: $NS-home}
actions:
  - {name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: welcome}}}
  - event: {reason: Done, message: all done}
`) + harness.Rule("selected", `
watch: {apiVersion: $GROUP/v1, kind: Apple, namespaceSelector: test=$NS}
define: {}
`)
	rbacGenerate(h, rule)
	h.Run(rule)
	h.Await("ConfigMap/"+home+"/welcome", "")
	h.AwaitKind("Apple")
	h.Put("Apple/"+home+"/a", `spec: {}`)
	h.AwaitCondition("Apple/"+home+"/a", "Ready", "True", "")
	rbacExpectNoDenial(t, h)
}

func TestForbiddenNamesTheRightAndEndsWhenGranted(t *testing.T) {
	t.Parallel()
	for _, lacking := range []struct{ verb, resource string }{
		{"list", "widgets"},
		{"watch", "gadgets"},
		{"list", "limitranges"},
		{"create", "limitranges"},
		{"patch", "widgets/status"},
	} {
		t.Run(lacking.verb+" "+lacking.resource, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			rule := harness.Rule("needy", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  gadgets: {apiVersion: test.example/v1, kind: Gadget}
actions:
  - {name: limits, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: a}}}
status: {gadgets: "${len(related.gadgets)}"}
`)
			other := harness.Rule("other", `
watch: {apiVersion: v1, kind: ServiceAccount, namespace: $NS, name: default}
actions:
  - {name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}}
`)
			rbacGenerate(h, rule+other)
			role := h.Get("Role/windvane:$NS:engine")
			for _, item := range role.Object["rules"].([]any) {
				policy := item.(map[string]any)
				if resources := policy["resources"].([]any); slices.Contains(resources, any(lacking.resource)) {
					policy["resources"] = append(slices.DeleteFunc(resources, func(r any) bool {
						return r == lacking.resource
					}), "none")
					verbs := slices.DeleteFunc(slices.Clone(policy["verbs"].([]any)), func(v any) bool {
						return v == lacking.verb
					})
					role.Object["rules"] = append(role.Object["rules"].([]any),
						map[string]any{
							"apiGroups": policy["apiGroups"],
							"resources": []any{lacking.resource},
							"verbs":     append(verbs, "none"),
						})
				}
			}
			role.SetManagedFields(nil)
			_, err := h.Client.ApplyObject(h.Context(), role)
			h.Must(err)
			h.AwaitRBAC()
			h.Widget("a", "")
			engine := h.NewEngine(rule, other)
			engine.Start()

			resource, _, _ := strings.Cut(lacking.resource, "/")
			message := engine.AwaitState("needy", "Forbidden").Message
			if !strings.Contains(message, lacking.verb+" "+resource) {
				t.Errorf("the message does not name the permission: %s", message)
			}
			h.Await("ConfigMap/other", "")
			h.Grant("engine", fmt.Sprintf(`{apiGroups: ["", test.example], resources: [%s], verbs: [%s]}`,
				lacking.resource, lacking.verb))
			engine.AwaitState("needy", "Running")
			h.Await("LimitRange/a", "")
			h.Await("Widget/a", `status: {gadgets: 0}`)
		})
	}
}

func TestRBACOffline(t *testing.T) {
	t.Parallel()
	dir := checkFiles(t, "crd.yaml", checkCRD("example.com"), "rule.yaml", checkGooseRule("example.com", "colour"),
		"broken.yaml", harness.Rule("b", "wacth: {}"))
	var list struct{ Items []struct{ Kind string } }
	suite.Offline(t, dir, "rbac", "rule.yaml", "crd.yaml", "-o", "json").OK().Prints(`"geese"`).JSON(&list)
	if got := fmt.Sprint(list.Items); got != "[{ClusterRole} {ClusterRoleBinding} {Role} {RoleBinding}]" {
		t.Error(got)
	}
	if result := suite.Offline(t, dir, "rbac", "rule.yaml").Exits(1).Prints("Goose", "--live"); result.Stdout != "" {
		t.Errorf("a failure prints permissions: %v", result)
	}
	suite.Offline(t, dir, "rbac", "broken.yaml").Exits(1).Prints(`did you mean "watch"?`)
	suite.Offline(t, dir, "rbac", ".", "--service-account", "engine").Exits(2).Prints("NAMESPACE/NAME")
	suite.Offline(t, dir, "rbac", ".", "--namespaces", "").Exits(2)
}
