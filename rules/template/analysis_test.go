package template

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

func someTemplate(t *rapid.T, depth int) any {
	switch form := rapid.IntRange(0, 3).Draw(t, "form"); {
	case depth == 0 || form == 0:
		return rapid.SampledFrom([]string{
			"x", "${object.a}", "${object.b}", "${object.a.b}", "${object.no}", "${object.list}", "${map(object.list, .a)}",
			"<${object.key}>", "<${object.a}>", "${merge(object.a, object.b)}", "${object.a.a + 1}",
		}).Draw(t, "text")
	case form == 1:
		return []any{someTemplate(t, depth-1), someTemplate(t, depth-1)}
	}
	entries := map[string]any{}
	for range 2 {
		key := rapid.SampledFrom([]string{"a", "b", "selector", "${object.key}", "${object.b.b}"}).Draw(t, "key")
		entries[key] = someTemplate(t, depth-1)
	}
	return entries
}

func TestProjectionChangesNoResult(t *testing.T) {
	whole := decode(t,
		`{key: a, a: {a: 1, b: {a: 2, b: null}}, b: {a: {a: 3, b: 4}, b: b}, list: [{a: {a: 5, b: 6}, b: 7}, {}]}`)
	demands := []*fields.Set{
		fields.All(),
		fields.Of(),
		fields.Of(fields.Path{"a"}),
		fields.Of(fields.Path{"a", "b"}),
		fields.Of(fields.Path{"b", "a", "a"}),
	}
	rapid.Check(t, func(t *rapid.T) {
		written := someTemplate(t, 3)
		compiled, problems := Compile(written, scope, Options{Manifest: rapid.Bool().Draw(t, "manifest")})
		if problems != nil {
			t.Fatal(problems)
		}
		for _, demand := range demands {
			render := func(object any) string {
				v, err := compiled.Render(expression.NewEnv(expression.Values{"object": object}, time.Time{}))
				return fmt.Sprint(demand.Project(v), err)
			}
			reads := compiled.Reads(demand)[expression.Root{Variable: "object"}]
			if got, want := render(reads.Project(whole)), render(whole); got != want {
				t.Fatalf("%v\nreads %s for %s\n got %s\nwant %s", written, reads, demand, got, want)
			}
		}
	})
}
