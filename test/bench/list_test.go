package bench

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

// BenchmarkDistantList counts what the informer and the engine receive until they have synced. The engine's bytes
// include those of its discovery, its ledger and its Lease.
func BenchmarkDistantList(b *testing.B) {
	workload(b, func() {
		l, informer, count := newLab(b), baseline(b, "informer"), size(10000)
		l.seedPods(count)
		link := l.UseLink(harness.Far)
		megabytes := func(work func()) float64 {
			before := link.BytesToClient()
			work()
			return float64(link.BytesToClient()-before) / 1e6
		}
		var ours, theirs struct{ bytes, cpu samples }
		for range *runs {
			theirs.bytes.add(megabytes(func() {
				typed, log := l.launch(informer)
				l.awaitOutput(log, "synced")
				theirs.cpu.add(l.usage(typed).cpuSeconds)
				typed.Kill()
			}))
			ours.bytes.add(megabytes(func() {
				e := l.start(restartsRule)
				ours.cpu.add(l.usage(e.Process()).cpuSeconds)
				e.Kill()
			}))
		}
		rows := results.section("List %d Pods, the API server %s away", count, harness.Far)
		rows.versus("bytes", "MB", ours.bytes, "typed informer", theirs.bytes, 1)
		rows.versus("CPU", "s", ours.cpu, "typed informer", theirs.cpu, noTarget)
	})
}
