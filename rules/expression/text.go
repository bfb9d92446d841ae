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
		Name: "string", Doc: "A number or a boolean as text. Nil, a list and a map are errors.",
		Example: `string(1000000)`, Result: `"1000000"`,
		parameters: []parameter{{"value", aScalar, shown}}, gives: kindText, call: firstArgument,
	},
	{
		Name: "upper", Doc: "The text in upper case.", Example: `upper("a")`, Result: `"A"`,
		parameters: oneText, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) { return strings.ToUpper(a.text(0)), nil },
	},
	{
		Name: "lower", Doc: "The text in lower case.", Example: `lower("A")`, Result: `"a"`,
		parameters: oneText, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) { return strings.ToLower(a.text(0)), nil },
	},
	{
		Name: "trim", Doc: "The text without white space, or those characters, at its ends.",
		Example: `trim(" a ")`, Result: `"a"`,
		parameters: []parameter{{"text", aText, shown}, {"characters?", aText, judged}}, gives: kindText,
		call: func(m *machine, a arguments) (any, error) {
			if len(a) == 1 {
				return strings.TrimSpace(a.text(0)), nil
			}
			m.scan(len(a.text(0)) * len(a.text(1)))
			return strings.Trim(a.text(0), a.text(1)), nil
		},
	},
	{
		Name: "trimPrefix", Doc: "The text without that start.", Example: `trimPrefix("v1.2", "v")`, Result: `"1.2"`,
		parameters: []parameter{{"text", aText, shown}, {"prefix", aText, judged}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) { return strings.TrimPrefix(a.text(0), a.text(1)), nil },
	},
	{
		Name: "trimSuffix", Doc: "The text without that end.", Example: `trimSuffix("a.yaml", ".yaml")`, Result: `"a"`,
		parameters: []parameter{{"text", aText, shown}, {"suffix", aText, judged}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) { return strings.TrimSuffix(a.text(0), a.text(1)), nil },
	},
	{
		Name: "hasPrefix", Doc: "The same as `text startsWith prefix`.", Example: `hasPrefix("kube-system", "kube-")`, Result: `true`,
		parameters: []parameter{{"text", orNil(aText), judged}, {"prefix", orNil(aText), judged}}, gives: kindBool,
		call: textTest(strings.HasPrefix),
	},
	{
		Name: "hasSuffix", Doc: "The same as `text endsWith suffix`.", Example: `hasSuffix(nil, "-dev")`, Result: `false`,
		parameters: []parameter{{"text", orNil(aText), judged}, {"suffix", orNil(aText), judged}}, gives: kindBool,
		call: textTest(strings.HasSuffix),
	},
	{
		Name: "indexOf", Doc: "How many characters come before the first `part`, or -1.", Example: `indexOf("a.b.c", ".")`, Result: `1`,
		parameters: textAndPart, gives: kindNumber, call: position(strings.Index),
	},
	{
		Name: "lastIndexOf", Doc: "The same for the last `part`.", Example: `lastIndexOf("a.b.c", ".")`, Result: `3`,
		parameters: textAndPart, gives: kindNumber, call: position(strings.LastIndex),
	},
	{
		Name: "split", Doc: "The pieces between separators, at most `count` of them.",
		Example: `split("a,b,c", ",", 2)`, Result: `["a","b,c"]`,
		parameters: splitting, gives: kindList, call: splitter(strings.SplitN),
	},
	{
		Name: "splitAfter", Doc: "The same, but each piece keeps its separator.",
		Example: `splitAfter("a,b", ",")`, Result: `["a,","b"]`,
		parameters: splitting, gives: kindList, call: splitter(strings.SplitAfterN),
	},
	{
		Name: "commaList", Doc: "The items of a comma-separated text, trimmed, without empty ones. Empty for nil.",
		Example: `commaList("a, b,,")`, Result: `["a","b"]`,
		parameters: []parameter{{"text", orNil(aText), shown}}, gives: kindList,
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
		Name: "join", Doc: "The items as one text.", Example: `join(["a", 1], "-")`, Result: `"a-1"`,
		parameters: []parameter{{"list", aList, shown}, {"separator?", aText, shown}}, gives: kindText, call: join,
	},
	{
		Name: "replace", Doc: "The text with every `old`, or the first `count`, replaced.",
		Example: `replace("a.b.c", ".", "-")`, Result: `"a-b-c"`,
		parameters: []parameter{{"text", aText, shown}, {"old", aText, judged}, {"new", aText, shown}, {"count?", anInteger, judged}},
		gives:      kindText,
		call: func(m *machine, a arguments) (any, error) {
			count := atMost(strings.Count(a.text(0), a.text(1)), optional(a, 3, int64(-1)))
			m.write(count * len(a.text(2)))
			return strings.Replace(a.text(0), a.text(1), a.text(2), count), nil
		},
	},
	{
		Name: "repeat", Doc: "The text that many times over.", Example: `repeat("ab", 2)`, Result: `"abab"`,
		parameters: []parameter{{"text", aText, shown}, {"count", aCount, judged}}, gives: kindText,
		call: func(m *machine, a arguments) (any, error) {
			count := atMost(maxBytes, a.integer(1))
			m.write(count * len(a.text(0)))
			return strings.Repeat(a.text(0), count), nil
		},
	},
	{
		Name: "dnsName",
		Doc: "The parts joined by hyphens, as a valid name of at most 63 characters. " +
			"A name that has to be cut or changed for that ends in a hash of the original, so that names stay distinct.",
		Example: `[dnsName("shop", 0), dnsName("Shop.example")]`, Result: `["shop-0","shop-example-5d804209"]`,
		parameters: []parameter{{"parts...", aScalar, shown}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			parts := make([]string, len(a))
			for i := range a {
				parts[i] = a.text(i)
			}
			return DNSName(parts...), nil
		},
	},
	{
		Name: "random", Doc: "That many cryptographically random letters and digits, from 1 to 4096. Only inside `create`.",
		Example: `len(random(32))`, Result: `32`,
		parameters: []parameter{{"count", anInteger, judged}}, gives: kindText, conceals: true, call: random,
	},
}

var (
	oneText     = []parameter{{"text", aText, shown}}
	textAndPart = []parameter{{"text", aText, judged}, {"part", aText, judged}}
	splitting   = []parameter{{"text", aText, shown}, {"separator", aText, judged}, {"count?", anInteger, judged}}
)

// atMost caps n, unless the limit is negative.
func atMost(n int, limit int64) int {
	if limit < 0 {
		return n
	}
	return int(min(int64(n), limit))
}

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
		m.write(bytesPerValue + len(texts[i]) + len(separator))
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
	m.spend(int(a.integer(0)) * stepsPerItem)
	text, choices := make([]byte, a.integer(0)), big.NewInt(int64(len(alphabet)))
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
