package bench

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkFairness enqueues a write for every Widget in the noisy namespace, and times edits in the quiet namespace
// until that queue has drained.
func BenchmarkFairness(b *testing.B) {
	workload(b, func() {
		noisy, count := newLab(b), size(5000)
		quiet := noisy.beside(b)
		noisy.seedWidgets(count)
		quiet.seedWidgets(1)
		noisy.beginRound("start")
		quiet.beginRound("start")
		e := noisy.start(everywhere(roundRule) + `
actions:
  - name: child
    apply:` + roundChild + `        message: ${object.spec.message}
`)
		configMaps := quiet.observe("ConfigMap")
		var times samples
		for run := range *runs {
			noisy.beginRound(fmt.Sprint("round-", run))
			for busy := true; busy; busy = e.Metrics().Sum("windvane_queue_depth") > 1 {
				time.Sleep(20 * time.Millisecond)
				times.add(configMaps.timeEdit(quiet.editing("Widget/" + nameOf(0))))
			}
			noisy.idle(e)
		}
		results.section("%d queued in another namespace", count).
			noting("of %d edits; median %s", len(times), figure(times.median(), "ms")).
			atMost("one edit, to effect, p99", "ms", samples{times.percentile(99)}, 250)
	})
}
