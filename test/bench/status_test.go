package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// stuckRule waits for every Widget, and fails for one whose message says so. It writes no status, so every write of
// the engine is one of its own.
const stuckRule = widgetRule + `
actions:
  - {name: check, when: object.spec.message startsWith "fail", fail: "${object.spec.message}"}
  - {name: ready, wait: object.spec.message == "ready", timeout: 1h, message: "${object.metadata.name} is not ready"}
`

// BenchmarkStatus measures `windvane status RULE`, and what publishing its data costs, when no object is reconciled.
func BenchmarkStatus(b *testing.B) {
	workload(b, func() {
		count := size(10000)
		l := newLab(b)
		l.seedWidgets(count)
		e := l.start(stuckRule)
		e.AwaitStatus("job", func(s harness.RuleStatus) bool { return s.Waiting == count })
		l.awaitNoWrites()
		firstWrites := len(l.Requests().Writes())

		var wall, visible samples
		for i := range *runs {
			wall.add(seconds(func() { l.statusOfJob(e).Prints(fmt.Sprint(count), "is not ready") }))
			visible.add(l.timeUntilListed(e, nameOf(i)))
		}
		rows := results.section("status RULE, %d waiting objects", count)
		rows.atMost("wall", "s", wall, 1)
		rows.atMost("from an edit until it is listed", "s", visible.worst(), 2)
		rows.atMost("writes from the first start until settled", "", samples{float64(firstWrites)}, 20)
		settled := l.writesDuring(func() { time.Sleep(5 * time.Second) })
		rows.atMost("writes in five settled seconds", "", samples{float64(len(settled))}, 0)
		restart := l.writesDuring(func() {
			e.Stop()
			e.Launch()
			l.awaitCount(e, count, passesTotal)
		})
		rows.atMost("restart: writes", "", samples{float64(len(restart))}, 0)
	})
}

// statusOfJob runs `windvane status job` as the admin, whose requests are not counted.
func (l lab) statusOfJob(e *harness.Engine) harness.Result {
	return l.Windvane("status", "job", "--instance", e.Instance, "-n", "$NS", "--kubeconfig", l.Cluster.Admin.Kubeconfig)
}

// timeUntilListed makes a Widget fail, and returns the seconds until the command shows that.
func (l lab) timeUntilListed(e *harness.Engine, name string) float64 {
	return seconds(func() {
		l.Patch("Widget/"+name, "spec: {message: fail-"+name+"}")
		l.Eventually("the failure of "+name, func() error {
			if result := l.statusOfJob(e); !strings.Contains(result.Stdout, "fail-"+name) {
				return fmt.Errorf("got %v", result)
			}
			return nil
		})
	})
}

func (l lab) writesDuring(act func()) controlplane.Requests {
	l.awaitNoWrites()
	skip := len(l.Requests())
	act()
	l.awaitNoWrites()
	return l.since(skip).Writes()
}
