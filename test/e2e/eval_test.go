package e2e

import (
	"strings"
	"testing"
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
	dir := checkFiles(t, "pod.yaml", pod, "old.yaml", strings.Replace(pod, "nginx", "httpd", 1), "two.yaml", pod+"---"+pod)
	for want, args := range map[string][]string{
		"3":                {"1 + 2"},
		`["on", nginx]`:    {"map(object.spec.containers, .image)", "-f", "pod.yaml"},
		"9007199254740993": {"object.spec.activeDeadlineSeconds", "-f", "pod.yaml"},
		`"web has 2"`:      {"${object.metadata.name} has ${len(object.spec.containers)}", "-f", "pod.yaml", "-o", "json"},
		"null":             {"object.metadata.resourceVersion", "-f", "pod.yaml"},
		"${x}":             {`"${x}"`},
		"[true, false]":    {`[changed("spec.containers"), changed("metadata")]`, "-f", "pod.yaml", "--old", "old.yaml"},
		"[false, true]":    {`map(["2d", "1d"], elapsed(object.metadata.creationTimestamp, #))`, "-f", "pod.yaml", "--now", "2030-01-02T12:00:00Z"},
	} {
		if result := suite.Offline(t, dir, append([]string{"eval"}, args...)...).OK(); result.Stdout != want+"\n" {
			t.Errorf("want %s: %v", want, result)
		}
	}
	for want, args := range map[string][]string{
		"<expression>:1:13: Pod has no field spec.contianers": {"object.spec.contianers", "-f", "pod.yaml"},
		"<expression>:1:12: Pod has no field sepc":            {"a ${object.sepc}", "-f", "pod.yaml"},
		"name one as KIND/NAME":                               {"object.spec"},
		"??":                                                  {"object.spec.priority + 1", "-f", "pod.yaml"},
		"two.yaml holds 2 objects":                            {"object", "-f", "two.yaml"},
	} {
		suite.Offline(t, dir, append([]string{"eval"}, args...)...).Exits(1).Prints(want)
	}
	suite.Offline(t, dir, "eval", "object", "pod/web", "-f", "pod.yaml").Exits(2)
	suite.Offline(t, dir, "eval", "object", "pod.yaml").Exits(2).Prints("KIND/NAME")
}

func TestEvalOnTheCluster(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", `data: {colour: red}`)
	if result := h.Windvane("eval", "[upper(object.data.colour), object.metadata.managedFields]", "cm/a", "-n", "$NS").OK(); result.Stdout != "[RED, null]\n" {
		t.Error(result)
	}
	h.Windvane("eval", "object.dtaa", "cm/a", "-n", "$NS").Exits(1).Prints(`did you mean "data"?`)
	h.Windvane("eval", "object", "cm/absent", "-n", "$NS").Exits(1).Prints("not found")
}
