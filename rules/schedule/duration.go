package schedule

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	wantDuration      = "a duration such as 90s, 1h30m or 2d"
	maxDurationLength = 256
)

var (
	errNotDuration  = errors.New("is not " + wantDuration)
	errLongDuration = errors.New("is over the limit of 290 years for a duration")

	plainSeconds = regexp.MustCompile(`^\d+(\.\d+)?$`)
	// durationTerm matches the first number and unit of a duration, such as the 1h of 1h30m.
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)(ns|us|µs|ms|s|m|h|d|w)`)
	// hoursPerUnit defines the units that time.ParseDuration does not know.
	hoursPerUnit = map[string]int64{"d": 24, "w": 7 * 24}
)

// ParseDuration parses a number of seconds, or text such as 90s, 1h30m, 2d or 1w. A negative duration is an error.
func ParseDuration(v any) (time.Duration, error) {
	d, err := Duration(v)
	if err != nil {
		return 0, fmt.Errorf("the value %w", err)
	}
	return d, nil
}

// Duration is ParseDuration for callers that name the value themselves. Like that of jsonvalue.TypeError, its error has
// no subject and never includes the value.
func Duration(v any) (time.Duration, error) {
	d, err := SignedDuration(v)
	if d < 0 {
		return 0, errors.New("is a negative duration")
	}
	return d, err
}

// SignedDuration is like Duration, but also accepts a negative duration.
func SignedDuration(v any) (time.Duration, error) {
	if text, ok := v.(string); ok {
		return parseDurationText(text)
	}
	if !jsonvalue.IsNumber(v) {
		return 0, jsonvalue.TypeError(v, wantDuration)
	}
	seconds, fraction := math.Modf(jsonvalue.Float(v))
	if math.Abs(seconds) >= float64(math.MaxInt64/time.Second) {
		return 0, errLongDuration
	}
	return time.Duration(seconds)*time.Second + time.Duration(math.Round(fraction*float64(time.Second))), nil
}

func parseDurationText(text string) (time.Duration, error) {
	rest, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if rest == "" || len(text) > maxDurationLength {
		return 0, errNotDuration
	}
	if plainSeconds.MatchString(rest) {
		rest += "s"
	}
	var total time.Duration
	for rest != "" {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, errNotDuration
		}
		d, fits := parseTerm(term[1], term[2])
		total += d
		if !fits || total < 0 {
			return 0, errLongDuration
		}
		rest = rest[len(term[0]):]
	}
	if negative {
		total = -total
	}
	return total, nil
}

// parseTerm converts one number and its unit, and reports whether the result fits in a time.Duration.
func parseTerm(number, unit string) (d time.Duration, fits bool) {
	factor := max(hoursPerUnit[unit], 1)
	if factor > 1 {
		unit = "h"
	}
	d, err := time.ParseDuration(number + unit)
	return time.Duration(int64(d) * factor), err == nil && int64(d) <= math.MaxInt64/factor
}
