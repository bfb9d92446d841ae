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
		Name: "elapsed",
		Doc: "True if at least the duration has passed since the time. False if either argument is nil. " +
			"The object is enqueued again for the moment when the result becomes true.",
		Example: `elapsed(object.metadata.creationTimestamp, "1d")`,
		Result:  `true`,
		parameters: []parameter{
			{name: "time", accepts: orNil(aTime), flow: readsShape},
			{name: "duration", accepts: orNil(aDuration), flow: readsShape},
		},
		returns: kindBool,
		call: func(m *machine, a arguments) (any, error) {
			return a[0] != nil && a[1] != nil && m.hasPassed(a[0].(time.Time).Add(a[1].(time.Duration))), nil
		},
	},
	{
		Name: "sustained",
		Doc: "True if the condition has been true in every pass for at least the duration. " +
			"The object is enqueued again for that moment. The timer is reset when the engine restarts, " +
			"so the function is not allowed in `match` or in the `when` of a child. In a loop, each item has its own timer.",
		Example: `sustained(!ready(object), "10m")`,
		Result:  `false`,
		parameters: []parameter{
			{accepts: aList, flow: readsShape},
			{name: "condition", accepts: aBool, flow: readsShape},
			{name: "duration", accepts: aDuration, flow: readsShape},
		},
		returns:      kindBool,
		implicitArgs: callSiteArgs,
		call: func(m *machine, a arguments) (any, error) {
			m.charge(parseSteps)
			since := m.env.Sustained(jsonvalue.Hash(a[0]), a[1] == true)
			return a[1] == true && m.hasPassed(since.Add(a[2].(time.Duration))), nil
		},
	},
	{
		Name: "between",
		Doc: "True if the `start` cron schedule fired more recently than the `end` schedule. " +
			"The object is enqueued again for the moment when the result changes. The default time zone is UTC.",
		Example: `between("0 9 * * MON-FRI", "0 17 * * MON-FRI", "Europe/Berlin")`,
		Result:  `true`,
		parameters: []parameter{
			{name: "start", accepts: aSchedule, flow: readsShape},
			{name: "end", accepts: aSchedule, flow: readsShape},
			{name: "zone?", accepts: aZone, flow: readsShape},
		},
		returns: kindBool,
		call:    between,
	},
	{
		Name: "now",
		Doc: "The time at which the pass began. It never enqueues the object again, so it is not allowed in `match` " +
			"or `when`: use `elapsed` there.",
		Example: `now()`,
		Result:  `"2026-03-04T12:00:00Z"`,
		returns: kindText,
		call:    func(m *machine, _ arguments) (any, error) { return timestamp(m.env.Now()) },
	},
	{
		Name:       "duration",
		Doc:        "The duration as a number of seconds.",
		Example:    `duration("1d12h")`,
		Result:     `129600`,
		parameters: []parameter{{name: "duration", accepts: aSignedDuration, flow: disclosesShape}},
		returns:    kindNumber,
		call: func(_ *machine, a arguments) (any, error) {
			return jsonvalue.Normalize(a[0].(time.Duration).Seconds()), nil
		},
	},
	{
		Name:    "addDuration",
		Doc:     "The time plus the duration, which may be negative.",
		Example: `addDuration("2026-03-04T12:00:00Z", "-1w")`,
		Result:  `"2026-02-25T12:00:00Z"`,
		parameters: []parameter{
			{name: "time", accepts: aTime, flow: disclosesShape},
			{name: "duration", accepts: aSignedDuration, flow: disclosesShape},
		},
		returns: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return timestamp(a[0].(time.Time).Add(a[1].(time.Duration)))
		},
	},
	{
		Name:       "unixTime",
		Doc:        "The time as seconds since the Unix epoch.",
		Example:    `unixTime("1970-01-01T00:01:00Z")`,
		Result:     `60`,
		parameters: []parameter{{name: "time", accepts: aTime, flow: disclosesShape}},
		returns:    kindNumber,
		call:       func(_ *machine, a arguments) (any, error) { return a[0].(time.Time).Unix(), nil },
	},
	{
		Name: "date",
		Doc: "The time parsed from a string, in UTC. Without a [layout](https://pkg.go.dev/time#Layout) it accepts " +
			"RFC 3339, `2006-01-02`, `2006-01-02 15:04:05` and HTTP dates. " +
			"`zone` applies if the string has no time zone of its own.",
		Example: `date("04.03.2026", "02.01.2006", "Europe/Berlin")`,
		Result:  `"2026-03-03T23:00:00Z"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "layout?", accepts: aText, flow: readsShape},
			{name: "zone?", accepts: aZone, flow: readsShape},
		},
		returns: kindText,
		call:    date,
	},
	{
		Name:    "formatTime",
		Doc:     "The time formatted with a Go [layout](https://pkg.go.dev/time#Layout), in `zone` or else in UTC.",
		Example: `formatTime("2026-03-04T12:00:00Z", "Mon 15:04", "Asia/Tokyo")`,
		Result:  `"Wed 21:00"`,
		parameters: []parameter{
			{name: "time", accepts: aTime, flow: disclosesShape},
			{name: "layout", accepts: aText, flow: disclosesShape},
			{name: "zone?", accepts: aZone, flow: readsShape},
		},
		returns: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return a[0].(time.Time).In(optional(a, 2, time.UTC)).Format(a.text(1)), nil
		},
	},
}

var (
	// aTime is uncached, because timestamps parse quickly, and too many differ for the cache to help.
	aTime = uncached(parsedText("a time such as 2026-03-04T12:00:00Z", func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, strings.TrimSpace(text))
	}))
	aDuration       = &argType{convert: func(v any) (any, error) { return schedule.Duration(v) }}
	aSignedDuration = &argType{convert: func(v any) (any, error) { return schedule.SignedDuration(v) }}
	aSchedule       = parsedText("a cron schedule", schedule.ParseCronUTC)
	aZone           = parsedText("a time zone such as Europe/Berlin", schedule.LoadZone)
)

// timestamp formats a time as Kubernetes does, in UTC with whole seconds, so that timestamps sort correctly as strings.
func timestamp(t time.Time) (any, error) {
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return nil, errors.New("the year is not from 0 to 9999")
	}
	return t.UTC().Format(time.RFC3339), nil
}

// hasPassed reports whether a time has been reached. If not, it asks for the object to be enqueued at that time.
func (m *machine) hasPassed(moment time.Time) bool {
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
		// Go silently treats an abbreviation such as PST as UTC unless the given zone uses it.
		name, _ := t.Zone()
		unknownZone := t.Location() != zone && name != "UTC" && name != "GMT"
		hasOffset := strings.Contains(layout, "07") // Every layout for a numeric offset contains 07.
		if unknownZone && !hasOffset {
			return nil, errors.New("the text abbreviates its time zone; give that zone as the third argument")
		}
		return timestamp(t)
	}
	return nil, errors.New("the text is not a time in that layout")
}

// between reports whether the start schedule fired more recently than the end schedule, and asks for the object to be
// enqueued when that next changes.
func between(m *machine, a arguments) (any, error) {
	m.charge(100 * parseSteps)
	now := m.env.Now()
	zone := optional(a, 2, time.UTC)
	start, end := schedule.In(a[0].(*cron.SpecSchedule), zone), schedule.In(a[1].(*cron.SpecSchedule), zone)
	inside := schedule.LastFiring(start, now).After(schedule.LastFiring(end, now))
	flip := start
	if inside {
		flip = end
	}
	if next := flip.Next(now); !next.IsZero() {
		m.env.WakeAt(next)
	}
	return inside, nil
}
