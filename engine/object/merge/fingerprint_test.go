package merge

import (
	"hash/maphash"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/fields"
)

func pathNames(paths []fields.Path) string {
	var names []string
	for _, path := range paths {
		names = append(names, path.String())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestAFingerprintNamesWhatHasChanged(t *testing.T) {
	parse := func(text string) (manifest map[string]any) {
		if err := yaml.Unmarshal([]byte(text), &manifest); err != nil {
			t.Fatal(err)
		}
		return manifest
	}
	const before = `{a: 1, b: {c: x, d: true}, list: [{k: p}, {k: q}]}`
	for after, want := range map[string]string{
		before: "",
		`{a: 2, b: {c: x, d: false}, list: [{k: p}, {k: q}]}`:         "a b.d",
		`{a: "1", b: {c: x, d: true, e: {}}, list: [{k: p}, {k: q}]}`: "a b.e",
		`{a: 1, b: {c: true, d: x}, list: [{k: q}, {k: p}]}`:          "b.c b.d list.k",
	} {
		// Hashes collide for about one seed in ten thousand, and for two seeds practically never.
		var changed []fields.Path
		for _, seed := range []maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()} {
			changed = append(changed, FingerprintOf(seed, parse(before)).Changed(seed, parse(after))...)
		}
		if got := pathNames(changed); got != want {
			t.Errorf("%s: got %q, want %q", after, got, want)
		}
	}
}

func TestDroppedNamesTheFieldsThatAreNoLongerOwned(t *testing.T) {
	before := Ownership{all: ParseFieldSet(`{"f:a":{},"f:b":{".":{},"f:c":{}},"f:l":{"k:1":{"f:x":{}},"k:2":{}}}`)}
	after := Ownership{all: ParseFieldSet(`{"f:b":{"f:c":{},"f:new":{}},"f:l":{"k:1":{}}}`)}
	if got := pathNames(before.Dropped(after)); got != "a l l.x" {
		t.Errorf("got %q", got)
	}
}
