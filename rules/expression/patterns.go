package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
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
		Name: "regexReplace",
		Doc: "The text with every match replaced. In the replacement, `$1` is the first group, `${name}` a named one, and `$$` a dollar sign. " +
			"A group that the pattern lacks is an error.",
		Example: `regexReplace("shop:1.24", "^(.*):.*$", "$1:latest")`, Result: `"shop:latest"`,
		parameters: []parameter{{"text", aText, shown}, {"pattern", aPattern, judged}, {"replacement", aReplacement, shown}},
		gives:      kindText,
		call:       regexReplace,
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

// replacement is a template for Regexp.Expand, with the groups that it names.
type replacement struct {
	template string
	groups   []string
}

var (
	// groupReference ends a number at its last digit. To Regexp.Expand, $1_old names the group 1_old.
	groupReference = regexp.MustCompile(`\$(\$|\d+|[\pL\p{Nd}_]+|\{[\pL\p{Nd}_]+\})`)

	aReplacement = parsed("text", func(text string) (*replacement, error) {
		r := &replacement{}
		r.template = groupReference.ReplaceAllStringFunc(text, func(reference string) string {
			if reference == "$$" {
				return reference
			}
			group := strings.Trim(reference, "${}")
			r.groups = append(r.groups, group)
			return "${" + group + "}"
		})
		return r, nil
	})
)

func (p *pattern) has(group string) bool {
	if group[0] < '0' || group[0] > '9' {
		return p.SubexpIndex(group) >= 0
	}
	// Regexp.Expand takes 01 for a name.
	number, err := strconv.Atoi(group)
	return err == nil && number <= p.NumSubexp() && (group[0] != '0' || group == "0")
}

func regexReplace(m *machine, a arguments) (any, error) {
	p, r := m.pattern(a), a[2].(*replacement)
	for _, group := range r.groups {
		if !p.has(group) {
			return nil, errors.New("the replacement names a group that the pattern lacks; for a dollar sign, write $$")
		}
	}
	// A first run pays for the growth before any of it happens.
	p.ReplaceAllStringFunc(a.text(0), func(match string) string {
		m.write(bytesPerValue + len(r.template) + len(r.groups)*len(match))
		return ""
	})
	return p.ReplaceAllString(a.text(0), r.template), nil
}
