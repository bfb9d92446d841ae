package bench

import (
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// labelledRule gives a child to each Widget without the label off. Setting that label is a prune which the delete guard
// counts.
const labelledRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: config
    when: object.metadata.labels.off == nil
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`

// BenchmarkPrune times single prunes that the delete guard judges. The baseline is the release that -previous names,
// or else the same rule with the guard turned off. Each serves one namespace, and their prunes alternate.
func BenchmarkPrune(b *testing.B) {
	workload(b, func() {
		count, ours := size(1000), newLab(b)
		type side struct {
			configMaps observer
			times      samples
		}
		start := func(l lab, binary, spec string) *side {
			l.seedWidgets(count)
			s := &side{configMaps: l.observe("ConfigMap")}
			e := l.engine(harness.Rule("r", spec))
			e.Binary = binary
			e.Launch()
			s.configMaps.await(count, having("metadata.name", ""))
			return s
		}
		name, spec := "previous release", labelledRule
		if *previous == "" {
			name, spec = "no guard", labelledRule+"deleteLimit: none\n"
		}
		guarded, baseline := start(ours, "", labelledRule), start(ours.beside(b), *previous, spec)
		ours.awaitNoWrites()
		// The guard lets a fifth of the children go.
		for i := range count / 5 {
			for _, s := range []*side{guarded, baseline} {
				// Pause so that the engine is idle when the edit arrives.
				time.Sleep(20 * time.Millisecond)
				s.times.add(1000 * seconds(func() {
					s.configMaps.Patch("Widget/"+nameOf(i), `metadata: {labels: {"off": x}}`)
					s.configMaps.await(1, gone)
				}))
			}
		}
		results.section("One prune among %d parents", count).
			versus("time to effect", "ms", guarded.times, name, baseline.times, 1)
	})
}
