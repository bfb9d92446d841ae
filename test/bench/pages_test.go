package bench

import (
	"fmt"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// gatedRule is messageRule with a wait, at which a Widget stops while its message is "stop".
const gatedRule = messageRule + `
  - name: gate
    wait: object.spec.message != "stop"
    message: the gate is shut
`

// BenchmarkPages times `windvane tree`, and the pages of `windvane ui`, for a rule with 10,000 objects and as many
// children in one namespace.
func BenchmarkPages(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), size(10000)
		l.seedWidgets(count)
		e := l.engine(harness.Rule("job", gatedRule))
		e.Start()
		l.awaitCount(e, count, passesTotal)
		l.idle(e)

		l.awaitNoWrites()
		before := len(l.Requests())
		var times samples
		for range *runs {
			times.add(seconds(func() { l.Windvane("tree", "widget/"+nameOf(1), "-n", "$NS").OK().Prints("job/config") }))
		}
		results.section("tree").atMost(fmt.Sprintf("wall, one of %d objects", count), "s", times, 1)

		p := pages{lab: l, engine: e, rows: results.section("ui, %d objects", count)}
		object := "/objects/test.example/v1/Widget/$NS/" + nameOf(1)
		p.visit("overview", "/", "Running job")
		p.visit("rule", "/rules/job", nameOf(1))
		p.visit("search", "/rules/job?q="+nameOf(count-1), "OK $NS/ "+nameOf(count-1))
		p.visit("object", object, "done gate")
		p.rows.atMost("writes meanwhile, by the engine too", "", samples{float64(len(l.since(before).Writes()))}, 0)

		p.follow("overview", "/", "Running job", "Waiting $NS/ "+nameOf(1))
		p.follow("rule", "/rules/job", "OK $NS/ "+nameOf(1), "Waiting $NS/ "+nameOf(1))
		p.follow("object", object, "done gate", "waiting gate wait")

		// This edit would delete every child, so it is held.
		e.WriteRule(harness.Rule("job", gatedRule+"match: object.spec.replicas > 100\n"))
		e.AwaitState("job", "Held")
		p.visit("held", "/rules/job/held", "delete ConfigMap")
	})
}

// pages times the pages of one engine.
type pages struct {
	lab
	engine *harness.Engine
	rows   section
}

// visit times a page until it is complete and has a text. Each run has a new process, which has to list what the page
// needs.
func (p pages) visit(name, path, text string) {
	var answered, complete, again samples
	for range *runs {
		ui := p.StartUI("--instance", p.engine.Instance)
		first := seconds(func() { ui.Get(path) })
		answered.add(first)
		complete.add(first + p.untilShown(ui, path, text, 0))
		again.add(p.untilShown(ui, path, text, 0))
		ui.Process.Kill()
	}
	p.rows.atMost(name+", first visit, answered", "s", answered, 1)
	p.rows.atMost(name+", first visit, complete", "s", complete, 1)
	p.rows.atMost(name+", later visit", "s", again, 1)
}

// follow times how long an open page takes to go from the text before to the text after, when a Widget is made to wait.
func (p pages) follow(name, path, before, after string) {
	ui := p.StartUI("--instance", p.engine.Instance)
	defer ui.Process.Kill()
	var times samples
	for range *runs {
		p.Must(p.admin().patchWidget(1, `{"spec":{"message":"go"}}`))
		ui.Await("/", "Nothing needs attention")
		ui.Await(path, before)
		p.Must(p.admin().patchWidget(1, `{"spec":{"message":"stop"}}`))
		times.add(p.untilShown(ui, path, after, pagePeriod))
	}
	p.rows.atMost(name+", from an edit of an object until it shows", "s", times, 2)
}

// pagePeriod is how long an open page waits before it asks for itself again.
const pagePeriod = 500 * time.Millisecond

// untilShown returns the seconds until a page is complete and has a text. It pauses before each request.
func (l lab) untilShown(ui *harness.UI, path, text string, pause time.Duration) float64 {
	l.b.Helper()
	for began := time.Now(); ; {
		time.Sleep(pause)
		_, body := ui.Get(path)
		took := time.Since(began)
		err := ui.Shows(body, text)
		if err == nil {
			return took.Seconds()
		} else if took > standstill {
			l.b.Fatal(err)
		}
	}
}
