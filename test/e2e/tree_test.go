package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// treeRules give each Widget a Gadget, a Secret, a kept ConfigMap and a Deployment, and each Gadget a ConfigMap.
var treeRules = harness.WidgetRule("app", `
actions:
  - {name: gadget, apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: "${object.metadata.name}"}}}
  - name: password
    apply: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, stringData: {key: value}}
  - name: kept
    reclaim: keep
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-kept"}}`+
	harness.DeploymentAction("web", "{name: web, image: nginx}")+`
  - {wait: ready(actions.web), message: the Deployment is rolling out}
`) + harness.Rule("parts", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
actions:
  - {name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-part"}}}
`)

// stuckPod gives the Deployment of a name a ReplicaSet and a Pod whose image cannot be pulled, as the controllers and a
// kubelet would.
func stuckPod(h *harness.Test, name, message string) {
	metadata := func(owner objects.Object) string {
		return fmt.Sprintf("labels: {app: %s}, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %s}]",
			name, owner.GetKind(), owner.GetName(), owner.GetUID())
	}
	set := h.Put("ReplicaSet/"+name+"-1", fmt.Sprintf(`
metadata: {%s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: web, image: nginx}]}}`,
		metadata(h.Get("Deployment/"+name)), name))
	h.Put("Pod/"+name+"-1-x", "{metadata: {"+metadata(set)+"}, spec: {containers: [{name: web, image: nginx}]}}")
	h.SetStatus("Pod/"+name+"-1-x", fmt.Sprintf(
		"containerStatuses: [{name: web, state: {waiting: {reason: ImagePullBackOff, message: %q}}}]", message))
}

func TestTreeShowsDescendantsWithPermissionsInOneNamespace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(treeRules)
	h.Attempt("a", "size: 1", "Waiting")
	h.Attempt("other", "size: 1", "Waiting")
	h.Await("ConfigMap/a-part", "kind: ConfigMap")
	stuckPod(h, "a", "no such image\x1b[2J")

	h.User = h.ServiceAccount("developer")
	h.Grant("developer", `{apiGroups: [test.example, apps], resources: ["*"], verbs: [get, list]}`,
		`{apiGroups: [""], resources: [configmaps, pods], verbs: [list]}`)
	result := h.Windvane("tree", "widget/a", "-n", "$NS").OK()

	withoutAges := regexp.MustCompile(` +\d+[sm]\w* +`).ReplaceAllString(result.Stdout, " | ")
	want := `NAME                  STATUS    MADE BY       AGE  REASON
Widget/a              NotReady  - | Waiting: the Deployment is rolling out
├─ ConfigMap/a-kept   Ready     app/kept | -
├─ Deployment/a       NotReady  app/web | Replicas: 0/1
│  └─ ReplicaSet/a-1  NotReady  - | Labelled: 0/1
│     └─ Pod/a-1-x    Failed    - | ImagePullBackOff: no such image\x1b[2J
└─ Gadget/a           NotReady  app/gadget | it has no status yet
   └─ ConfigMap/a-part  Ready   parts/config | -
`
	if strings.Join(strings.Fields(withoutAges), " ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("want\n%s\ngot %v", want, result)
	}
	if !regexp.MustCompile(`you may not list .*\bsecrets\b`).MatchString(result.Stderr) {
		t.Errorf("want a note that Secrets were not searched: %v", result)
	}
}

func TestTreeLooksInOtherNamespacesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	// In a shared control plane, -A would list the kinds of every other test.
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule("copy", `
actions:
  - name: copy
    apply: {apiVersion: v1, kind: Secret, metadata: {name: copy, namespace: $NS-far}, stringData: {key: value}}
  - name: many
    forEach: ${1..40}
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: "g${item}"}}
`))
	h.Reconcile("a", "size: 1")
	engine.Stop()
	h.SetStatus("Gadget/g7", `conditions: [{type: Stalled, status: "True", reason: Broken}]`)

	before := len(h.Requests())
	near := h.Windvane("tree", "widget/a", "-n", "$NS").OK()
	failed := regexp.MustCompile(`Gadget/g7 +Failed .* Broken`)
	if strings.Contains(near.Stdout, "Secret") || !failed.MatchString(near.Stdout) {
		t.Errorf("want the Gadgets, and no Secret: %v", near)
	}
	if lists := h.Requests()[before:].Resource("gadgets"); len(lists) != 2 {
		t.Errorf("want one list to find the Gadgets, and one for their status: %v", lists)
	}
	h.Windvane("tree", "widget/a", "-n", "$NS", "-A").OK().Prints(h.Expand("Secret/copy -n $NS-far"))

	var found struct {
		Root struct {
			Children []struct{ Kind, Rule, Readiness string }
		}
	}
	far := h.Windvane("tree", "widget/a", "-n", "$NS", "-A", "-o", "json").OK()
	far.JSON(&found)
	if children := found.Root.Children; len(children) != 41 || fmt.Sprint(children[0]) != "{Secret copy Ready}" {
		t.Errorf("want the Secret and 40 Gadgets: %v", far)
	}
	h.Windvane("tree", "widget/missing", "-n", "$NS").Exits(1).Prints("not found")
}
