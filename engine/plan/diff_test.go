package plan

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

func TestDiff(t *testing.T) {
	set := rules.Load(rules.File{Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: Secret}
  actions:
    - name: pod
      apply:
        apiVersion: v1
        kind: Pod
        metadata:
          name: a
          annotations:
            sum: ${hash(object.data)}
          labels:
            ${object.metadata.name}: ${secret(object, "k")}
        spec:
          containers: [{name: a, env: [{name: K, value: "${secret(object, 'k')}"}]}]
`)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	reporter := newReporter(set.Rules[0], nil, nil)
	for _, c := range []struct{ kind, before, after, want string }{
		{"Job", "{a: {b: 1, c: 2}}", "{a: {b: 1, c: 3, d.e: false}}", `a.c:2>3 a["d.e"]:<nil>>false`},
		{
			"Job",
			"{l: [{name: a, v: 1}, {name: b}]}",
			"{l: [{name: c}, {name: a, v: 2}]}",
			"l[name=b]:map[name:b]><nil> l[name=c]:<nil>>map[name:c] l[name=a].v:1>2",
		},
		{"Job", "{l: [{name: a}, {name: b}]}", "{l: [{name: b}, {name: a}]}", "l[0].name:a>b l[1].name:b>a"},
		{"Job", "{l: [a]}", "{l: [a, b]}", "l:[a]>[a b]"},
		{"Job", "{}", "{metadata: {name: a, labels: {windvane.dev/instance: i}, ownerReferences: [{uid: parent}]}}", ""},
		{"Job", "{a: x}", "{a: is hunter2, hunter2: b}", "a:x>is * [\"*\"]:<nil>>b"},
		{
			"Secret",
			"{data: {a: x, b: same}, type: t}",
			"{data: {a: z, b: same}, type: u}",
			"data.a:(redacted)>(redacted) type:t>u",
		},
		{
			"Pod",
			"{metadata: {labels: {any: x}, annotations: {sum: a}}}",
			"{metadata: {annotations: {sum: b}}}",
			"metadata.annotations.sum:a>b metadata.labels:map[any:(redacted)]><nil>",
		},
		{
			"Pod",
			"{spec: {containers: [{name: a, env: [{name: K, value: 1}]}]}}",
			"{spec: {containers: [{name: a}]}}",
			"spec.containers[name=a].env:[map[name:K value:(redacted)]]><nil>",
		},
	} {
		var before, after map[string]any
		if yaml.Unmarshal([]byte(c.before), &before) != nil || yaml.Unmarshal([]byte(c.after), &after) != nil {
			t.Fatalf("%v does not parse", c)
		}
		ref := object.Ref{Kind: schema.GroupVersionKind{Version: "v1", Kind: c.kind}}
		m := reporter.mask(ref, nil, strings.NewReplacer("hunter2", "*").Replace)
		var got []string
		for _, field := range diff(before, after, &object.Object{UID: "parent"}, m) {
			got = append(got, fmt.Sprintf("%s:%v>%v", field.Path, field.Before, field.After))
		}
		if text := strings.Join(got, " "); text != c.want {
			t.Errorf("%s to %s has the diff\n  %s\nwant\n  %s", c.before, c.after, text, c.want)
		}
	}
}
