package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

func TestLabelIsFrozen(t *testing.T) {
	for text, want := range map[string]string{"web": "web", "a.b": "a-b-2e7336dc8eba87ef", "": "e3b0c44298fc1c14"} {
		if got := Label(text); got != want {
			t.Errorf("Label(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLabelsAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z.-]{60,70}`)).Draw(t, "text")
		if problems := validation.IsDNS1123Label(Label(text)); len(problems) > 0 {
			t.Fatalf("%q: %s", Label(text), problems)
		}
		if Label(text+".") == Label(text+"_") {
			t.Fatalf("two texts give %q", Label(text+"."))
		}
	})
}
