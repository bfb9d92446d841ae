package schedule

import (
	"slices"
	"testing"
	"time"
)

func TestFiringsWhenTheClocksChange(t *testing.T) {
	const spring, autumn = "2027-03-27T12:00:00Z", "2027-10-30T12:00:00Z"
	for _, c := range []struct {
		name, spec, zone, after string
		want                    []string
	}{
		{"a skipped time", "30 2 * * *", "Europe/Berlin", spring, []string{"03-28 01:00", "03-29 00:30"}},
		{"a repeated time", "30 2 * * *", "Europe/Berlin", autumn, []string{"10-31 00:30", "11-01 01:30"}},
		{"a start in the repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-31T01:10:00Z", []string{"11-01 01:30"}},
		{"several skipped times", "0,30 2,3 * * *", "Europe/Berlin", spring, []string{"03-28 01:00", "03-28 01:30"}},
		{"the hour after the repeated one", "0 3 * * *", "Europe/Berlin", autumn, []string{"10-31 02:00"}},
		{
			"hourly in autumn", "30 * * * *", "Europe/Berlin", "2027-10-31T00:00:00Z",
			[]string{"10-31 00:30", "10-31 01:30", "10-31 02:30"},
		},
		{"hourly in spring", "30 * * * *", "Europe/Berlin", "2027-03-28T00:00:00Z", []string{"03-28 00:30", "03-28 01:30"}},
		{"a skipped midnight", "@daily", "America/Havana", "2027-03-13T12:00:00Z", []string{"03-14 05:00", "03-15 04:00"}},
		{"half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", []string{"10-02 15:30", "10-03 15:15"}},
		{"a leap year ends", "0 12 * * *", "Europe/Berlin", "2040-12-30T12:00:00Z", []string{"12-31 11:00", "01-01 11:00"}},
		{"years ahead", "0 12 29 2 *", "Europe/Berlin", "2028-03-01T00:00:00Z", []string{"02-29 11:00"}},
	} {
		schedule, err := ParseCron(c.spec, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := time.Parse(time.RFC3339, c.after)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for range c.want {
			at = schedule.Next(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q in UTC, want %q", c.name, got, c.want)
		}
	}
}
