package bench

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

// BenchmarkLargeGrowth compares the cost per object of the initial sync and first pass, for 10,000 and 100,000 objects.
func BenchmarkLargeGrowth(b *testing.B) {
	onlyByName(b, "Watch 100000 objects")
	workload(b, func() {
		type watched struct {
			fleet
			wall, cpu, peak samples
		}
		both := []*watched{{fleet: fleet{newLab(b), size(10000)}}, {fleet: fleet{newLab(b), size(100000)}}}
		for _, w := range both {
			w.seedWidgets(w.count)
		}
		for range *runs {
			for _, w := range both {
				e := w.engine(harness.Rule("job", widgetRule+"\nactions: [{wait: object.spec.replicas > 0}]"))
				w.wall.add(1e6 / float64(w.count) * seconds(func() {
					e.Launch()
					w.awaitCount(e, w.count, passesTotal)
				}))
				used := w.usage(e.Process())
				w.cpu.add(used.cpuSeconds * 1e6 / float64(w.count))
				w.peak.add(used.peakMiB * 1024 / float64(w.count))
				e.Kill()
			}
		}
		usual, tenfold := both[0], both[1]
		rows := results.section("Watch %d objects", tenfold.count)
		rows.versus("wall an object", "us", tenfold.wall, usual.String(), usual.wall, 1.2)
		rows.versus("CPU an object", "us", tenfold.cpu, usual.String(), usual.cpu, 1.2)
		rows.versus("peak memory an object", "KiB", tenfold.peak, usual.String(), usual.peak, 1.2)
	})
}
