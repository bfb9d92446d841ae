package expression

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"strings"
	"unicode/utf8"

	"windvane.dev/windvane/rules/jsonvalue"
)

var textFunctions = []*Function{
	{
		Name:       "string",
		Doc:        "A number or a boolean converted to a string. Nil, a list and a map are errors.",
		Example:    `string(1000000)`,
		Result:     `"1000000"`,
		parameters: []parameter{{name: "value", accepts: aScalar, flow: disclosesShape}},
		returns:    kindText,
		call:       firstArgument,
	},
	{
		Name:       "upper",
		Doc:        "The string in upper case.",
		Example:    `upper("a")`,
		Result:     `"A"`,
		parameters: textParam,
		returns:    kindText,
		call:       mapText(strings.ToUpper),
	},
	{
		Name:       "lower",
		Doc:        "The string in lower case.",
		Example:    `lower("A")`,
		Result:     `"a"`,
		parameters: textParam,
		returns:    kindText,
		call:       mapText(strings.ToLower),
	},
	{
		Name:    "trim",
		Doc:     "The string without leading and trailing white space, or else without leading and trailing `characters`.",
		Example: `trim(" a ")`,
		Result:  `"a"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "characters?", accepts: aText, flow: readsShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			if len(a) == 1 {
				return strings.TrimSpace(a.text(0)), nil
			}
			m.chargeRead(len(a.text(0)) * len(a.text(1)))
			return strings.Trim(a.text(0), a.text(1)), nil
		},
	},
	{
		Name:    "trimPrefix",
		Doc:     "The string without the prefix.",
		Example: `trimPrefix("v1.2", "v")`,
		Result:  `"1.2"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "prefix", accepts: aText, flow: readsShape},
		},
		returns: kindText,
		call:    func(_ *machine, a arguments) (any, error) { return strings.TrimPrefix(a.text(0), a.text(1)), nil },
	},
	{
		Name:    "trimSuffix",
		Doc:     "The string without the suffix.",
		Example: `trimSuffix("a.yaml", ".yaml")`,
		Result:  `"a"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "suffix", accepts: aText, flow: readsShape},
		},
		returns: kindText,
		call:    func(_ *machine, a arguments) (any, error) { return strings.TrimSuffix(a.text(0), a.text(1)), nil },
	},
	{
		Name:    "hasPrefix",
		Doc:     "The same as `text startsWith prefix`.",
		Example: `hasPrefix("kube-system", "kube-")`,
		Result:  `true`,
		parameters: []parameter{
			{name: "text", accepts: orNil(aText), flow: readsShape},
			{name: "prefix", accepts: orNil(aText), flow: readsShape},
		},
		returns: kindBool,
		call:    textTest(strings.HasPrefix),
	},
	{
		Name:    "hasSuffix",
		Doc:     "The same as `text endsWith suffix`.",
		Example: `hasSuffix(nil, "-dev")`,
		Result:  `false`,
		parameters: []parameter{
			{name: "text", accepts: orNil(aText), flow: readsShape},
			{name: "suffix", accepts: orNil(aText), flow: readsShape},
		},
		returns: kindBool,
		call:    textTest(strings.HasSuffix),
	},
	{
		Name:       "indexOf",
		Doc:        "The position of the first occurrence of `part`, in characters, or -1.",
		Example:    `indexOf("a.b.c", ".")`,
		Result:     `1`,
		parameters: searchParams,
		returns:    kindNumber,
		call:       position(strings.Index),
	},
	{
		Name:       "lastIndexOf",
		Doc:        "The position of the last occurrence of `part`, in characters, or -1.",
		Example:    `lastIndexOf("a.b.c", ".")`,
		Result:     `3`,
		parameters: searchParams,
		returns:    kindNumber,
		call:       position(strings.LastIndex),
	},
	{
		Name:       "split",
		Doc:        "The substrings between the separators, at most `count` of them.",
		Example:    `split("a,b,c", ",", 2)`,
		Result:     `["a","b,c"]`,
		parameters: splitParams,
		returns:    kindList,
		call:       splitter(strings.SplitN),
	},
	{
		Name:       "splitAfter",
		Doc:        "The same as `split`, but each substring keeps its separator.",
		Example:    `splitAfter("a,b", ",")`,
		Result:     `["a,","b"]`,
		parameters: splitParams,
		returns:    kindList,
		call:       splitter(strings.SplitAfterN),
	},
	{
		Name:       "commaList",
		Doc:        "The items of a comma-separated string, trimmed and without empty ones. It is an empty list for nil.",
		Example:    `commaList("a, b,,")`,
		Result:     `["a","b"]`,
		parameters: []parameter{{name: "text", accepts: orNil(aText), flow: disclosesShape}},
		returns:    kindList,
		call: func(m *machine, a arguments) (any, error) {
			text, _ := a[0].(string)
			items := m.newList(strings.Count(text, ",") + 1)
			for item := range strings.SplitSeq(text, ",") {
				if item = strings.TrimSpace(item); item != "" {
					items = append(items, item)
				}
			}
			return items, nil
		},
	},
	{
		Name:    "join",
		Doc:     "The items joined into one string.",
		Example: `join(["a", 1], "-")`,
		Result:  `"a-1"`,
		parameters: []parameter{
			{name: "list", accepts: aList, flow: disclosesShape},
			{name: "separator?", accepts: aText, flow: disclosesShape},
		},
		returns: kindText,
		call:    join,
	},
	{
		Name:    "replace",
		Doc:     "The string with every occurrence of `old`, or only the first `count`, replaced by `new`.",
		Example: `replace("a.b.c", ".", "-")`,
		Result:  `"a-b-c"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "old", accepts: aText, flow: readsShape},
			{name: "new", accepts: aText, flow: disclosesShape},
			{name: "count?", accepts: anInteger, flow: readsShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			count := atMost(strings.Count(a.text(0), a.text(1)), optional(a, 3, int64(-1)))
			m.chargeWrite(count * len(a.text(2)))
			return strings.Replace(a.text(0), a.text(1), a.text(2), count), nil
		},
	},
	{
		Name:    "repeat",
		Doc:     "The string repeated `count` times.",
		Example: `repeat("ab", 2)`,
		Result:  `"abab"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "count", accepts: aCount, flow: readsShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			count := atMost(maxBytes, a.integer(1))
			m.chargeWrite(count * len(a.text(0)))
			return strings.Repeat(a.text(0), count), nil
		},
	},
	{
		Name: "dnsName",
		Doc: "The parts joined with hyphens, as a valid DNS label of at most 63 characters. " +
			"A name that has to be truncated or sanitized ends in a hash of the original, so that names stay distinct.",
		Example:    `[dnsName("shop", 0), dnsName("Shop.example")]`,
		Result:     `["shop-0","shop-example-5d804209"]`,
		parameters: []parameter{{name: "parts...", accepts: aScalar, flow: disclosesShape}},
		returns:    kindText,
		call: func(_ *machine, a arguments) (any, error) {
			parts := make([]string, len(a))
			for i := range a {
				parts[i] = a.text(i)
			}
			return DNSName(parts...), nil
		},
	},
	{
		Name: "random",
		Doc: "A string of `count` cryptographically random letters and digits, where `count` is from 1 to " +
			"4096. It is allowed only inside `create`.",
		Example:       `len(random(32))`,
		Result:        `32`,
		parameters:    []parameter{{name: "count", accepts: anInteger, flow: readsShape}},
		returns:       kindText,
		returnsSecret: true,
		call:          random,
	},
}

var (
	textParam    = []parameter{{name: "text", accepts: aText, flow: disclosesShape}}
	searchParams = []parameter{
		{name: "text", accepts: aText, flow: readsShape},
		{name: "part", accepts: aText, flow: readsShape},
	}
	splitParams = []parameter{
		{name: "text", accepts: aText, flow: disclosesShape},
		{name: "separator", accepts: aText, flow: readsShape},
		{name: "count?", accepts: anInteger, flow: readsShape},
	}
)

func mapText(f func(string) string) implementation {
	return func(_ *machine, a arguments) (any, error) { return f(a.text(0)), nil }
}

// atMost returns the smaller of n and limit. A negative limit means no limit.
func atMost(n int, limit int64) int {
	if limit < 0 {
		return n
	}
	return int(min(int64(n), limit))
}

// position builds indexOf or lastIndexOf, which count characters where find counts bytes.
func position(find func(text, part string) int) implementation {
	return func(_ *machine, a arguments) (any, error) {
		i := find(a.text(0), a.text(1))
		if i < 0 {
			return int64(-1), nil
		}
		return int64(utf8.RuneCountInString(a.text(0)[:i])), nil
	}
}

func splitter(split func(text, separator string, count int) []string) implementation {
	return func(m *machine, a arguments) (any, error) {
		count := atMost(strings.Count(a.text(0), a.text(1))+1, optional(a, 2, int64(-1)))
		pieces := m.newList(count)
		for _, piece := range split(a.text(0), a.text(1), count) {
			pieces = append(pieces, piece)
		}
		return pieces, nil
	}
}

func join(m *machine, a arguments) (any, error) {
	separator := optional(a, 1, "")
	texts := make([]string, len(a.list(0)))
	for i, item := range a.list(0) {
		var err error
		if texts[i], err = jsonvalue.FormatScalar(item); err != nil {
			return nil, fmt.Errorf("item %d %w", i, err)
		}
		m.chargeWrite(bytesPerValue + len(texts[i]) + len(separator))
	}
	return strings.Join(texts, separator), nil
}

func random(m *machine, a arguments) (any, error) {
	const (
		alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
		longest  = 4096
	)
	if a.integer(0) < 1 || a.integer(0) > longest {
		return nil, fmt.Errorf("the count must be from 1 to %d", longest)
	}
	m.charge(int(a.integer(0)) * stepsPerItem)
	text := make([]byte, a.integer(0))
	choices := big.NewInt(int64(len(alphabet)))
	for i := range text {
		choice, err := rand.Int(rand.Reader, choices)
		if err != nil {
			return nil, err
		}
		text[i] = alphabet[choice.Int64()]
	}
	m.env.MarkSecret(string(text))
	return string(text), nil
}
