package bench

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// greeting is a rule that reads every object of a kind, and matches those with its message.
func greeting(i int, kind, message string) string {
	return harness.Rule(nameOf(i), fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: %s}
match: object.spec.message == %q
actions:
  - log: ${object.metadata.name} greets
`, kind, message))
}

func BenchmarkManyRules(b *testing.B) {
	workload(b, func() {
		const rules = 100
		l, count := newLab(b), size(1000)
		l.seedWidgets(count)
		e := l.engine()
		for i := range rules {
			e.WriteRule(greeting(i, "Widget", nameOf(i)))
		}
		e.Launch()
		l.awaitRunning(e, rules)
		l.idle(e)
		watches, used := len(l.Requests().Open().Resource("widgets")), l.usage(e.Process())
		var lists samples
		for run := range *runs {
			skip := len(l.Requests())
			e.Load(greeting(0, "Widget", fmt.Sprint("run-", run)))
			l.idle(e)
			lists.count(len(l.since(skip).Verb("list").Resource("widgets")))
		}
		rows := results.section("%d rules on %d objects of one kind", rules, count)
		rows.noting("%s of CPU to start, %s", figure(used.cpuSeconds, "s"), figure(used.peakMiB, "MiB")).
			atMost("watches", "", samples{float64(watches)}, 1)
		rows.atMost("lists on a reload of one rule", "", lists.worst(), 0)
		l.timeStatus(e, rules)
	})
}

// BenchmarkStartup takes the time from the start of a new instance until all its rules run.
func BenchmarkStartup(b *testing.B) {
	workload(b, func() {
		l, kinds := newLab(b), size(200)
		start := func(measure string, kinds ...string) (e *harness.Engine) {
			var wall, cpu, peak samples
			for range *runs {
				e = l.engine()
				for i, kind := range kinds {
					e.WriteRule(greeting(i, kind, "hello"))
				}
				wall.add(seconds(func() {
					e.Launch()
					l.awaitRunning(e, len(kinds))
				}))
				used := l.usage(e.Process())
				cpu.add(used.cpuSeconds)
				peak.add(used.peakMiB)
				e.Stop()
			}
			results.section("Start-up").noting("%s of CPU, %s", figure(cpu.median(), "s"),
				figure(peak.median(), "MiB")).atMost(measure, "s", wall, noTarget)
			return e
		}
		first := start("wall, 1 rule, 3 CRDs", "Widget")
		first.Start()
		first.AwaitState(nameOf(0), "Running")
		l.timeStatus(first, 1)
		first.Stop()

		names := make([]string, kinds)
		l.each(kinds, func(i int) error {
			names[i] = "Kind" + strings.ToUpper(nameOf(i))
			_, err := l.Client.Apply(l.Context(), objects.CRD("test.example", names[i], "Namespaced"))
			return err
		})
		start(fmt.Sprintf("wall, 1 rule, %d CRDs", kinds), "Widget")
		start(fmt.Sprintf("wall, a rule for each of %d CRDs", kinds), names...)
	})
}
