package bench

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/process"
)

const restartsRule = `
watch: {apiVersion: v1, kind: Pod}
match: >-
  object.metadata.labels.tier == "web" && object.status.phase == "Running" &&
  any(object.status.containerStatuses, .restartCount >= 1000)
actions:
  - log: ${object.metadata.name} keeps restarting on ${object.spec.nodeName}
`

// BenchmarkWatch lets the informers and the engine sync in sequence, and then sends all the same updates. Every update
// changes a field that they read. The API server compresses for none of them.
func BenchmarkWatch(b *testing.B) {
	workload(b, func() {
		l, informer, count := newLab(b), baseline(b, "informer"), size(10000)
		l.DisableCompression()
		l.seedPods(count)
		pod, err := l.Get("Pod/" + nameOf(0)).MarshalJSON()
		l.Must(err)

		var ours struct{ sync, cpu, peak, private samples }
		var theirs struct{ sync, cpu, peak, private byCores }
		for run := range *runs {
			typed, logs := map[cores]*process.Process{}, map[cores]string{}
			for _, on := range []cores{allCores, oneCore} {
				typed[on], logs[on] = l.launchOn(on, informer)
				l.awaitOutput(logs[on], "synced")
				theirs.sync[on].add(l.usage(typed[on]).cpuSeconds)
			}
			e := l.start(restartsRule)
			ours.sync.add(l.usage(e.Process()).cpuSeconds)

			l.each(count, func(i int) error { return l.setRestarts(i, run+1) })
			// Watch events are ordered, so a contender that reports this update has seen all the earlier ones.
			l.Must(l.setRestarts(0, 1000))
			e.AwaitLog("keeps restarting")
			l.idle(e)
			used := l.usage(e.Process())
			ours.cpu.add(used.cpuSeconds)
			ours.peak.add(used.peakMiB)
			ours.private.add(used.privateMiB)
			e.Kill()
			for on, running := range typed {
				l.awaitOutput(logs[on], "keeps restarting")
				used := l.usage(running)
				theirs.cpu[on].add(used.cpuSeconds)
				theirs.peak[on].add(used.peakMiB)
				theirs.private[on].add(used.privateMiB)
				running.Kill()
			}
			l.Must(l.setRestarts(0, 0))
		}
		rows := results.section("Watch %d Pods of %.1f KB, update each", count, float64(len(pod))/1000)
		rows.charted().versusBoth("CPU", "s", ours.cpu, "typed informer", theirs.cpu, 0.33)
		rows.versusBoth("CPU, to sync alone", "s", ours.sync, "typed informer", theirs.sync, noTarget)
		rows.charted().versusBoth("peak memory", "MiB", ours.peak, "typed informer", theirs.peak, 0.2)
		rows.versusBoth("private memory", "MiB", ours.private, "typed informer", theirs.private, noTarget)
	})
}

func (l lab) setRestarts(i, restarts int) error {
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/status/containerStatuses/0/restartCount", "value": %d}]`,
		restarts)
	_, err := l.Cluster.Client().CoreV1().Pods(l.Namespace).
		Patch(l.Context(), nameOf(i), types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
