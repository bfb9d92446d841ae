package expression

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/schedule"
)

var timeFunctions = []*Function{
	{
		Name:    "elapsed",
		Doc:     "Whether that long has passed since the time. False if either is nil. Schedules a pass for the moment it turns true.",
		Example: `elapsed(object.metadata.creationTimestamp, "1d")`, Result: `true`,
		parameters: []parameter{{"time", orNil(aTime), judged}, {"duration", orNil(aDuration), judged}}, gives: kindBool,
		call: func(m *machine, a arguments) (any, error) {
			return a[0] != nil && a[1] != nil && m.reached(a[0].(time.Time).Add(a[1].(time.Duration))), nil
		},
	},
	{
		Name: "sustained",
		Doc: "Whether the condition has been true in every pass for that long. Schedules a pass. " +
			"A restart begins the count again, so `match` and the `when` of a child refuse it. In a loop, each item has its own count.",
		Example: `sustained(!ready(object), "10m")`, Result: `false`,
		parameters: []parameter{{"", aList, judged}, {"condition", aBool, judged}, {"duration", aDuration, judged}},
		gives:      kindBool, supplied: supplySite,
		call: func(m *machine, a arguments) (any, error) {
			m.spend(parseSteps)
			since := m.env.Sustained(jsonvalue.Hash(a[0]), a[1] == true)
			return a[1] == true && m.reached(since.Add(a[2].(time.Duration))), nil
		},
	},
	{
		Name:    "between",
		Doc:     "Whether the first cron schedule fired more recently than the second. Schedules a pass for the next flip. The default zone is UTC.",
		Example: `between("0 9 * * MON-FRI", "0 17 * * MON-FRI", "Europe/Berlin")`, Result: `true`,
		parameters: []parameter{{"start", aSchedule, judged}, {"end", aSchedule, judged}, {"zone?", aZone, judged}},
		gives:      kindBool, call: between,
	},
	{
		Name:    "now",
		Doc:     "The time at which the pass began. It schedules nothing, so `match` and `when` refuse it: use `elapsed` there.",
		Example: `now()`, Result: `"2026-03-04T12:00:00Z"`,
		gives: kindText,
		call:  func(m *machine, _ arguments) (any, error) { return timestamp(m.env.Now()) },
	},
	{
		Name: "duration", Doc: "A duration in seconds.", Example: `duration("1d12h")`, Result: `129600`,
		parameters: []parameter{{"duration", anOffset, shown}}, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) {
			return jsonvalue.Normalize(a[0].(time.Duration).Seconds()), nil
		},
	},
	{
		Name: "addDuration", Doc: "The time that much later, or earlier if the duration is negative.",
		Example: `addDuration("2026-03-04T12:00:00Z", "-1w")`, Result: `"2026-02-25T12:00:00Z"`,
		parameters: []parameter{{"time", aTime, shown}, {"duration", anOffset, shown}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return timestamp(a[0].(time.Time).Add(a[1].(time.Duration)))
		},
	},
	{
		Name: "unixTime", Doc: "The seconds from 1970 to the time.", Example: `unixTime("1970-01-01T00:01:00Z")`, Result: `60`,
		parameters: []parameter{{"time", aTime, shown}}, gives: kindNumber,
		call: func(_ *machine, a arguments) (any, error) { return a[0].(time.Time).Unix(), nil },
	},
	{
		Name: "date",
		Doc: "The time that a text spells, in UTC. With no [layout](https://pkg.go.dev/time#Layout) it reads RFC 3339, " +
			"`2006-01-02`, `2006-01-02 15:04:05` and HTTP dates. The zone applies to a text that names none.",
		Example: `date("04.03.2026", "02.01.2006", "Europe/Berlin")`, Result: `"2026-03-03T23:00:00Z"`,
		parameters: []parameter{{"text", aText, shown}, {"layout?", aText, judged}, {"zone?", aZone, judged}},
		gives:      kindText, call: date,
	},
	{
		Name: "formatTime", Doc: "The time written in a layout, as for `date`.",
		Example: `formatTime("2026-03-04T12:00:00Z", "Mon 15:04", "Asia/Tokyo")`, Result: `"Wed 21:00"`,
		parameters: []parameter{{"time", aTime, shown}, {"layout", aText, shown}, {"zone?", aZone, judged}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return a[0].(time.Time).In(optional(a, 2, time.UTC)).Format(a.text(1)), nil
		},
	},
}

var (
	aTime = &valueType{convert: parsed("a time such as 2026-03-04T12:00:00Z", func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, strings.TrimSpace(text))
	}).convert}
	aDuration = &valueType{convert: func(v any) (any, error) { return schedule.Duration(v) }}
	anOffset  = &valueType{convert: func(v any) (any, error) { return schedule.SignedDuration(v) }}
	aSchedule = parsed("a cron schedule", schedule.ParseCronUTC)
	aZone     = parsed("a time zone such as Europe/Berlin", schedule.LoadZone)
)

// timestamp writes a time as Kubernetes does, so that the order of the texts is the order of the times.
func timestamp(t time.Time) (any, error) {
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return nil, errors.New("the year is not from 0 to 9999")
	}
	return t.UTC().Format(time.RFC3339), nil
}

// reached reports whether a moment has come, and asks for a pass then if it has not.
func (m *machine) reached(moment time.Time) bool {
	if m.env.Now().Before(moment) {
		m.env.WakeAt(moment)
		return false
	}
	return true
}

func date(_ *machine, a arguments) (any, error) {
	layouts := []string{time.RFC3339, time.DateOnly, time.DateTime, "Mon, 02 Jan 2006 15:04:05 GMT", time.RFC1123Z}
	if len(a) > 1 {
		layouts = []string{a.text(1)}
	}
	zone := optional(a, 2, time.UTC)
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, a.text(0), zone)
		if err != nil {
			continue
		}
		// Go takes an abbreviation that the zone does not use for UTC. Every layout of an offset has 07 in it.
		if name, _ := t.Zone(); t.Location() != zone && name != "UTC" && name != "GMT" && !strings.Contains(layout, "07") {
			return nil, errors.New("the text abbreviates its time zone; give that zone as the third argument")
		}
		return timestamp(t)
	}
	return nil, errors.New("the text is not a time in that layout")
}

func between(m *machine, a arguments) (any, error) {
	m.spend(100 * parseSteps)
	now := m.env.Now()
	start, end := *a[0].(*cron.SpecSchedule), *a[1].(*cron.SpecSchedule)
	start.Location = optional(a, 2, time.UTC)
	end.Location = start.Location
	inside, flip := schedule.LastFiring(&start, now).After(schedule.LastFiring(&end, now)), &start
	if inside {
		flip = &end
	}
	if next := flip.Next(now); !next.IsZero() {
		m.env.WakeAt(next)
	}
	return inside, nil
}
