package pushdown

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
)

var pods = object.Resource{Kind: podKind, Plural: "pods", Namespaced: true}

const (
	watchPods = "watch: {apiVersion: v1, kind: Pod}\n"
	watchApp  = "watch: {apiVersion: v1, kind: Pod, selector: app=x}\n"
	isFailed  = "match: object.status.phase == 'Failed'\n"
	announce  = "actions: [{log: hello}]\n"
)

func load(t *testing.T, spec string) *rules.Rule {
	t.Helper()
	if !strings.Contains(spec, "actions:") {
		spec += "\n" + announce
	}
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:" +
		strings.ReplaceAll("\n"+spec, "\n", "\n  ")
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(set.Rules) != 1 {
		t.Fatal(spec, set.Errors())
	}
	return set.Rules[0]
}

// describe returns the labels, fields and names of the filter for Pods, and a "!" if something is withheld.
func describe(p Predicate) string {
	f := p.Filter(pods, nil, 1)
	text := strings.Join([]string{f.LabelSelector, f.FieldSelector, strings.Join(f.Names, ",")}, "|")
	if p.Withheld != "" {
		return text + "!"
	}
	return text
}

func TestWhatAMatchImplies(t *testing.T) {
	for match, want := range map[string]string{
		`P == "Failed"`: "|status.phase=Failed|",
		`"Failed" == P && len(object.spec.a) > 1`:    "|status.phase=Failed|",
		`len(object.spec.a) > 1 and P == "Failed"`:   "|status.phase=Failed|",
		`P == "Failed" || len(object.spec.a) > 1`:    "||",
		`P not in ["Failed", ""]`:                    "|status.phase!=Failed|",
		`!(P == "Failed" || L.a == "x")`:             "a notin (x)|status.phase!=Failed|",
		`P in ["Pending", "Running", "Unknown"]`:     "|status.phase!=Failed,status.phase!=Succeeded|",
		`object.spec.nodeName == nil`:                "|spec.nodeName=|",
		`object.spec.nodeName != ""`:                 "||",
		`object.spec.nodeName == "a,b=c"`:            `|spec.nodeName=a\,b\=c|`,
		`object.spec.hostNetwork`:                    "|spec.hostNetwork=true|",
		`object.spec.hostNetwork == false`:           "||",
		`object.spec.priority == 1`:                  "||",
		`object["spec.nodeName"] == "a"`:             "||",
		`L.a == "x" || L.a == "z"`:                   "a in (x,z)||",
		`L.a == "x" || L.b == "z"`:                   "||",
		`"a" in L && L["b.c/d"] == nil`:              "!b.c/d,a||",
		`L.a != 1`:                                   "||",
		`L.a == "no label, this"`:                    "||",
		`L["windvane.dev/instance"] == nil`:          "||",
		`L.a == L.b`:                                 "||",
		`object.metadata.name in ["b", "a"]`:         "||a,b",
		`object.metadata.name == ""`:                 "||",
		`object.metadata.name != "a"`:                "|metadata.name!=a|",
		`object.metadata.namespace != "system"`:      "|metadata.namespace!=system|",
		`let p = object.spec; p.nodeName == "a"`:     "||",
		`P == "Failed" ? true : L.a == "x"`:          "||",
		`L.a in ["` + strings.Repeat("x", 60) + `"]`: "a=" + strings.Repeat("x", 60) + "||",
	} {
		source := strings.NewReplacer("P ", "object.status.phase ", "L", "object.metadata.labels").Replace(match)
		rule := load(t, watchPods+fmt.Sprintf("match: %q", source))
		if got := describe(ForWatch(rule, podKind.GroupKind())); got != want {
			t.Errorf("%s: got %s, want %s", match, got, want)
		}
	}
}

func TestWhatARuleLetsTheServerFilter(t *testing.T) {
	const (
		post   = "actions: [{name: p, http: {method: POST, url: 'https://a.example'}}]\n"
		source = "{apiVersion: v1, kind: Pod, "
	)
	for spec, want := range map[string]string{
		watchApp + isFailed: "app=x|status.phase=Failed|",
		"watch: " + source + "selector: 'a>1,b!=c,!d', fields: {spec.nodeName: n1, spec.priority: 1}}": "" +
			"!d,a,b notin (c)|spec.nodeName=n1|",
		"watch: [" + source + "selector: 'a=x,b=c'}, " + source + "selector: 'a=z'}]": "a in (x,z)||",
		"watch: [" + source + "selector: a=x}, " + source + "name: b}]":               "||",
		"watch: " + source + "names: [a, b, c, d, e, f, g, h, i]}":                    "||",
		watchApp + "hooks: {deleted: [{log: gone}]}":                                  "||!",
		watchPods + "hooks: {deleted: [{log: gone}]}":                                 "||",
		"watch: " + source + "selector: app=x, triggers: {added: false}}":             "||!",
		isFailed + "watch: " + source + "selector: a, triggers: {modified: false}}":   "a||!",
		watchApp + isFailed + post:                                                    "app=x||!",
		watchApp + isFailed + post + "finalizer: {}":                                  "app=x|status.phase=Failed|",
	} {
		if got := describe(ForWatch(load(t, spec), podKind.GroupKind())); got != want {
			t.Errorf("%s\ngot %s, want %s", spec, got, want)
		}
	}
}

func TestWhatALookupLetsTheServerFilter(t *testing.T) {
	for filters, want := range map[string]string{
		`selector: {a: x, b: "$X"}`:       "a=x,b||",
		`selector: "$X"`:                  "||",
		`selector: "a=x,b=$X,c in (d,e)"`: "a=x,c in (d,e)||",
		`selector: "a in (b,$X,c,$X,d)"`:  "||",
		`selector: {matchLabels: "$X", matchExpressions: [{key: a, operator: Exists}, {key: "$X", operator: Exists}]}`: "a||",

		`fields: {status.phase: Failed, spec.nodeName: "$X"}`: "|status.phase=Failed|",
		`names: [a, b]`:    "||a,b",
		`names: [a, "$X"]`: "||",
		`where: 'item.status.phase == "Failed" && item.spec.priority > 1'`:    "|status.phase=Failed|",
		`where: 'item.spec.priority > 1 && item.status.phase == "Failed"'`:    "||",
		`where: 'object.status.phase == "Failed"'`:                            "||",
		`where: 'item.status.phase == "Failed"', triggers: {modified: false}`: "||!",
	} {
		filters := strings.ReplaceAll(filters, "$X", "${object.spec.x}")
		rule := load(t, watchPods+"related: {a: {apiVersion: v1, kind: Pod, "+filters+"}}")
		if got := describe(ForLookup(rule.Related["a"])); got != want {
			t.Errorf("%s: got %s, want %s", filters, got, want)
		}
	}
}

func TestEveryBuiltinFieldExists(t *testing.T) {
	for kind, names := range builtinFields {
		for _, name := range names {
			got := selectableType(object.Resource{Kind: kind}, nil, strings.Split(name, "."))
			if got != openapi.TypeString && got != openapi.TypeBoolean {
				t.Errorf("%s of %s has the type %q", name, kind, got)
			}
		}
	}
}

// generator makes random conditions and Pods from few values, so that they often fit.
type generator struct{ *rand.Rand }

func (g generator) pick(values ...string) string { return values[g.IntN(len(values))] }

func (g generator) condition(depth int) string {
	if depth > 0 && g.IntN(4) > 0 {
		return g.pick("", "", "!") + "(" + g.condition(depth-1) + g.pick(" && ", " && ", " || ") + g.condition(depth-1) + ")"
	}
	field := "object." + g.pick("metadata.labels.a", "metadata.labels.b", "metadata.name", "spec.nodeName",
		"spec.hostNetwork", "status.phase")
	value := func() string { return g.pick(`"1"`, `"x"`, `""`, `1`, `nil`, `true`, `false`, `"Failed"`, `"Running"`) }
	return g.pick(field+" == "+value(), value()+" != "+field, field+g.pick(" in [", " not in [")+value()+", "+value()+"]",
		`"a" in object.metadata.labels`, "object.spec.hostNetwork", "len("+field+") == 1")
}

// pod returns a Pod as the engine sees it, and as the API server's selectors do.
func (g generator) pod() (map[string]any, labels.Set, apifields.Set) {
	serverLabels, labelValues := labels.Set{}, map[string]any{}
	for _, key := range []string{"a", "b"} {
		if value := g.pick("1", "x", "", "none"); value != "none" {
			serverLabels[key], labelValues[key] = value, value
		}
	}
	server := apifields.Set{
		"metadata.name": g.pick("1", "x", "z"), "spec.nodeName": g.pick("1", "x", ""),
		"spec.hostNetwork": g.pick("true", "false"), "status.phase": g.pick("Failed", "Running", "Pending"),
	}
	spec := map[string]any{}
	if server["spec.nodeName"] != "" {
		spec["nodeName"] = server["spec.nodeName"]
	}
	if server["spec.hostNetwork"] == "true" {
		spec["hostNetwork"] = true
	}
	return map[string]any{
		"apiVersion": "v1", "kind": "Pod", "spec": spec, "status": map[string]any{"phase": server["status.phase"]},
		"metadata": map[string]any{"name": server["metadata.name"], "namespace": "n", "labels": labelValues},
	}, serverLabels, server
}

func serverSends(t *testing.T, f cache.Filter, labelSet labels.Set, fieldSet apifields.Set) bool {
	t.Helper()
	byLabel, err := labels.Parse(f.LabelSelector)
	if err != nil {
		t.Fatal(err)
	}
	return byLabel.Matches(labelSet) && apifields.ParseSelectorOrDie(f.FieldSelector).Matches(fieldSet) &&
		(f.Names == nil || slices.Contains(f.Names, fieldSet["metadata.name"]))
}

func TestTheServerSendsEveryObjectThatMatches(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	source := func() string {
		return "{apiVersion: v1, kind: Pod" +
			g.pick("", ", selector: a", ", selector: 'a!=x,!b'", ", selector: 'a in (1,x)'") +
			g.pick("", "", ", names: [x, z]", ", fields: {spec.nodeName: 1}", ", fields: {metadata.labels.b: x}") + "}"
	}
	matched, spared := 0, 0
	for range 500 {
		spec := fmt.Sprintf("watch: [%s]\nmatch: %q", g.pick(source(), source()+", "+source()), g.condition(g.IntN(4)))
		rule := load(t, spec)
		filter, queries := ForWatch(rule, podKind.GroupKind()).Filter(pods, nil, 1), pass.SourceQueries(rule)
		for range 30 {
			value, labelSet, fieldSet := g.pod()
			pod, err := object.FromValue("", value)
			if err != nil {
				t.Fatal(err)
			}
			// An object for which match fails with an error does not start to match.
			matches, _ := rule.Match.Bool(expression.NewEnv(expression.Values{"object": pod.Value()}, time.Time{}))
			matches = matches && slices.ContainsFunc(queries, func(q object.Query) bool { return q.Matches(pod, nil) })
			switch sent := serverSends(t, filter, labelSet, fieldSet); {
			case matches && !sent:
				t.Fatalf("%s\nmatches %v, which %+v leaves out", spec, value, filter)
			case matches:
				matched++
			case !sent:
				spared++
			}
		}
	}
	if matched < 1000 || spared < 5000 {
		t.Errorf("%d objects matched and %d were left out, which shows too little", matched, spared)
	}
}
