package pass

import (
	"testing"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

func TestAnEventThatTwoRevisionsHearOfRunsOneHook(t *testing.T) {
	old, ran := runnerOf(t, "watch: {apiVersion: v1, kind: Node}, hooks: {added: [log: new]}"), 0
	ref := object.Ref{Kind: old.rule.Watch[0].Kind, Name: "a"}
	added, err := brokenWorld{}.Parent(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	// The hook has run by the time the second revision is told.
	for _, runner := range []*Runner{old, New(old.rule, old.signer, Options{Previous: old})} {
		runner.OnParent(Event_{New: added}, time.Now())
		for _, result := range runner.Process(t.Context(), brokenWorld{}, ref, time.Now()).Results {
			if result.Hook == rules.Added {
				ran++
			}
		}
	}
	if ran != 1 {
		t.Errorf("the hook ran %d times", ran)
	}
}
