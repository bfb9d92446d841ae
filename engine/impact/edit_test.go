package impact

import (
	"strings"
	"testing"

	"windvane.dev/windvane/rules"
)

func load(t *testing.T, spec string) *rules.Rule {
	t.Helper()
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:" +
		strings.ReplaceAll(spec, "\n", "\n  ")
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	return set.Rules[0]
}

func TestHarmless(t *testing.T) {
	const spec = `
watch: {apiVersion: v1, kind: Pod}
vars: {tier: web, wanted: true, text: one}
match: object.metadata.labels.tier == vars.tier
actions:
  - {name: first, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {k: "${vars.text}"}}}
  - wait: actions.first != nil
  - {name: second, when: vars.wanted, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: second}}}
`
	for _, c := range []struct {
		from, to string
		// both puts the replacement in both revisions. They then differ only in the value of vars.text.
		both, want bool
	}{
		{from: "text: one", to: "text: two", want: true},
		{
			from: "actions:\n",
			to:   "actions:\n  - {name: new, create: {apiVersion: v1, kind: Secret, metadata: {name: new}}}\n",
		},
		{
			from: "second}}}\n",
			to:   "second}}}\n  - {name: new, create: {apiVersion: v1, kind: Secret, metadata: {name: new}}}\n",
			want: true,
		},
		{from: "tier: web", to: "tier: db"},
		{from: "kind: Pod", to: "kind: Pod, namespace: a"},
		{from: "wanted: true", to: "wanted: false"},
		{from: "{name: first}", to: "{name: other}"},
		{from: "!= nil", to: "== nil"},
		{from: "vars:", to: "formerly: q\nvars:"},
		{from: "vars:", to: "suspend: true\nvars:", both: true},
		{from: "name: first, apply", to: "name: first, key: a, apply", both: true},
		{from: "name: first, apply", to: "name: first, recreate: true, apply", both: true},
		{from: "wanted: true", to: `wanted: "${actions.first.data.k == 'one'}"`, both: true},
		{from: "  - wait", to: "  - delete: object\n  - wait", both: true},
	} {
		previous, next := spec, strings.Replace(spec, c.from, c.to, 1)
		if c.both {
			previous, next = next, strings.Replace(next, "text: one", "text: two", 1)
		}
		if got := Compare(load(t, next), load(t, previous)).harmless(); got != c.want {
			t.Errorf("%q: harmless is %v", c.to, got)
		}
	}
	if Compare(load(t, spec), nil).harmless() {
		t.Error("a first revision is harmless by its text")
	}
}
