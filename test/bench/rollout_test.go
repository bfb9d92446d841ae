package bench

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func rolledOutRule(version string) string {
	return harness.Rule("job", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
rollout: {steps: [{percent: 1}, {percent: 10}], maxUnready: 50}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {message: "${object.spec.message}", version: %s}`, version))
}

// BenchmarkRollout counts the passes and writes of a rollout that changes one child of each parent, at two sizes.
func BenchmarkRollout(b *testing.B) {
	workload(b, func() {
		var small samples
		for _, count := range []int{size(1000), size(10000)} {
			passes, perParent, others := countRollout(newLab(b), count)
			section := results.section("A rollout over %d parents", count)
			if small == nil {
				small = passes
				section.atMost("passes for each parent", "", passes, 5)
			} else {
				section.versus("passes for each parent", "", passes, "a tenth of the parents", small, 1.1)
			}
			section.atMost("writes for each parent, beyond the change of its child", "", perParent, 1)
			section.atMost("writes of the ledger and the status, for each parent", "", others, 0.1)
		}
	})
}

// countRollout returns the passes, the writes beyond those of the children, and those of the engine's own state, each
// divided by the number of parents.
func countRollout(l lab, count int) (passes, perParent, ownState samples) {
	l.seedWidgets(count)
	e := l.engine(rolledOutRule("first"))
	e.Start()
	l.awaitCount(e, count, passesTotal)
	l.idle(e)
	before, skip := e.Passes("job"), len(l.Requests())
	l.observe("ConfigMap").awaitWhile(count, having("data.version", "second"), func() error {
		e.WriteRule(rolledOutRule("second"))
		return nil
	})
	e.AwaitRollout("job", "", 0)
	l.idle(e)

	writes := l.since(skip).Writes()
	own := len(writes.Resource("secrets", controlplane.StatusConfigMaps))
	passes.add(float64(e.Passes("job")-before) / float64(count))
	perParent.add(float64(len(writes)-own-count) / float64(count))
	ownState.add(float64(own) / float64(count))
	e.Stop()
	return passes, perParent, ownState
}
