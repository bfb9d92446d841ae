package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

var patternFunctions = []*Function{
	{
		Name: "glob",
		Doc: "True if the whole string matches the pattern, in which `*` matches any characters and `?` matches one. " +
			"False for nil.",
		Example: `glob("team-a", "team-*")`,
		Result:  `true`,
		parameters: []parameter{
			{name: "text", accepts: orNil(aText), flow: readsShape},
			{name: "pattern", accepts: orNil(aGlob), flow: readsShape},
		},
		returns: kindBool,
		call:    matches,
	},
	{
		Name:    "regexFind",
		Doc:     "The first match of an [RE2](https://github.com/google/re2/wiki/Syntax) pattern, or nil.",
		Example: `regexFind("shop:1.24", "[0-9.]+$")`,
		Result:  `"1.24"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "pattern", accepts: aPattern, flow: readsShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			at := m.chargePattern(a).FindStringIndex(a.text(0))
			if at == nil {
				return nil, nil
			}
			return a.text(0)[at[0]:at[1]], nil
		},
	},
	{
		Name:    "regexFindAll",
		Doc:     "Every match of the pattern, from left to right.",
		Example: `regexFindAll("80, 443", "[0-9]+")`,
		Result:  `["80","443"]`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "pattern", accepts: aPattern, flow: readsShape},
		},
		returns: kindList,
		call:    regexFindAll,
	},
	{
		Name: "regexReplace",
		Doc: "The string with every match replaced. In the replacement, `$1` is the first capture group, " +
			"`${name}` is a named group, and `$$` is a dollar sign. Referring to a group that the pattern does not have is " +
			"an error.",
		Example: `regexReplace("shop:1.24", "^(.*):.*$", "$1:latest")`,
		Result:  `"shop:latest"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "pattern", accepts: aPattern, flow: readsShape},
			{name: "replacement", accepts: aReplacement, flow: disclosesShape},
		},
		returns: kindText,
		call:    regexReplace,
	},
}

// maxPattern limits the size of a regular expression, as patternSize measures it.
const maxPattern = 50_000

// pattern is a compiled regular expression. The time of a match is proportional to size times the length of the input.
type pattern struct {
	*regexp.Regexp
	size int
	// afterRune returns the pattern with any one character before it.
	afterRune func() (*regexp.Regexp, error)
}

var (
	aPattern = parsedText("a regular expression", compilePattern)
	aGlob    = parsedText("a pattern", func(glob string) (*pattern, error) {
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
		return nil, limitError(fmt.Sprintf("is over the limit of %d terms for a pattern, with its repeats written out",
			maxPattern))
	}
	re, err := regexp.Compile(text)
	afterRune := sync.OnceValues(func() (*regexp.Regexp, error) {
		return regexp.Compile("(?s:.)(?:" + tree.String() + ")")
	})
	return &pattern{Regexp: re, size: size, afterRune: afterRune}, err
}

// patternSize counts the terms of a regular expression, with counted repetitions such as x{100} expanded.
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

// chargePattern charges for matching the pattern in a[1] against the string in a[0], and returns the pattern.
func (m *machine) chargePattern(a arguments) *pattern {
	p := a[1].(*pattern)
	m.chargeRead((bytesReadPerStep + len(a.text(0))) * p.size)
	return p
}

func matches(m *machine, a arguments) (any, error) {
	return a[0] != nil && a[1] != nil && m.chargePattern(a).MatchString(a.text(0)), nil
}

// chargeAllMatches is chargePattern for a search of every match. The search for one can read far beyond its end, as it
// does for a.*b|a, and the next search reads that text again. So this makes the searches once, to charge for what each
// has read in vain.
func (m *machine) chargeAllMatches(a arguments) (*pattern, error) {
	const (
		// lookAhead is how far a search may read beyond its match at no charge.
		lookAhead = 64
		// weight makes the limit stop a search that keeps reading in vain within about as long as it stops a loop.
		weight = 16
	)
	p, text := m.chargePattern(a), a.text(0)
	var reader strings.Reader
	for start := 0; len(text)-start > lookAhead; {
		search, from := p.Regexp, start
		if start > 0 {
			// A later search begins one character early, because ^ and \b depend on that.
			var err error
			if search, err = p.afterRune(); err != nil {
				return nil, err
			}
			_, width := utf8.DecodeLastRuneInString(text[:start])
			from -= width
		}
		reader.Reset(text[from:])
		match := search.FindReaderIndex(&reader)
		if match == nil {
			break
		}
		end, read := from+match[1], len(text)-reader.Len()
		m.chargeRead(bytesReadPerStep + max(0, read-end-lookAhead)*p.size*weight)
		_, width := utf8.DecodeRuneInString(text[start:])
		start = max(end, start+width)
	}
	return p, nil
}

// regexFindAll looks for only one match more than the budget allows.
func regexFindAll(m *machine, a arguments) (any, error) {
	p, err := m.chargeAllMatches(a)
	if err != nil {
		return nil, err
	}
	found := p.FindAllString(a.text(0), (maxSteps-m.steps)/stepsPerItem+1)
	list := m.newList(len(found))
	for _, match := range found {
		list = append(list, match)
	}
	return list, nil
}

// replacement is a template for Regexp.Expand, with the names and numbers of the capture groups that it refers to.
type replacement struct {
	template string
	groups   []string
}

var (
	// groupReference matches $$, $1, $name and ${name}. It reads $1_old as group 1 followed by "_old", whereas
	// Regexp.Expand would look for a group named "1_old".
	groupReference = regexp.MustCompile(`\$(\$|\d+|[\pL\p{Nd}_]+|\{[\pL\p{Nd}_]+\})`)

	// aReplacement puts braces around every group reference, so that Regexp.Expand reads it the same way.
	aReplacement = parsedText("text", func(text string) (*replacement, error) {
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

// has reports whether the pattern has a capture group with that name or number.
func (p *pattern) has(group string) bool {
	if group[0] < '0' || group[0] > '9' {
		return p.SubexpIndex(group) >= 0
	}
	// Regexp.Expand treats a number with a leading zero, such as 01, as a name.
	number, err := strconv.Atoi(group)
	return err == nil && number <= p.NumSubexp() && (group[0] != '0' || group == "0")
}

func regexReplace(m *machine, a arguments) (any, error) {
	p, err := m.chargeAllMatches(a)
	if err != nil {
		return nil, err
	}
	r := a[2].(*replacement)
	for _, group := range r.groups {
		if !p.has(group) {
			return nil, errors.New("the replacement names a group that the pattern lacks; for a dollar sign, write $$")
		}
	}
	// Charge for every replacement in a first run that produces nothing, before a possibly huge result is allocated.
	p.ReplaceAllStringFunc(a.text(0), func(match string) string {
		m.chargeWrite(bytesPerValue + len(r.template) + len(r.groups)*len(match))
		return ""
	})
	return p.ReplaceAllString(a.text(0), r.template), nil
}
