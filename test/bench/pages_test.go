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
		timePages(l, e, count)
	})
}

func timePages(l lab, e *harness.Engine, count int) {
	var times samples
	for range *runs {
		times.add(seconds(func() { l.Windvane("tree", "widget/"+nameOf(1), "-n", "$NS").OK().Prints("job/config") }))
	}
	results.section("tree").atMost(fmt.Sprintf("wall, one of %d objects", count), "s", times, 1)

	object := "/objects/test.example/v1/Widget/$NS/" + nameOf(1)
	section := results.section("ui, %d objects", count)
	for _, page := range []struct{ name, path, text string }{
		{"overview", "/", "Running job"},
		{"rule", "/rules/job", nameOf(1)},
		{"search", "/rules/job?q=" + nameOf(count-1), "OK $NS/ " + nameOf(count-1)},
		{"object", object, "done gate"},
	} {
		var first, again samples
		for range *runs {
			// Each run has a new process, which has to list what the page needs.
			ui := l.StartUI("--instance", e.Instance)
			first.add(l.untilShown(ui, page.path, page.text, 0))
			again.add(l.untilShown(ui, page.path, page.text, 0))
			ui.Process.Kill()
		}
		section.atMost(page.name+", complete at the first visit", "s", first, 1)
		section.atMost(page.name+", at a later visit", "s", again, 1)
	}

	ui := l.StartUI("--instance", e.Instance)
	for _, page := range []struct{ name, path, before string }{
		{"overview", "/", "Running job"}, {"rule", "/rules/job", "OK $NS/ " + nameOf(1)}, {"object", object, "done gate"},
	} {
		var changes samples
		for range *runs {
			l.Must(l.admin().patchWidget(1, `{"spec":{"message":"go"}}`))
			ui.Await("/", "Nothing needs attention")
			ui.Await(page.path, page.before)
			l.Must(l.admin().patchWidget(1, `{"spec":{"message":"stop"}}`))
			changes.add(l.untilShown(ui, page.path, "the gate is shut", pagePeriod))
		}
		section.atMost(page.name+", from an edit of an object until it shows", "s", changes, 2)
	}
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
