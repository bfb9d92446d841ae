package bench

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

const sharedRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: common
    shared: true
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: common}, data: {a: b}}
`

// BenchmarkShared starts an engine on parents that all share one child, and compares it with a tenth as many.
func BenchmarkShared(b *testing.B) {
	workload(b, func() {
		type sharing struct {
			fleet
			writes, passes, cpu samples
		}
		both := []*sharing{{fleet: fleet{newLab(b), size(1000)}}, {fleet: fleet{newLab(b), size(10000)}}}
		for _, s := range both {
			s.seedWidgets(s.count)
		}
		for range *runs {
			for _, s := range both {
				before := len(s.Requests())
				e := s.engine(harness.Rule("job", sharedRule))
				e.Launch()
				s.awaitCount(e, s.count, passesTotal)
				s.idle(e)
				s.cpu.add(s.usage(e.Process()).cpuSeconds * 1e6 / float64(s.count))
				s.passes.add(float64(e.Passes("job")) / float64(s.count))
				s.writes.count(len(s.since(before).Writes().Resource("configmaps").Named("common")))
				e.Kill()
				s.Delete("ConfigMap/common")
			}
		}
		tenth, all := both[0], both[1]
		rows := results.section("%d parents share one child", all.count)
		rows.atMost("writes of the child", "", all.writes, 1)
		rows.atMost("passes a parent", "", all.passes, 2)
		rows.versus("CPU a parent", "us", all.cpu, tenth.String(), tenth.cpu, 1.2)
	})
}
