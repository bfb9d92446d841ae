package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

var patternFunctions = []*Function{
	{
		Name: "glob", Doc: "Whether all of the text fits a pattern in which `*` is any characters and `?` is one. False for nil.",
		Example: `glob("team-a", "team-*")`, Result: `true`,
		parameters: []parameter{{"text", orNil(aText), judged}, {"pattern", orNil(aGlob), judged}}, gives: kindBool, call: matches,
	},
	{
		Name: "regexFind", Doc: "The first match of an [RE2](https://github.com/google/re2/wiki/Syntax) pattern, or nil.",
		Example: `regexFind("shop:1.24", "[0-9.]+$")`, Result: `"1.24"`,
		parameters: []parameter{{"text", aText, shown}, {"pattern", aPattern, judged}}, gives: kindText,
		call: func(m *machine, a arguments) (any, error) {
			at := m.pattern(a).FindStringIndex(a.text(0))
			if at == nil {
				return nil, nil
			}
			return a.text(0)[at[0]:at[1]], nil
		},
	},
	{
		Name: "regexReplace", Doc: "The text with every match replaced. `$1` in the replacement is the first group.",
		Example: `regexReplace("shop:1.24", "^(.*):.*$", "$1:latest")`, Result: `"shop:latest"`,
		parameters: []parameter{{"text", aText, shown}, {"pattern", aPattern, judged}, {"replacement", aText, shown}},
		gives:      kindText,
		call: func(m *machine, a arguments) (any, error) {
			re, groups := m.pattern(a), strings.Count(a.text(2), "$")
			// A first run pays for the growth before any of it happens.
			re.ReplaceAllStringFunc(a.text(0), func(match string) string {
				m.write(bytesPerValue + len(a.text(2)) + groups*len(match))
				return ""
			})
			return re.ReplaceAllString(a.text(0), a.text(2)), nil
		},
	},
}

const maxPattern = 50_000

// pattern is a regular expression, with the size that the time of a match is proportional to.
type pattern struct {
	*regexp.Regexp
	size int
}

var (
	aPattern = parsed("a regular expression", compilePattern)
	aGlob    = parsed("a pattern", func(glob string) (*pattern, error) {
		return compilePattern("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob)) + "$")
	})
)

func compilePattern(text string) (*pattern, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size := patternSize(tree)
	if size > maxPattern {
		return nil, limitError(fmt.Sprintf("is over the limit of %d terms for a pattern, with its repeats written out", maxPattern))
	}
	re, err := regexp.Compile(text)
	return &pattern{re, size}, err
}

func patternSize(re *syntax.Regexp) int {
	size := 1
	for _, sub := range re.Sub {
		size += patternSize(sub)
	}
	if re.Op == syntax.OpLiteral {
		size += len(re.Rune)
	}
	return size * max(1, re.Min, re.Max)
}

// pattern returns the second argument, and pays for running it over the first.
func (m *machine) pattern(a arguments) *pattern {
	p := a[1].(*pattern)
	m.scan((bytesReadPerStep + len(a.text(0))) * p.size)
	return p
}

func matches(m *machine, a arguments) (any, error) {
	return a[0] != nil && a[1] != nil && m.pattern(a).MatchString(a.text(0)), nil
}
