package kube

import (
	"encoding/json"
	"testing"

	"k8s.io/client-go/restmapper"
)

func TestNamesResolveAsForKubectl(t *testing.T) {
	var groups []*restmapper.APIGroupResources
	if err := json.Unmarshal([]byte(`[
		{"group": {"versions": [{"version": "v1"}]}, "versionedResources": {
			"v1": [{"name": "events", "singularName": "event", "shortNames": ["ev", "site"], "kind": "Event"}]}},
		{"group": {"name": "example.com", "versions": [{"version": "v2"}, {"version": "v1"}]}, "versionedResources": {
			"v2": [{"name": "sites", "singularName": "site", "kind": "Site"}, {"name": "sites/scale", "kind": "Scale"}],
			"v1": [{"name": "sites", "kind": "Site"}, {"name": "events", "kind": "Event"}]}}]`), &groups); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"ev": "v1 Event", "EVENTS": "v1 Event", "events.example.com": "example.com/v1 Event",
		"site": "example.com/v2 Site", "Site.v1.example.com": "example.com/v1 Site",
		"sites.other.com": " ", "scale": " ", "": " ",
	} {
		kind, found := findKind(groups, name)
		if kind.GroupVersion().String()+" "+kind.Kind != want || found != (want != " ") {
			t.Errorf("%q resolves to %v, want %s", name, kind, want)
		}
	}
}
