package expression

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// ParseDuration reads a number of seconds, or a text such as 90s, 1h30m, 2d or 1w. It refuses a negative one.
func ParseDuration(v any) (time.Duration, error) {
	d, err := toDuration(v)
	if err != nil {
		return 0, fmt.Errorf("the value %w", err)
	}
	return d, nil
}

func toDuration(v any) (time.Duration, error) {
	d, err := toOffset(v)
	if d < 0 {
		return 0, errors.New("is a negative duration")
	}
	return d, err
}

var (
	errLongDuration = errors.New("is over the limit of 290 years for a duration")

	plainSeconds = regexp.MustCompile(`^\d+(\.\d+)?$`)
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)(ns|us|µs|ms|s|m|h|d|w)`)
)

// toOffset reads a duration that may be negative.
func toOffset(v any) (time.Duration, error) {
	const want, longest = "a duration such as 90s, 1h30m or 2d", 256
	if kindOf(v) == kindNumber {
		if math.Abs(toFloat(v)) >= float64(math.MaxInt64/time.Second) {
			return 0, errLongDuration
		}
		whole, fraction := math.Modf(toFloat(v))
		return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*float64(time.Second))), nil
	}
	text, ok := v.(string)
	if !ok {
		return 0, mismatch(v, want)
	}
	if len(text) > longest {
		return 0, invalid(want, nil)
	}
	rest, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if plainSeconds.MatchString(rest) {
		rest += "s"
	}
	var total time.Duration
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, invalid(want, nil)
		}
		d, ok := termDuration(term[1], term[2])
		if total += d; !ok || total < 0 {
			return 0, errLongDuration
		}
		if rest = rest[len(term[0]):]; rest == "" {
			break
		}
	}
	if negative {
		total = -total
	}
	return total, nil
}

func termDuration(number, unit string) (d time.Duration, fits bool) {
	times := time.Duration(1)
	switch unit {
	case "d":
		unit, times = "h", 24
	case "w":
		unit, times = "h", 7*24
	}
	d, err := time.ParseDuration(number + unit)
	return d * times, err == nil && d <= math.MaxInt64/times //nolint:durationcheck // times is a count.
}
