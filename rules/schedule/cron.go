// Package schedule parses the durations, cron schedules and time zones that rules and their expressions use.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The container image has no time zone database.

	"github.com/robfig/cron/v3"
)

// ParseCron parses a schedule in the syntax of a CronJob: five fields, or a macro such as @daily. The schedule fires in
// the named time zone, or in UTC if the name is empty.
func ParseCron(spec, zone string) (cron.Schedule, error) {
	schedule, err := ParseCronUTC(spec)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", spec, err)
	}
	location, err := LoadZone(zone)
	if err != nil {
		return nil, err
	}
	return In(schedule, location), nil
}

// ParseCronUTC parses a schedule that fires in UTC. It rejects one that has its own time zone, has no fixed times or
// never fires.
func ParseCronUTC(spec string) (*cron.SpecSchedule, error) {
	if strings.Contains(spec, "TZ=") {
		return nil, errors.New("give the time zone on its own")
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(spec))
	if err != nil {
		return nil, err
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("@every has no fixed times")
	}
	schedule.Location = time.UTC
	// Next searches five years ahead, which is far enough to find a schedule that fires only on 29 February.
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("it never fires")
	}
	return schedule, nil
}

// LoadZone returns an IANA time zone. It rejects the machine's local zone, because a rule must behave the same wherever
// it runs.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	return zone, nil
}

// LastFiring returns the latest time, up to and including now, at which the schedule fired. It returns the zero time if
// there is none within the last several years.
func LastFiring(s cron.Schedule, now time.Time) time.Time {
	const maxLookback = 10 * 365 * 24 * time.Hour
	firedWithin := func(lookback time.Duration) bool {
		next := s.Next(now.Add(-lookback))
		return !next.IsZero() && !next.After(now)
	}
	// A cron.Schedule can only search forward. So double the lookback until it includes a firing, and then use binary
	// search to find the shortest lookback that still does.
	near, far := time.Duration(0), time.Minute
	for !firedWithin(far) {
		near, far = far, 2*far
		if far > maxLookback {
			return time.Time{}
		}
	}
	for far-near > time.Minute {
		if middle := (near + far) / 2; firedWithin(middle) {
			far = middle
		} else {
			near = middle
		}
	}
	return s.Next(now.Add(-far))
}
