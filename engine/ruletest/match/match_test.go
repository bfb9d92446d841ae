package match

import (
	"testing"
)

func TestPatterns(t *testing.T) {
	list := func(items ...any) []any { return items }
	for _, c := range []struct {
		pattern, found any
		fits           bool
	}{
		{list("a", "b"), list("a", "b"), true},
		{list("b", "a"), list("a", "b"), false},
		{list("a"), list("a", "b"), false},
		{list("b", Others), list("a", "b", "c"), true},
		{list("c", "a", Others), list("a", "b", "c"), false},
		{list("a", "a", Others), list("a", "b"), false},
		{list(), nil, true},
		{list(Present), nil, false},
		{map[string]any{}, nil, false},
		{map[string]any{"a": Absent}, nil, true},
		{map[string]any{"a": Absent}, "text", false},
		{Present, false, true},
		{Glob("a*b*c"), "abc", true},
		{Glob("a*a"), "a", false},
		{Glob("a"), "ab", false},
		{Glob("*b*"), "a/b\nc", true},
	} {
		if v := Compare(c.pattern, c.found, nil); v.Fits != c.fits || (v.Diff() == "") != c.fits {
			t.Errorf("%v against %v: fits is %v, with the diff:\n%s", c.pattern, c.found, v.Fits, v.Diff())
		}
	}
	if !CompareUnordered(list(Glob("a*"), Glob("ab")), list("ab", "ac")).Fits {
		t.Error("a wide pattern kept the only item that a narrow one fits")
	}
}
