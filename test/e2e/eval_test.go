package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestEvalOnFiles(t *testing.T) {
	t.Parallel()
	const pod = `
apiVersion: v1
kind: Pod
metadata: {name: web, resourceVersion: "7", creationTimestamp: "2030-01-01T00:00:00Z"}
spec:
  activeDeadlineSeconds: 9007199254740993
  containers: [{name: a, image: "on"}, {name: b, image: nginx}]
`
	dir := checkFiles(t, "pod.yaml", pod, "old.yaml", strings.Replace(pod, "nginx", "httpd", 1), "two.yaml",
		pod+"---"+pod)
	for want, args := range map[string][]string{
		"3":                {"1 + 2"},
		`["on", nginx]`:    {"map(object.spec.containers, .image)", "-f", "pod.yaml"},
		"9007199254740993": {"object.spec.activeDeadlineSeconds", "-f", "pod.yaml"},
		`"web has 2"`: {
			"${object.metadata.name} has ${len(object.spec.containers)}", "-f", "pod.yaml", "-o", "json",
		},
		"null":          {"object.metadata['resource' + 'Version']", "-f", "pod.yaml"},
		"${x}":          {`"${x}"`},
		"[true, false]": {`[changed("spec.containers"), changed("metadata")]`, "-f", "pod.yaml", "--old", "old.yaml"},
		"[false, true]": {
			`map(["2d", "1d"], elapsed(object.metadata.creationTimestamp, #))`, "-f", "pod.yaml", "--now",
			"2030-01-02T12:00:00Z",
		},
	} {
		if result := suite.Offline(t, dir, append([]string{"eval"}, args...)...).OK(); result.Stdout != want+"\n" {
			t.Errorf("want %s: %v", want, result)
		}
	}
	for want, args := range map[string][]string{
		"<expression>:1:13: Pod has no field spec.contianers": {"object.spec.contianers", "-f", "pod.yaml"},
		"<expression>:1:12: Pod has no field sepc":            {"a ${object.sepc}", "-f", "pod.yaml"},
		"name one as KIND/NAME":                               {"object.spec"},
		"name one with --rule":                                {"vars.a"},
		"??":                                                  {"object.spec.priority + 1", "-f", "pod.yaml"},
		"two.yaml holds 2 objects":                            {"object", "-f", "two.yaml"},
	} {
		suite.Offline(t, dir, append([]string{"eval"}, args...)...).Exits(1).Prints(want)
	}
	suite.Offline(t, dir, "eval", "object", "pod/web", "-f", "pod.yaml").Exits(2)
	suite.Offline(t, dir, "eval", "object", "-f", "pod.yaml", "--rule", "r").Exits(2).Prints("need KIND/NAME")
	suite.Offline(t, dir, "eval", "object", "pod/web", "--instance", "wv").Exits(2).Prints("need --rule")
	suite.Offline(t, dir, "eval", "object", "pod.yaml").Exits(2).Prints("KIND/NAME")
}

func TestEvalOnTheCluster(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", `data: {colour: red}`)
	// The key is computed, because an expression that names this hidden field does not compile.
	const source = "[upper(object.data.colour), object.metadata['managed' + 'Fields']]"
	result := h.Windvane("eval", source, "cm/a", "-n", "$NS").OK()
	if result.Stdout != "[RED, null]\n" {
		t.Error(result)
	}
	h.Windvane("eval", "object.dtaa", "cm/a", "-n", "$NS").Exits(1).Prints(`did you mean "data"?`)
	h.Windvane("eval", "object", "cm/absent", "-n", "$NS").Exits(1).Prints("not found")
}

func TestEvalExpectsNoStatusOfAKindWithoutOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(checkCRD(h.Group))
	h.AwaitKind("Goose.$GROUP")
	h.Put("Goose.$GROUP/a", "spec: {}")
	h.Widget("a", "spec: {}")
	for argument, want := range map[string]string{"geese.$GROUP/a": "true\n", "widget/a": "false\n"} {
		if result := h.Windvane("eval", "ready(object)", argument, "-n", "$NS").OK(); result.Stdout != want {
			t.Errorf("want %s: %v", want, result)
		}
	}
}

func TestEvalWithARule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", "{metadata: {labels: {use: yes-please}}, data: {colour: red, unread: kept}}")
	h.Put("Secret/key", "stringData: {password: hunter2-hunter2}")
	h.Widget("a", "spec: {size: 3}")
	rule := harness.WidgetRule("r", `
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
  used: {apiVersion: v1, kind: ConfigMap, selector: use}
  key: {apiVersion: v1, kind: Secret, name: key}
  missing: {apiVersion: v1, kind: ConfigMap, name: "${secret(related.key, 'password')}"}
vars:
  double: ${object.spec.size * 2}
  child: ${actions.account}
actions:
  - name: account
    apply:
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: a, annotations: {colour: "${related.settings.data.colour}"}}`)
	path := h.WriteFile("r.yaml", rule)
	eval := func(source string, flags ...string) harness.Result {
		return planReadOnly(t, h, append([]string{"eval", source, "widget/a"}, flags...)...)
	}
	expect := func(result harness.Result, want string) {
		t.Helper()
		if result.OK().Stdout != want+"\n" {
			t.Errorf("want %s: %v", want, result)
		}
	}
	// The rule itself reads neither data.unread nor the child's annotations.
	const source = `[vars.double, related.settings.data.unread, related.used[0].data.unread,
		vars.child.metadata.annotations.colour]`
	expect(eval(source, "--rules", path), "[6, kept, kept, null]")
	expect(eval("secret(related.key, 'password')", "--rules", path), "hunter2-hunter2")
	eval("related.missing", "--rules", path).Exits(1).
		Prints("related.missing finds no ConfigMap (redacted) in namespace")
	eval("vars.doubel", "--rules", path).Exits(1).Prints("<expression>:1:6", `did you mean "double"?`)
	eval("1", "--rule", "r").Exits(1).Prints("no instance")

	other := harness.WidgetRule("other", "actions: [log: hello]")
	h.Run(rule, other)
	h.Await("ServiceAccount/a", "")
	expect(eval(source, "--rule", "r"), "[6, kept, kept, red]")
	eval("1", "--rule", "absent").Exits(1).Prints("that watch Widget: other, r")
	eval("1", "--rules", path, "--rules", h.WriteFile("other.yaml", other)).Exits(1).
		Prints("that watch Widget: r, other")
	planReadOnly(t, h, "eval", "1", "cm/settings", "--rules", path).Exits(1).Prints("no rule watches ConfigMap")
}
