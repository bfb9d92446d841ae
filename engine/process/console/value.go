package console

import (
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pmezard/go-difflib/difflib"
)

// Inline gives the value of an expression in one line, as JSON. So text is quoted, and cannot be taken for a number.
func Inline(value any) string {
	// Such a value holds nothing that JSON cannot.
	data, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(data)
}

// Diff gives the lines in which two texts differ, with some around them. Each comes
// with its sign: "-", "+", or " " for one that both have and for the "..." of a gap.
func Diff(before, after []string, around int) iter.Seq2[string, string] {
	return func(yield func(sign, line string) bool) {
		more := true
		give := func(sign string, lines ...string) {
			for _, line := range lines {
				more = more && yield(sign, line)
			}
		}
		for i, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(around) {
			if i > 0 {
				give(" ", "...")
			}
			for _, op := range group {
				if op.Tag == 'e' {
					give(" ", before[op.I1:op.I2]...)
				} else {
					give("-", before[op.I1:op.I2]...)
					give("+", after[op.J1:op.J2]...)
				}
			}
		}
	}
}
