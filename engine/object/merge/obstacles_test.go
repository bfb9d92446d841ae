package merge

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/rules/jsonvalue"
)

func TestObstacles(t *testing.T) {
	const declared = "spec: {hostname: h, containers: [{name: main, image: a}]}"
	const merged = `
spec:
  hostname: h
  subdomain: s
  nodeName: node
  volumes: [{name: stale}, {name: fine}]
  containers:
    - {name: main, image: a, workingDir: /w, resources: {limits: {cpu: low, memory: any}}}
    - {name: sidecar, image: b, volumeMounts: [{name: stale, mountPath: /s}, {name: fine, mountPath: /f}]}`
	// A fault is a cause at a field for as long as the value's JSON has one text and lacks another.
	type fault struct{ field, has, lacks string }
	for name, test := range map[string]struct {
		faults []fault
		want   string
		err    error
	}{
		"the named field": {faults: []fault{{field: "spec.subdomain", has: "subdomain"}}, want: "[spec.subdomain]"},
		"a part of a sibling": {
			faults: []fault{{field: "spec.containers[0].resources.requests", has: "low"}},
			want:   "[spec.containers[name=main].resources.limits.cpu]",
		},
		"a field far from the named one": {
			faults: []fault{{field: "spec.containers[0].image", has: "subdomain"}}, want: "[spec.subdomain]",
		},
		"a mount, not its container": {
			faults: []fault{{field: "spec.containers[1].volumeMounts[0].name", has: `"/s"`}},
			want:   "[spec.containers[name=sidecar].volumeMounts[mountPath=/s]]",
		},
		"a volume, and what depends on it": {
			faults: []fault{
				{field: "spec.volumes[0]", has: `{"name":"stale"}`},
				{field: "spec.containers[1].volumeMounts[0].name", has: `"/s"`, lacks: `{"name":"stale"}`},
			},
			want: "[spec.volumes[name=stale] spec.containers[name=sidecar].volumeMounts[mountPath=/s]]",
		},
		"beside a field that cannot go": {
			faults: []fault{{field: "spec", has: "subdomain"}, {field: "spec.nodeName", lacks: "nodeName"}},
			want:   "[spec.subdomain]",
		},
		"a declared field": {faults: []fault{{field: "spec.hostname", has: "hostname"}}, err: ErrNoRemovalHelps},
		"nothing":          {err: ErrUndecided},
		"a policy":         {faults: []fault{{has: "subdomain"}}, err: ErrUndecided},
		"a policy forbids the cure": {
			faults: []fault{{field: "spec", has: "subdomain"}, {lacks: "subdomain"}}, err: ErrUndecided,
		},
	} {
		try := func(value map[string]any) (causes Causes, _ error) {
			data, err := jsonvalue.Encode(value)
			for _, f := range test.faults {
				if text := string(data); strings.Contains(text, f.has) && (f.lacks == "" || !strings.Contains(text, f.lacks)) {
					cause := metav1.StatusCause{Field: f.field}
					if f.field != "" {
						cause.Type = metav1.CauseTypeFieldValueInvalid
					}
					causes = append(causes, cause)
				}
			}
			return causes, err
		}
		value := parseMap(t, merged)
		got, err := Obstacles(value, Extras(value, parseMap(t, declared), podSchema()), podSchema(), try)
		if !errors.Is(err, test.err) || err == nil && fmt.Sprint(got) != test.want {
			t.Errorf("%s: got %v and %v, want %s and %v", name, got, err, test.want, test.err)
		}
	}
}

func TestSayImmutable(t *testing.T) {
	const invalid = metav1.CauseTypeFieldValueInvalid
	for cause, want := range map[metav1.StatusCause]bool{
		{Type: invalid, Message: `Invalid value: "a": field is immutable`}:                  true,
		{Type: invalid, Message: `Invalid value: ["None"]: may not change once set`}:        true,
		{Type: invalid, Message: `Duplicate value: "immutable"`}:                            false,
		{Message: "ValidatingAdmissionPolicy 'p' denied request: the class is immutable"}:   true,
		{Message: "ValidatingAdmissionPolicy 'immutable' denied request: changes are shut"}: false,
	} {
		if got := (Causes{cause}).SayImmutable(); got != want {
			t.Errorf("%s: got %v", cause.Message, got)
		}
	}
}
