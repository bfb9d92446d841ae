package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules/fields"
)

func TestCreateOnlyPaths(t *testing.T) {
	for _, test := range []struct{ path, manifest, stored, omitted, withStored string }{
		{
			path: "spec.securityContext.runAsUser", manifest: "spec: {hostname: h, securityContext: {runAsUser: 1}}",
			stored:  "spec: {securityContext: {runAsUser: 2}}",
			omitted: "spec: {hostname: h}", withStored: "spec: {hostname: h, securityContext: {}}",
		},
		{
			path: "spec.containers.image", manifest: "spec: {containers: [{name: old, image: a}, {name: new, image: b}]}",
			stored:     "spec: {containers: [{name: old, image: theirs}]}",
			omitted:    "spec: {containers: [{name: old}, {name: new}]}",
			withStored: "spec: {containers: [{name: old}, {name: new, image: b}]}",
		},
		{
			path: "spec.nodeSelector.zone", manifest: "spec: {nodeSelector: {os: linux, zone: a}}",
			stored:  "spec: {nodeSelector: {os: other, zone: theirs}}",
			omitted: "spec: {nodeSelector: {os: linux}}", withStored: "spec: {nodeSelector: {os: linux, zone: theirs}}",
		},
		{
			path: "spec.tolerations.value", manifest: "spec: {tolerations: [{key: a, value: a}, {key: b, value: b}]}",
			stored:     "spec: {tolerations: [{key: a}]}",
			omitted:    "spec: {tolerations: [{key: a}, {key: b}]}",
			withStored: "spec: {tolerations: [{key: a}, {key: b, value: b}]}",
		},
	} {
		path, err := fields.ParsePath(test.path)
		if err != nil {
			t.Fatal(err)
		}
		manifest := parseMap(t, test.manifest)
		if diff := cmp.Diff(parseMap(t, test.omitted), Omit(manifest, []fields.Path{path})); diff != "" {
			t.Errorf("omitting %s:\n%s", path, diff)
		}
		got := WithStored(manifest, parseMap(t, test.stored), path, podSchema())
		if diff := cmp.Diff(parseMap(t, test.withStored), got); diff != "" {
			t.Errorf("keeping %s as it is stored:\n%s", path, diff)
		}
	}
}
