package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/engine/object"
)

func TestApply(t *testing.T) {
	pod := podSchema()
	parse := func(text string) map[string]any { return parseMap(t, text) }
	const containers = `{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{}}}}}`
	for name, c := range map[string]struct{ live, own, others, manifest, want string }{
		"a dropped field goes, and others stay": {
			live: "spec: {hostname: h, subdomain: s, dnsPolicy: Default}", own: `{"f:spec":{"f:hostname":{},"f:subdomain":{}}}`,
			manifest: "spec: {hostname: i}", want: "spec: {hostname: i, dnsPolicy: Default}",
		},
		"a shared field stays": {
			live:     "metadata: {labels: {a: b, c: d}}",
			own:      `{"f:metadata":{"f:labels":{"f:a":{},"f:c":{}}}}`,
			others:   `{"f:metadata":{"f:labels":{"f:a":{}}}}`,
			manifest: "metadata: {}", want: "metadata: {labels: {a: b}}",
		},
		"a dropped item goes, and another's stays": {
			live: "spec: {containers: [{name: a, image: i}, {name: theirs}]}", own: containers,
			manifest: "spec: {containers: [{name: b}]}", want: "spec: {containers: [{name: theirs}, {name: b}]}",
		},
		"owning a field of a dropped item does not keep it": {
			live: "spec: {containers: [{name: a, image: i}]}", own: containers,
			others:   `{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{"f:image":{}}}}}`,
			manifest: "spec: {containers: [{name: b}]}", want: "spec: {containers: [{name: b}]}",
		},
		"declared items take the declared order": {
			live:     "spec: {initContainers: [{name: theirs}, {name: b}, {name: a}]}",
			manifest: "spec: {initContainers: [{name: a}, {name: b}]}",
			want:     "spec: {initContainers: [{name: theirs}, {name: a}, {name: b}]}",
		},
		"an item keeps its defaults and its spelling": {
			live: "spec: {containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}], " +
				"resources: {limits: {cpu: 500m}}}]}",
			own:      containers,
			manifest: "spec: {containers: [{name: a, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}]}",
			want: "spec: {containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}], " +
				"resources: {limits: {cpu: 500m}}}]}",
		},
		"what is atomic is replaced": {
			live:     "spec: {tolerations: [{key: a, value: b}], nodeSelector: {a: b}}",
			manifest: "spec: {tolerations: [{key: a}], nodeSelector: {c: d}}",
			want:     "spec: {tolerations: [{key: a}], nodeSelector: {c: d}}",
		},
		"a false that the server does not store": {
			live: "spec: {}", own: `{"f:spec":{"f:hostNetwork":{}}}`, manifest: "spec: {hostNetwork: false}", want: "spec: {}",
		},
	} {
		managers := []object.Ownership{{Manager: "own", Applied: true, Fields: c.own}, {Manager: "other", Fields: c.others}}
		if diff := cmp.Diff(parse(c.want), Apply(parse(c.live), parse(c.manifest), "own", managers, pod)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
