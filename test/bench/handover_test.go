package bench

import (
	"os"
	"syscall"
	"testing"
)

// BenchmarkHandover measures the time from signalling the leader until the standby has reconciled an edit. The edit is
// made as soon as the leader has exited.
func BenchmarkHandover(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), size(100)
		l.seedWidgets(count)
		endpoint := l.NewEndpoint()
		leader := l.start(messageRule + `
  - name: notify
    http:
      method: POST
      url: ` + endpoint.URL + `/${object.metadata.name}
`)
		endpoint.AwaitCalls(count)
		configMaps := l.observe("ConfigMap")

		var repeats samples
		handOver := func(signal os.Signal) (took float64) {
			standby := l.engine()
			standby.Instance, standby.Rules = leader.Instance, leader.Rules
			standby.Start()
			calls, skip := len(endpoint.Calls()), len(l.Requests())
			took = seconds(func() {
				leader.Process().Signal(signal)
				<-leader.Process().Done()
				configMaps.timeEdit(l.editing("Widget/" + nameOf(0)))
			})
			l.awaitNoWrites()
			const forTheEdit = 1
			writes := l.since(skip).Writes().Resource("configmaps", "widgets")
			repeats.count(len(endpoint.Calls()) - calls + len(writes) - forTheEdit)
			leader = standby
			return took
		}
		var stopped, killed samples
		for range *runs {
			stopped.add(handOver(syscall.SIGTERM))
			killed.add(handOver(syscall.SIGKILL))
		}
		rows := results.section("Hand over %d parents", count)
		rows.atMost("after SIGTERM", "s", stopped, 3)
		rows.atMost("after kill -9", "s", killed, 20)
		rows.atMost("repeated calls and writes", "", repeats.worst(), 0)
	})
}
