package bench

import (
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// BenchmarkEdit times single edits of reconciled parents. The engine and the operator each serve one namespace of the
// same control plane, and their edits alternate.
func BenchmarkEdit(b *testing.B) {
	workload(b, func() {
		count, ours := size(1000), newLab(b)
		theirs := ours.beside(b)
		type side struct {
			configMaps observer
			times      samples
		}
		settle := func(l lab, start func()) *side {
			l.seedWidgets(count)
			new(contender).converge(l, count, start)
			return &side{configMaps: l.observe("ConfigMap")}
		}
		binary := baseline(b, "operator")
		engine := settle(ours, ours.engine(harness.Rule("site", siteRule)).Launch)
		operator := settle(theirs, func() { theirs.launch(binary, "$NS") })
		ours.awaitNoWrites()
		for i := range min(count, 100**runs) {
			for _, s := range []*side{engine, operator} {
				// Pause so that the contender is idle when the edit arrives.
				time.Sleep(20 * time.Millisecond)
				s.times.add(s.configMaps.timeEdit(s.configMaps.editing("Widget/" + nameOf(i))))
			}
		}
		results.section("One edit among %d parents", count).charted().
			versus("time to effect", "ms", engine.times, "operator", operator.times, 1)
	})
}
