package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// messageObject is a Rule object that keeps a ConfigMap with a message for each Widget of its namespace.
func messageObject(namespace, name, message string) string {
	return harness.RuleIn(namespace, name, fmt.Sprintf(`
serviceAccount: default
watch: {apiVersion: test.example/v1, kind: Widget, namespace: %s}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-%s
      data:
        message: %s
        size: ${string(object.spec.size)}
`, namespace, name, message))
}

// BenchmarkRuleObject takes the time from applying a Rule until its child exists and its status says Ready.
func BenchmarkRuleObject(b *testing.B) {
	workload(b, func() {
		l := newLab(b)
		tenant := l.NewTenant("a")
		l.Widget(tenant+"/w", "spec: {size: 1}")
		l.AwaitRBAC()
		e := l.engine().ServeObjects()
		e.Start()
		l.awaitCount(e, 1, "windvane_leader")
		var created, edited samples
		for run := range *runs {
			created.add(l.timeApply(e, tenant, nameOf(run)))
			edited.add(l.timeApply(e, tenant, nameOf(run)))
		}
		rows := results.section("Apply a Rule object")
		rows.noting("slowest %s", figure(created.worst()[0], "ms")).atMost("new, to effect and status", "ms", created, 500)
		rows.noting("slowest %s", figure(edited.worst()[0], "ms")).atMost("edited, to effect and status", "ms", edited, 500)
	})
}

// timeApply returns the milliseconds until a messageObject with a new message is in effect and Ready.
func (l lab) timeApply(e *harness.Engine, namespace, name string) float64 {
	l.idle(e)
	children, rules := l.observe("ConfigMap/"+namespace), l.observe("Rule/"+namespace)
	defer children.Stop()
	defer rules.Stop()
	message := "m" + rand.String(8)
	return 1000 * seconds(func() {
		generation := l.Apply(messageObject(namespace, name, message)).GetGeneration()
		children.await(1, having("data.message", message))
		rules.await(1, func(_ watch.EventType, rule objects.Object) bool {
			const ready = `status.conditions[?(@.status=="True")].`
			return rule.GetName() == name && objects.Field(rule, ready+"type") == "Ready" &&
				objects.Field(rule, ready+"observedGeneration") == strconv.FormatInt(generation, 10)
		})
	})
}

// BenchmarkTenants runs many tenants, each with one Widget and one child for each of its rules.
func BenchmarkTenants(b *testing.B) {
	workload(b, func() {
		const perTenant = 5
		l, tenants := newLab(b), size(200)
		e := l.engine().ServeObjects("--log-level", "debug")
		namespaces := make([]string, tenants)
		for i := range tenants {
			namespaces[i] = l.NewTenant(nameOf(i))
		}
		l.each(tenants, func(i int) error {
			var text strings.Builder
			fmt.Fprintf(&text, "{apiVersion: test.example/v1, kind: Widget, metadata: {name: w, namespace: %s}, "+
				"spec: {size: 1}}\n", namespaces[i])
			for rule := range perTenant {
				text.WriteString(messageObject(namespaces[i], nameOf(rule), "hello"))
			}
			_, err := l.Client.Apply(l.Context(), text.String())
			return err
		})
		l.AwaitRBAC()
		rules := l.observe("Rule/*")
		wall := seconds(func() {
			e.Launch()
			rules.await(tenants*perTenant, having("status.children", "1"))
		})
		rules.Stop()
		l.awaitNoWrites()
		started := l.usage(e.Process())

		var times, compiled samples
		for run := range *runs {
			before := len(e.LogLines(`"msg":"compiled"`))
			times.add(l.timeApply(e, namespaces[run%tenants], nameOf(0)))
			compiled.count(len(e.LogLines(`"msg":"compiled"`)) - before)
		}
		rows := results.section("%d tenants with %d rules each", tenants, perTenant)
		rows.noting("all run after %s, with %s of CPU and %d watches", figure(wall, "s"), figure(started.cpuSeconds, "s"),
			len(l.Requests().Open())).atMost("peak memory", "MiB", samples{l.usage(e.Process()).peakMiB}, 300)
		rows.atMost("edit of one, to effect and status", "ms", times, 500)
		rows.atMost("rules compiled by that edit", "", compiled.worst(), 1)
	})
}
