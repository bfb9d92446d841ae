package merge

import (
	"strings"
	"testing"
)

func TestJSONPatchIsRepeatable(t *testing.T) {
	const start = `{metadata: {labels: {a/b: c}}, spec: {tolerations: [key: a]}}`
	for name, c := range map[string]struct{ operations, want, wantErr string }{
		"add makes parents": {
			`[{op: add, path: /spec/nodeSelector/x~1z, value: v}]`,
			`{metadata: {labels: {a/b: c}}, spec: {tolerations: [key: a], nodeSelector: {x/z: v}}}`,
			"",
		},
		"add makes a list": {
			`[{op: add, path: /metadata/finalizers/0, value: f}]`,
			`{metadata: {labels: {a/b: c}, finalizers: [f]}, spec: {tolerations: [key: a]}}`,
			"",
		},
		"append": {
			`[{op: add, path: /spec/tolerations/-, value: {key: b}}]`,
			`{metadata: {labels: {a/b: c}}, spec: {tolerations: [key: a, key: b]}}`,
			"",
		},
		"insert": {
			`[{op: add, path: /spec/tolerations/0, value: {key: b}}]`,
			`{metadata: {labels: {a/b: c}}, spec: {tolerations: [key: b, key: a]}}`,
			"",
		},
		"remove": {
			`[{op: remove, path: /metadata/labels/a~1b}]`,
			`{metadata: {labels: {}}, spec: {tolerations: [key: a]}}`,
			"",
		},
		"remove the absent": {`[{op: remove, path: /spec/tolerations/7/key}]`, start, ""},
		"move": {
			`[{op: move, from: /metadata/labels/a~1b, path: /spec/hostname}]`,
			`{metadata: {labels: {}}, spec: {hostname: c, tolerations: [key: a]}}`,
			"",
		},
		"a test that fails": {
			`[{op: add, path: /spec/hostname, value: h}, {op: test, path: /spec/tolerations/0/key, value: b}]`,
			start,
			"",
		},
		"a guarded removal": {
			`[{op: test, path: /spec/tolerations/0/key, value: a}, {op: remove, path: /spec/tolerations/0}]`,
			`{metadata: {labels: {a/b: c}}, spec: {tolerations: []}}`,
			"",
		},
		"a bare removal": {`[{op: remove, path: /spec/tolerations/0}]`, "", "another item in each pass"},
		"a bare move": {
			`[{op: move, from: /spec/tolerations/0, path: /spec/x}]`,
			"",
			"another item in each pass",
		},
		"a test of something else": {
			`[{op: test, path: /metadata/labels/a~1b, value: c}, {op: remove, path: /spec/tolerations/0}]`,
			"",
			"another item in each pass",
		},
		"a map key of digits": {
			`[{op: add, path: /metadata/labels/0, value: x}, {op: remove, path: /metadata/labels/0}]`,
			start,
			"",
		},
		"replace the absent": {`[{op: replace, path: /spec/hostname, value: h}]`, "", "nothing to replace"},
		"past the end":       {`[{op: add, path: /spec/tolerations/5, value: {key: b}}]`, "", "no item 5"},
		"below a scalar":     {`[{op: add, path: /metadata/labels/a~1b/c, value: d}]`, "", "no map or list"},
		"no slash":           {`[{op: remove, path: spec}]`, "", "begin with /"},
		"a nil value":        {`[{op: add, path: /spec/hostname}]`, "", "nil"},
	} {
		t.Run(name, func(t *testing.T) {
			before, operations := parseMap(t, start), AsList(parse(t, c.operations))
			got, err := JSONPatch(before, operations, []string{"0"}, podSchema())
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Fatalf("want an error with %q, got %v, %v", c.wantErr, got, err)
				}
				return
			}
			expectValue(t, got, c.want)
			expectValue(t, before, start)
			again, _ := JSONPatch(got, operations, []string{"0"}, podSchema())
			expectValue(t, again, c.want)
		})
	}
}
