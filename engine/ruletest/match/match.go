// Package match compares objects with the patterns of a RuleTest, and shows the difference. A pattern is a JSON value
// that may contain Keywords and Globs. A map in a pattern ignores the keys that it does not mention.
package match

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Keyword is a placeholder in a pattern that matches a whole class of values.
type Keyword string

// These are the keywords that a pattern may contain.
const (
	Present   Keyword = "(present)"
	Absent    Keyword = "(absent)"
	Changed   Keyword = "(changed)"
	Unchanged Keyword = "(unchanged)"
	// Others, as an item of a list, allows further items.
	Others Keyword = "(others)"
)

// Keywords returns the text of every keyword.
func Keywords() []string {
	return []string{string(Present), string(Absent), string(Changed), string(Unchanged), string(Others)}
}

// Glob is a pattern for a string, in which * matches any characters.
type Glob string

// Matches reports whether the whole text matches.
func (g Glob) Matches(text string) bool {
	expression := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(string(g)), `\*`, ".*") + "$"
	matches, _ := regexp.MatchString(expression, text) // Quoted text always compiles.
	return matches
}

// Result says whether a value fits a pattern. Want and Found are the two sides of a diff: they are equal wherever the
// value fits, and leave out whatever the pattern ignores.
type Result struct {
	Fits        bool
	Want, Found any
}

// Fit returns the result for a value that fits a pattern.
func Fit(pattern any) Result { return Result{Fits: true, Want: pattern, Found: pattern} }

// Mismatch returns the result for a value that does not fit a pattern.
func Mismatch(pattern, found any) Result {
	if found == nil {
		found = Absent
	}
	return Result{Want: pattern, Found: found}
}

// Compare matches a value against a pattern. before is the value before the step, for (changed) and (unchanged). Nil
// stands for an absent value.
func Compare(pattern, found, before any) Result {
	switch pattern := pattern.(type) {
	case map[string]any:
		if entries, ok := found.(map[string]any); ok || found == nil && len(pattern) > 0 {
			return compareMap(pattern, entries, before)
		}
	case []any:
		if items, ok := found.([]any); ok || found == nil {
			return CompareList(pattern, items, before)
		}
	case Glob:
		if text, ok := found.(string); ok && pattern.Matches(text) {
			return Fit(pattern)
		}
	case Keyword:
		return compareKeyword(pattern, found, before)
	default:
		if jsonvalue.Equal(pattern, found) {
			return Fit(pattern)
		}
	}
	return Mismatch(pattern, found)
}

func compareKeyword(word Keyword, found, before any) Result {
	same := jsonvalue.Equal(found, before)
	switch {
	case word == Absent && found == nil, word == Present && found != nil,
		word == Unchanged && same, word == Changed && !same:
		return Fit(word)
	case word == Changed:
		return Mismatch(word, Unchanged)
	case word == Unchanged && before != nil:
		return Mismatch(before, found)
	}
	return Mismatch(word, found)
}

func compareMap(pattern, found map[string]any, before any) Result {
	earlier, _ := before.(map[string]any)
	fits := true
	want, shown := map[string]any{}, map[string]any{}
	for key, entry := range pattern {
		part := Compare(entry, found[key], earlier[key])
		fits = fits && part.Fits
		want[key], shown[key] = part.Want, part.Found
	}
	return Result{Fits: fits, Want: want, Found: shown}
}

// CompareList requires the same items in the same order. If the pattern contains (others), further items may lie
// between them.
func CompareList(pattern, found []any, before any) Result {
	earlier, _ := before.([]any)
	// An item that the list did not have before was absent.
	earlier = slices.Concat(earlier, make([]any, len(found)))
	wanted := withoutOthers(pattern)
	open := len(wanted) < len(pattern)
	if !open && len(wanted) == len(found) {
		fits := true
		want, shown := []any{}, []any{}
		for i, item := range wanted {
			part := Compare(item, found[i], earlier[i])
			fits = fits && part.Fits
			want = append(want, part.Want)
			shown = append(shown, part.Found)
		}
		return Result{Fits: fits, Want: want, Found: shown}
	}
	shown := append([]any{}, found...)
	for i := range found {
		if len(wanted) > 0 && Compare(wanted[0], found[i], earlier[i]).Fits {
			shown[i] = wanted[0]
			wanted = wanted[1:]
		}
	}
	if open && len(wanted) == 0 {
		return Fit(pattern)
	}
	return Mismatch(pattern, shown)
}

// CompareUnordered requires a distinct item for each pattern, in any order.
func CompareUnordered(pattern, found []any) Result {
	wanted := withoutOthers(pattern)
	// This is bipartite matching by augmenting paths. holder maps an item to the pattern that has taken it, and a
	// pattern gives its item up if it can take another.
	holder := map[int]int{}
	var take func(p int, tried map[int]bool) bool
	take = func(p int, tried map[int]bool) bool {
		for i, item := range found {
			if tried[i] || !Compare(wanted[p], item, nil).Fits {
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
		return Fit(pattern)
	}
	for i, item := range found {
		if _, taken := holder[i]; !taken {
			shown = append(shown, item)
		}
	}
	return Mismatch(pattern, shown)
}

func withoutOthers(pattern []any) []any {
	return slices.DeleteFunc(slices.Clone(pattern), func(item any) bool { return item == Others })
}

// Diff shows both sides as YAML, with "-" for what was expected and "+" for what was found.
func (v Result) Diff() string {
	lines := func(value any) []string {
		// Both sides hold only JSON values, so this cannot fail.
		text, _ := yaml.Marshal(value)
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	var text strings.Builder
	for sign, line := range console.Diff(lines(v.Want), lines(v.Found), 6) {
		text.WriteString(sign + " " + line + "\n")
	}
	return text.String()
}
