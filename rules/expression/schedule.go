package expression

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
)

// ParseCron reads a schedule of five fields, or a name such as @daily. The zone "" is UTC.
func ParseCron(spec, zone string) (cron.Schedule, error) {
	schedule, err := parseSchedule(spec)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", spec, err)
	}
	if schedule.Location, err = loadZone(zone); err != nil {
		return nil, err
	}
	return schedule, nil
}

func parseSchedule(spec string) (*cron.SpecSchedule, error) {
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
	// The search covers five years, so from any start it meets a leap day.
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("it never fires")
	}
	return schedule, nil
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	return zone, nil
}

// lastFiring returns the latest firing that is not after now, or the zero time. Schedules only look forward, so it
// steps back until one is in sight, and then closes in on the last.
func lastFiring(s cron.Schedule, now time.Time) time.Time {
	const horizon = 10 * 365 * 24 * time.Hour
	firesWithin := func(back time.Duration) bool {
		next := s.Next(now.Add(-back))
		return !next.IsZero() && !next.After(now)
	}
	near, far := time.Duration(0), time.Minute
	for !firesWithin(far) {
		if near, far = far, 2*far; far > horizon {
			return time.Time{}
		}
	}
	for far-near > time.Minute {
		if middle := (near + far) / 2; firesWithin(middle) {
			far = middle
		} else {
			near = middle
		}
	}
	return s.Next(now.Add(-far))
}
