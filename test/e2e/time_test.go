package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

func TestElapsedWakesOneObjectAtItsMoment(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("due", `
actions:
  - wait: elapsed(object.spec.since, object.spec.after)
  - name: call
    http: {url: "`+endpoint.URL+`/${object.metadata.name}"}
`))
	stamp := func(ago time.Duration) string { return time.Now().Add(-ago).Format(time.RFC3339Nano) }
	h.Reconcile("past", fmt.Sprintf("since: %q, after: 1d", stamp(25*time.Hour)))
	h.Attempt("far", fmt.Sprintf("since: %q, after: 1w", stamp(25*time.Hour)), "Waiting")
	h.Attempt("never", "after: 1", "Waiting")
	h.Settle()

	before, start := engine.Passes("due"), time.Now()
	h.Reconcile("soon", fmt.Sprintf("since: %q, after: 3", stamp(0)))
	if early := 3*time.Second - endpoint.ExpectCalls("GET /past", "GET /soon")[1].Time.Sub(start); early > 0 {
		t.Errorf("the time was up %s early", early)
	}
	if passes := engine.Passes("due") - before; passes > 2 {
		t.Errorf("want a pass to set the timer and one at its end, got %d", passes)
	}

	h.Widget("restart", fmt.Sprintf("spec: {since: %q, after: 3s}", stamp(0)))
	engine.Restart()
	h.AwaitResult("Widget/restart", "Reconciled")
}

func TestSustainedCountsFromTheLastFlipOrRestart(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("alarm", `
actions:
  - name: alarm
    when: sustained(object.spec.broken, "2s")
    http: {url: "`+endpoint.URL+`"}
`))
	for i, begin := range []func(){
		func() { h.Reconcile("a", "broken: true") },
		func() { h.Reconcile("a", "broken: false"); h.Reconcile("a", "broken: true") },
		engine.Restart,
	} {
		start := time.Now()
		begin()
		if after := endpoint.AwaitCalls(i + 1)[i].Time.Sub(start); after < 2*time.Second {
			t.Errorf("alarm %d came after %s", i+1, after)
		}
	}
}

func TestEveryIsAGenericEventForEachMatchingObject(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Widget("a", `spec: {polled: true}`)
	h.Widget("b", "")
	start := time.Now()
	h.Run(harness.WidgetRule("poll", `
every: 1s
match: object.spec.polled
hooks:
  generic: [{name: tick, http: {method: POST, url: "`+endpoint.URL+`/${object.metadata.name}"}}]
`))
	for i, call := range endpoint.AwaitCalls(3) {
		if call.URI != "/a" || call.Time.Sub(start) < time.Duration(i)*time.Second {
			t.Errorf("tick %d is %v, after %s", i+1, call, call.Time.Sub(start))
		}
	}
	h.Delete("Widget/a")
	h.Settle()
	ticks := len(endpoint.Calls())
	// The period is long enough for two more ticks.
	h.Consistently("a deleted object gets no tick", 2500*time.Millisecond, func() error {
		if later := endpoint.Calls()[ticks:]; len(later) > 0 {
			return fmt.Errorf("got %v", later)
		}
		return nil
	})
}

// Cron has a resolution of one minute, so this test waits for the next full minute.
func TestScheduleAndBetweenFollowTheirTimeZone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// This zone differs from UTC in both its hours and its minutes.
	const zone = "Asia/Kathmandu"
	if !strings.Contains(h.ReadFile(suite.Binary(t)), zone) {
		t.Error("the binary has no time zones of its own, and the image has none")
	}
	local := time.FixedZone(zone, (5*60+45)*60)
	hour := time.Now().In(local).Hour()
	ticks, flips := h.NewEndpoint(), h.NewEndpoint()
	h.Widget("scheduled", "")
	engine := h.Run(harness.RuleFor("scheduled", fmt.Sprintf(`
schedule: "* %d,%d * * *"
timeZone: %s
hooks:
  generic: [{name: tick, http: {method: POST, url: %q}}]
`, hour, (hour+1)%24, zone, ticks.URL)), harness.RuleFor("window", `
actions:
  - name: open
    when: between(object.spec.from, object.spec.to, "`+zone+`")
    http: {url: "`+flips.URL+`"}
`))
	opens := time.Now().Add(2 * time.Second).Truncate(time.Minute).Add(time.Minute).In(local)
	h.Reconcile("window",
		fmt.Sprintf(`from: "%s * * *", to: "%s * * *"`, opens.Format("4 15"), opens.Add(time.Hour).Format("4 15")))
	h.Allowing(time.Until(opens)).AwaitAtLeast("the window to open", 1, func() int { return len(flips.Calls()) })

	if opened := flips.Calls()[0].Time; opened.Before(opens) {
		t.Errorf("the window opened at %s, before %s", opened, opens)
	}
	if passes := engine.Passes("window"); passes > 2 {
		t.Errorf("want a pass to set the timer and one at the flip, got %d", passes)
	}
	ticks.AwaitCalls(1)
}
