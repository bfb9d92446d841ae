package console

import (
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Inline formats an expression's value as one line of JSON. Strings are quoted, so they cannot be mistaken for
// numbers.
func Inline(value any) string {
	// Every value of an expression can be encoded as JSON, so there is no error to handle.
	data, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(data)
}

// Diff yields the lines of a unified diff, with the given number of context lines. Each line comes with its sign: "-"
// if it is removed, "+" if it is added, and " " for context and for the "..." between hunks.
func Diff(before, after []string, context int) iter.Seq2[string, string] {
	return func(yield func(sign, line string) bool) {
		more := true
		emit := func(sign string, lines ...string) {
			for _, line := range lines {
				more = more && yield(sign, line)
			}
		}
		for i, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(context) {
			if i > 0 {
				emit(" ", "...")
			}
			for _, op := range group {
				if op.Tag == 'e' {
					emit(" ", before[op.I1:op.I2]...)
				} else {
					emit("-", before[op.I1:op.I2]...)
					emit("+", after[op.J1:op.J2]...)
				}
			}
		}
	}
}

// Age returns the time since a moment as kubectl shows it, or "" for the zero time. A moment that is still to come, as
// one from another machine's clock may be, is 0s old.
func Age(moment, now time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(now.Sub(moment), 0))
}
