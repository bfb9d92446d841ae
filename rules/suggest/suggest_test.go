package suggest

import "testing"

func TestNearest(t *testing.T) {
	among := []string{"replicas", "selector", "template", "when", "a"}
	for name, want := range map[string]string{
		"replcas": "replicas", "Replicas": "replicas", "hwen": "when", "selectors": "selector", "image": "", "b": "", "": "",
	} {
		if got := Nearest(name, among); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
