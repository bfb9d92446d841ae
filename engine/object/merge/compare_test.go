package merge

import (
	"fmt"
	"testing"
)

func TestDiffering(t *testing.T) {
	const stored = `
metadata: {name: a, labels: {a.b/c: theirs}}
spec:
  containers: [{name: main, workingDir: /filled, resources: {limits: {cpu: 500m}}}]
  tolerations: [{key: theirs}]`
	for declared, want := range map[string]string{
		`spec: {containers: [{name: main, workingDir: ""}]}`:                  "[spec.containers.workingDir]",
		`spec: {containers: [{name: main, resources: {limits: {cpu: 0.5}}}]}`: "[]",
		`spec: {containers: [{name: removed, image: a}]}`:                     "[spec.containers]",
		`spec: {tolerations: [], hostNetwork: false}`:                         "[spec.tolerations]",
		`metadata: {labels: {a.b/c: ours}}`:                                   `[metadata.labels["a.b/c"]]`,
	} {
		if got := fmt.Sprint(Differing(parseMap(t, stored), parseMap(t, declared), podSchema())); got != want {
			t.Errorf("%s: got %s, want %s", declared, got, want)
		}
	}
}
