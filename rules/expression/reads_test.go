package expression

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/rules/fields"
)

func describe(roots map[Root]*fields.Set) string {
	var parts []string
	for root, set := range roots {
		parts = append(parts, fmt.Sprintf("%s: %s", root, set))
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

func TestReadsAreNarrow(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{`object.spec.a ?? object.b`, `object: b, spec.a`},
		{`object.spec != nil && "k" in object.labels`, `object: labels.k{}, spec{}`},
		{`map(filter(related.pods, .spec.on), .metadata.uid)`, `related.pods: metadata.uid, spec.on{}`},
		{`let s = object.spec; s.a + s.b[0].c`, `object: spec.a{}, spec.b.c{}`},
		{`len(related.pods) + len(filter(item, .a))`, `item: a{}; related.pods: {}`},
		{`len(object.data)`, `object: data`},
		{`object.data[item]`, `item: {}; object: data`},
		{`object.list[index].a`, `index: {}; object: list.a`},
		{`pick(object.metadata, ["name"], "uid")`, `object: metadata.name, metadata.uid`},
		{`merge(object.a, {b: item}).b.c`, `item: c; object: a.b.c`},
		{`{a: object.a, b: object.b}.a`, `object: a, b{}`},
		{`first(sortBy(concat(item, object.l), .t)).n`, `item: n, t{}; object: l.n, l.t{}`},
		{`groupBy(item, .k).x[0].n`, `item: k{}, n`},
		{`condition(object, "Ready").status`, `object: status.conditions.status, status.conditions.type`},
		{`secret(related.account, "token")`, `related.account: data.token`},
		{`selects("a=b,c", object)`, `object: metadata.labels.a, metadata.labels.c`},
		{`changed("spec.a") || labelsChanged(["t"])`, `object: metadata.labels.t, spec.a; old: metadata.labels.t, spec.a`},
		{
			`ready(item)`,
			`item: apiVersion, kind, metadata.creationTimestamp, metadata.deletionTimestamp, metadata.generation, ` +
				`spec.clusterIP, spec.progressDeadlineSeconds, spec.replicas, spec.type, spec.updateStrategy, status`,
		},
	} {
		if got := describe(compile(t, c.source).Reads(fields.All())); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestDiscloses(t *testing.T) {
	for source, want := range map[string]string{
		`[hash(object.data), len(object.data), keys(object.data), object.data.a == "x"]`: `object: data{}`,
		`map(fromJSON(secret(item, "k")), keys(.a))`:                                     `item: data.k`,
		`map(filter(item, .data.a != nil), .metadata.name)`:                              `item: metadata.name`,
		`object.data.a ? item : upper(object.data.b)`:                                    `item: *; object: data.b{}`,
		`keys(fromJSON(secret(item, "k")))`:                                              `item: data.k`,
		`{a: object.data, b: item}.b`:                                                    `item: *`,
	} {
		if got := describe(compile(t, source).Discloses(fields.All())); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestOrigins(t *testing.T) {
	for source, want := range map[string]string{
		`filter(related.pods, .x)[0] ?? object`: `[object related.pods]`, `concat([item], vars.labels)`: `[item vars.labels]`,
		`object.spec.manifests`: `[]`, `toJSON(object)`: `[]`, `map(related.pods, .spec)`: `[]`,
	} {
		if got := fmt.Sprint(compile(t, source).Origins()); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func spell(references []Reference) string {
	var paths []string
	for _, r := range references {
		path := r.String()
		for _, step := range r.Steps {
			if step.Item {
				path += "[]"
			} else {
				path += "." + step.Key
			}
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestReferences(t *testing.T) {
	for source, want := range map[string]string{
		`find(related.pods, .spec.on)?.status`:    `related.pods[].spec.on related.pods[].status`,
		`let s = object.spec ?? {}; s.ports[0].n`: `object.spec object.spec.ports[].n`,
		`(object.a ?? object.b).c`:                `object.a object.b`,
		`condition(item, "Ready").reason`:         `item.status.conditions[].reason`,
		`changed("spec.a")`:                       `object object.spec.a old`,
	} {
		if got := spell(compile(t, source).References()); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
	const source = `${"é" + object.spec.replcas}`
	if steps := compile(t, source).References()[0].Steps; !strings.HasPrefix(source[steps[1].Offset:], "replcas") {
		t.Errorf("got %+v", steps)
	}
	for _, c := range []struct{ source, want string }{
		{`item ? filter(related.pods, .x) : concat(object.l, [])`, `object.l related.pods true`},
		{`item[0] ?? 1`, `item[] false`},
	} {
		if paths, complete := compile(t, c.source).Results(); fmt.Sprint(spell(paths), " ", complete) != c.want {
			t.Errorf("%s: got %s, %v", c.source, spell(paths), complete)
		}
	}
}

func TestNeedsChange(t *testing.T) {
	for _, c := range []struct {
		source string
		want   bool
	}{
		{`false`, true},
		{`changed("a")`, true},
		{`${labelsChanged() or annotationsChanged("a")}`, true},
		{`object.a && (changed("a") || false)`, true},
		{`true`, false},
		{`!changed("a")`, false},
		{`changed("a") || object.a`, false},
		{`object.a != old.a`, false},
	} {
		if got := compile(t, c.source).NeedsChange(); got != c.want {
			t.Errorf("%s: got %v", c.source, got)
		}
	}
}
