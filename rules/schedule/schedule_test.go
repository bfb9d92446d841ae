package schedule

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseDuration(t *testing.T) {
	for v, want := range map[any]time.Duration{
		"90s": 90 * time.Second, "1w1d1h": 193 * time.Hour, "1.5d": 36 * time.Hour, "10ms": 10 * time.Millisecond,
		"60": time.Minute, "0": 0, int64(2): 2 * time.Second, 0.5: 500 * time.Millisecond,
	} {
		if got, err := ParseDuration(v); got != want || err != nil {
			t.Errorf("%v: got %v, %v", v, got, err)
		}
	}
	for _, v := range []any{nil, "", "d", "1y", "1h30", "-1", int64(-1), "99999w", "15000w15000w", 1e30, true} {
		if got, err := ParseDuration(v); err == nil {
			t.Errorf("%v: got %v", v, got)
		}
	}
}

func TestLastFiringAgreesWithASlowSearch(t *testing.T) {
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		spec := rapid.SampledFrom([]string{"*/7 * * * *", "30 2 * * *", "0,1 9-17 * * MON", "@monthly"}).Draw(t, "spec")
		zone := rapid.SampledFrom([]string{"", "Europe/Berlin", "Asia/Kathmandu"}).Draw(t, "zone")
		schedule, err := ParseCron(spec, zone)
		if err != nil {
			t.Fatal(err)
		}
		now := noon.Add(time.Duration(rapid.Int64Range(0, int64(365*24*time.Hour)).Draw(t, "later")))
		var want time.Time
		for at := schedule.Next(now.AddDate(0, 0, -32)); !at.After(now); at = schedule.Next(at) {
			want = at
		}
		if got := LastFiring(schedule, now); !got.Equal(want) {
			t.Fatalf("at %v: got %v, want %v", now, got, want)
		}
	})
}
