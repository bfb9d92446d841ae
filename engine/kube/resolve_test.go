package kube

import (
	"encoding/json"
	"testing"
)

func TestNamesResolveAsForKubectl(t *testing.T) {
	var d directory
	if err := json.Unmarshal([]byte(`{"items": [
		{"versions": [{"version": "v1", "resources": [
			{"resource": "events", "singularResource": "event", "shortNames": ["ev", "site"], "responseKind": {"kind": "Event"}}]}]},
		{"metadata": {"name": "example.com"}, "versions": [
			{"version": "v2", "resources": [{"resource": "sites", "singularResource": "site", "responseKind": {"kind": "Site"}}]},
			{"version": "v1", "resources": [
				{"resource": "sites", "responseKind": {"kind": "Site"}},
				{"resource": "events", "responseKind": {"kind": "Event"}}]}]}]}`), &d); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"ev": "v1 Event", "EVENTS": "v1 Event", "events.example.com": "example.com/v1 Event",
		"site": "example.com/v2 Site", "Site.v1.example.com": "example.com/v1 Site",
		"sites.other.com": " ", "": " ",
	} {
		if kind, found := d.find(name); kind.GroupVersion().String()+" "+kind.Kind != want || found != (want != " ") {
			t.Errorf("%q gives %v, want %s", name, kind, want)
		}
	}
}
