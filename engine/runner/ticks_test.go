package runner

import (
	"testing"
	"time"
)

func TestTheNextTickWhenClocksDisagree(t *testing.T) {
	rule := runnerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}, every: 10m").rule
	const year = 365 * 24 * time.Hour
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	// All times are relative to now.
	for name, c := range map[string]struct{ since, created, given, want time.Duration }{
		"the clocks agree":                 {-time.Hour, -13 * time.Minute, -time.Minute, 7 * time.Minute},
		"a tick was missed":                {-time.Hour, -13 * time.Minute, -5 * time.Minute, -3 * time.Minute},
		"the last leader was a bit ahead":  {-time.Hour + time.Second, -2 * time.Hour, 2 * time.Second, 601 * time.Second},
		"the last leader was a year ahead": {year + time.Minute, -time.Hour, year + time.Hour, time.Minute},
		"the server is a bit ahead":        {-time.Hour, time.Second, 0, 601 * time.Second},
		"the server is a year ahead":       {-time.Hour, year, 0, 10 * time.Minute},
	} {
		ticks := objectTicks{given: now.Add(c.given), owed: now.Add(c.given + time.Millisecond)}
		if got := ticks.next(rule, now.Add(c.since), now.Add(c.created), now).Sub(now); got != c.want {
			t.Errorf("%s: the next tick is in %s, want %s", name, got, c.want)
		}
	}
}
