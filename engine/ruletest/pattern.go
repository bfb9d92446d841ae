package ruletest

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules/jsonvalue"
)

// keyword stands, in a pattern, for a whole class of values.
type keyword string

const (
	present   keyword = "(present)"
	absent    keyword = "(absent)"
	changed   keyword = "(changed)"
	unchanged keyword = "(unchanged)"
	// others, as an item of a list, allows more items.
	others keyword = "(others)"
)

func keywords() []string {
	return []string{string(present), string(absent), string(changed), string(unchanged), string(others)}
}

// glob is a text in which * stands for any characters.
type glob string

func (g glob) matches(text string) bool {
	parts := strings.Split(string(g), "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		var found bool
		_, text, found = strings.Cut(text, part)
		ok = ok && found
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// verdict says whether a value fits a pattern. Want and found are the two sides
// of a diff: they are equal wherever it fits, and hold nothing that the pattern ignores.
type verdict struct {
	fits        bool
	want, found any
}

func fitting(pattern any) verdict { return verdict{true, pattern, pattern} }

func misfit(pattern, found any) verdict {
	if found == nil {
		found = absent
	}
	return verdict{false, pattern, found}
}

// compare judges a value, which was another before the step. Nil is an absent value.
func compare(pattern, found, before any) verdict {
	fits := false
	switch pattern := pattern.(type) {
	case map[string]any:
		if entries, ok := found.(map[string]any); ok || found == nil && len(pattern) > 0 {
			return compareMap(pattern, entries, before)
		}
	case []any:
		if items, ok := found.([]any); ok || found == nil {
			return compareList(pattern, items, before)
		}
	case glob:
		text, ok := found.(string)
		fits = ok && pattern.matches(text)
	case keyword:
		return compareKeyword(pattern, found, before)
	default:
		fits = jsonvalue.Equal(pattern, found)
	}
	if fits {
		return fitting(pattern)
	}
	return misfit(pattern, found)
}

func compareKeyword(word keyword, found, before any) verdict {
	same := jsonvalue.Equal(found, before)
	switch {
	case word == absent && found == nil, word == present && found != nil, word == unchanged && same, word == changed && !same:
		return fitting(word)
	case word == changed:
		return misfit(word, unchanged)
	case word == unchanged && before != nil:
		return misfit(before, found)
	}
	return misfit(word, found)
}

func compareMap(pattern, found map[string]any, before any) verdict {
	earlier, _ := before.(map[string]any)
	fits, want, shown := true, map[string]any{}, map[string]any{}
	for key, entry := range pattern {
		part := compare(entry, found[key], earlier[key])
		fits, want[key], shown[key] = fits && part.fits, part.want, part.found
	}
	return verdict{fits, want, shown}
}

// compareList wants the same items in the same order, with more in between if the pattern has (others).
func compareList(pattern, found []any, before any) verdict {
	earlier, _ := before.([]any)
	judge := func(item any, i int) verdict {
		if i < len(earlier) {
			return compare(item, found[i], earlier[i])
		}
		return compare(item, found[i], nil)
	}
	wanted := withoutOthers(pattern)
	open := len(wanted) < len(pattern)
	if !open && len(wanted) == len(found) {
		fits, want, shown := true, []any{}, []any{}
		for i, item := range wanted {
			part := judge(item, i)
			fits, want, shown = fits && part.fits, append(want, part.want), append(shown, part.found)
		}
		return verdict{fits, want, shown}
	}
	shown := append([]any{}, found...)
	for i := range found {
		if len(wanted) > 0 && judge(wanted[0], i).fits {
			shown[i], wanted = wanted[0], wanted[1:]
		}
	}
	if open && len(wanted) == 0 {
		return fitting(pattern)
	}
	return misfit(pattern, shown)
}

// compareUnordered wants an item of its own for each pattern, in any order.
func compareUnordered(pattern, found []any) verdict {
	wanted := withoutOthers(pattern)
	// holder gives the pattern that has taken an item. A pattern gives its item up if it can take another.
	holder := map[int]int{}
	var take func(p int, tried map[int]bool) bool
	take = func(p int, tried map[int]bool) bool {
		for i, item := range found {
			if tried[i] || !compare(wanted[p], item, nil).fits {
				continue
			}
			tried[i] = true
			if other, taken := holder[i]; !taken || take(other, tried) {
				holder[i] = p
				return true
			}
		}
		return false
	}
	shown := []any{}
	for p := range wanted {
		if take(p, map[int]bool{}) {
			shown = append(shown, wanted[p])
		}
	}
	if len(shown) == len(wanted) && (len(wanted) < len(pattern) || len(wanted) == len(found)) {
		return fitting(pattern)
	}
	for i, item := range found {
		if _, taken := holder[i]; !taken {
			shown = append(shown, item)
		}
	}
	return misfit(pattern, shown)
}

func withoutOthers(pattern []any) []any {
	return slices.DeleteFunc(slices.Clone(pattern), func(item any) bool { return item == others })
}

// diff shows both sides as YAML: "-" marks what was expected, and "+" what was found.
func (v verdict) diff() string {
	lines := func(value any) []string {
		// Both sides hold only what JSON can.
		text, _ := yaml.Marshal(value)
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	var text strings.Builder
	for sign, line := range console.Diff(lines(v.want), lines(v.found), 6) {
		text.WriteString(sign + " " + line + "\n")
	}
	return text.String()
}
