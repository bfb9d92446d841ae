package pass

import (
	"testing"
	"time"

	"windvane.dev/windvane/engine/marks"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

func TestAnEventThatTwoRevisionsHearOfRunsOneHook(t *testing.T) {
	rule := rules.Load(rules.File{Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: Node}
  hooks: {added: [log: new]}
`)}).Rules[0]
	signer, ref := marks.NewSigner("i", "id", []byte("key")), object.Ref{Kind: rule.Watch[0].Kind, Name: "a"}
	added, err := brokenWorld{}.Parent(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	old, ran := New(rule, signer, Options{}), 0
	// The hook has run by the time the second revision is told.
	for _, runner := range []*Runner{old, New(rule, signer, Options{Previous: old})} {
		runner.Notice(Sighting{New: added}, time.Now())
		for _, result := range runner.Turn(t.Context(), brokenWorld{}, ref, time.Now()).Results {
			if result.Hook == rules.Added {
				ran++
			}
		}
	}
	if ran != 1 {
		t.Errorf("the hook ran %d times", ran)
	}
}
