package schedule

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"
)

// everyHour is the set of all hours in a cron.SpecSchedule.
const everyHour = 1<<24 - 1

// zoned is a schedule in a time zone whose clocks may change.
//
// A schedule that names its hours fires once for each of its times of day. A time that the clocks skip fires at the
// moment of the change, and one that they repeat fires only the first time. A schedule for every hour follows the clock
// on the wall, and so keeps its intervals.
type zoned struct {
	// wall is the schedule in UTC. It is asked about readings of the zone's clock, which it takes for times in UTC.
	wall *cron.SpecSchedule
	zone *time.Location
}

// In returns a schedule of ParseCronUTC as it fires in a time zone.
func In(schedule *cron.SpecSchedule, zone *time.Location) cron.Schedule {
	return zoned{wall: schedule, zone: zone}
}

// Next returns the first firing after a time, or the zero time if there is none within five years.
func (z zoned) Next(after time.Time) time.Time {
	hourly := z.wall.Hour&everyHour == everyHour
	// Each iteration searches one period in which the zone's offset from UTC is constant.
	for at := after.In(z.zone); ; {
		start, end := at.ZoneBounds()
		if !end.IsZero() && !end.After(at) {
			end = at.Add(24 * time.Hour) // ZoneBounds can end a leap year a day early.
		}
		offset := offsetAt(at)
		from := reading(after, offset)
		if !start.IsZero() {
			// The clock showed this just before it was changed, or just after if the schedule follows it.
			changed := reading(start, offsetAt(start.Add(-time.Second))).Add(-time.Second)
			if hourly {
				changed = reading(start, offset).Add(-time.Second)
			}
			if start.After(after) || changed.After(from) {
				from = changed
			}
		}
		next := z.wall.Next(from)
		if next.IsZero() {
			return next
		}
		firing := next.Add(-offset)
		if firing.Before(start) {
			firing = start
		}
		if end.IsZero() || firing.Before(end) {
			return firing.In(after.Location())
		}
		at = end
	}
}

// String returns a text that is the same for two schedules only if they fire at the same times.
func (z zoned) String() string {
	return fmt.Sprintf("%x %x %x %x %x %s", z.wall.Minute, z.wall.Hour, z.wall.Dom, z.wall.Month, z.wall.Dow, z.zone)
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// reading returns what a clock with an offset from UTC shows at a time, as a time in UTC.
func reading(t time.Time, offset time.Duration) time.Time { return t.UTC().Add(offset) }
