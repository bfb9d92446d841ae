package bench

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// appsRule gives each Widget a Deployment whose name, container and image are its own, and a Service.
var appsRule = `
watch: {apiVersion: test.example/v1, kind: Widget}
rollout:
  steps: [{selector: env=dev, pause: 30m}, {percent: 50}]
actions:` + harness.DeploymentAction("deployment",
	`{name: "${object.metadata.name}", image: "old.example/${object.spec.image}"}`) + `
  - name: service
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: "${object.metadata.name}"}
      spec: {clusterIP: None, selector: {app: "${object.metadata.name}"}}
`

// BenchmarkPlanOfAnEdit counts the lines of the plan for an edit of one line that changes the children of many Apps.
func BenchmarkPlanOfAnEdit(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), size(300)
		environments := []string{"dev", "staging", "prod"}
		for _, env := range environments {
			l.NewNamespace(env)
		}
		l.each(count, func(i int) error {
			_, err := l.Client.Apply(l.Context(), fmt.Sprintf(`
apiVersion: test.example/v1
kind: Widget
metadata: {name: app-%d, namespace: %s-%s, labels: {env: %[3]s}}
spec: {image: "app-%[1]d:1.%[4]d"}`, i/len(environments), l.Namespace, environments[i%len(environments)], i))
			return err
		})
		e := l.start(appsRule)
		e.AwaitStatus("job", func(status harness.RuleStatus) bool { return status.Children == 2*count })
		edit := l.WriteFile("rule.yaml", harness.Rule("job", strings.Replace(appsRule, "old.example", "new.example", 1)))
		text := l.Windvane("plan", edit, "--instance", e.Instance, "-n", "$NS").OK().Prints(fmt.Sprint(count, " to change"))
		lines := samples{float64(strings.Count(text.Stdout, "\n"))}
		results.section("plan").atMost(fmt.Sprintf("lines, a one-line edit over %d Apps", count), "", lines, 40)
	})
}
