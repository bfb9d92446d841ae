package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// projectionForms are expressions that read values in different ways. Each @ is replaced by a random field path.
var projectionForms = []string{
	`@`, `@ ?? @`, `@ == @`, `@ != nil ? @ : @`, `len(@)`, `keys(@)`, `values(@)`, `toPairs(@)`, `"a" in @`,
	`@ in @`, `hash(@)`, `toJSON(@)`, `type(@)`, `[@, @][1]?.a`, `{"k": @}.k?.b`, `let v = @; [v?.a, len(v)]`,
	`@[@]`, `merge(@, @).a`, `pick(@, "a")`, `omit(@, "a")`, `map(@, .a)`, `map(@, #?.list[0])`,
	`filter(@, .a != nil)[0].b`, `find(@, .b == 1)`, `count(@, .a == .b)`, `any(@, .a == @)`, `first(@).a`,
	`last(@)?.list`, `concat(@, @)[1].b`, `uniq(@)[1].a`, `reverse(@)[0].a`, `@[1:][0].b`,
	`map(sortBy(@, toJSON(.a)), .b)`, `keys(groupBy(@, toJSON(.a)))`, `reduce(@, #acc ?? .a, nil)`,
	`flatten(map(@, .list))[0].a`,
}

// Two engines evaluate the same random expressions on the same random objects. One engine's rule also reads the whole
// spec, so projection removes nothing from its cache. The results must agree.
func TestProjectionChangesNoResult(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	random := rand.New(rand.NewPCG(1, 2))
	const forms, parents = 3, 12
	slots := forms * len(projectionForms)

	var results, vars strings.Builder
	for slot := range slots {
		fmt.Fprintf(&vars, "  v%[1]d: ${object.spec.s%[1]d}\n", slot)
		root := fmt.Sprintf([forms]string{"object.spec.s%d", "related.twin.spec.s%d", "vars.v%d"}[slot%forms], slot)
		source := projectionForms[slot/forms]
		for strings.Contains(source, "@") {
			source = strings.Replace(source, "@", root+randomPath(random, source), 1)
		}
		fmt.Fprintf(&results, "    s%d: '${toJSON([%s])}'\n", slot, "("+source+")")
	}
	for parent := range parents {
		text, err := json.Marshal(randomSpec(random, slots))
		h.Must(err)
		h.Put(fmt.Sprint("Gadget/p", parent), "spec: "+string(text))
		h.Put(fmt.Sprint("Widget/p", parent), "spec: "+string(text))
	}
	for name, done := range map[string]string{"projected": "true", "whole": "hash([object.spec, related.twin.spec])"} {
		engine := h.NewEngine(harness.Rule(name, `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  twin: {apiVersion: test.example/v1, kind: Gadget, name: "${object.metadata.name}"}
vars:
`+vars.String()+`
status:
  `+name+`Done: ${`+done+`}
  `+name+`:
`+results.String()))
		engine.Instance = "$INSTANCE-" + name
		engine.Start()
		engine.AwaitState(name, "Running")
		for parent := range parents {
			h.AwaitThat(fmt.Sprint("Widget/p", parent), func(object objects.Object) error {
				if objects.Field(object, "status."+name+"Done") == "" {
					return fmt.Errorf("rule %s has written no status", name)
				}
				return nil
			})
		}
		engine.Kill()
	}

	answers := 0
	for _, parent := range h.List("Widget", "") {
		for slot := range slots {
			field := func(path string) string { return objects.Field(parent, fmt.Sprintf("%s.s%d", path, slot)) }
			if projected, whole := field("status.projected"), field("status.whole"); projected != whole {
				t.Errorf("%s returns %q, but %q on the whole of %s", strings.Split(results.String(), "\n")[slot],
					projected, whole, field("spec"))
			} else if whole != "" && whole != "[null]" {
				answers++
			}
		}
	}
	if answers < slots*parents/3 {
		t.Errorf("only %d of %d results are values, which shows too little", answers, slots*parents)
	}
}

func randomSpec(random *rand.Rand, slots int) map[string]any {
	spec := map[string]any{}
	for slot := range slots {
		spec[fmt.Sprint("s", slot)] = randomObject(random, 3)
	}
	return spec
}

// randomPath returns a random field path. It usually ends at a list if the form has a closure or a member access.
func randomPath(random *rand.Rand, form string) string {
	path := []string{"", "", ".a", ".b", ".list[0]", `["a"]?.b`}[random.IntN(6)]
	if strings.ContainsAny(form, "#.") && !strings.HasPrefix(form, "merge") && random.IntN(5) > 0 {
		return path + ".list"
	}
	return path
}

func randomObject(random *rand.Rand, depth int) any {
	if depth == 0 || random.IntN(2*depth+1) == 0 {
		return []any{0, 1, "a", "b", true, 1.5, map[string]any{}, []any{}}[random.IntN(8)]
	}
	list := make([]any, random.IntN(3))
	for i := range list {
		list[i] = randomObject(random, depth-1)
	}
	object := map[string]any{
		"a":     randomObject(random, depth-1),
		"b":     randomObject(random, depth-1),
		"list":  list,
		"other": random.IntN(9),
	}
	delete(object, []string{"a", "b", "list", "other", "", ""}[random.IntN(6)])
	return object
}
