package ruleobject

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"windvane.dev/windvane/rules"
)

func TestAnyTextInAnObjectKeepsItsValueAndItsRevision(t *testing.T) {
	pieces := []string{
		"a", " ", "\t", "\n", "\r", "#", ":", "-", "'", `"`, `\`, "/", "<", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028",
		"\u2003", "\u3000", "\u200b", "\ufeff", "\uffff", "\U0001F600", "---", "yes", "1e3", "null",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		quoted, _ := json.Marshal(text)
		body := []byte(`{"apiVersion":"windvane.dev/v1alpha1","kind":"Rule","metadata":{"name":"r","namespace":"n"},` +
			`"spec":{"watch":{"apiVersion":"v1","kind":"Pod"},"vars":{"v":` + string(quoted) + `}}}`)
		m, err := decodeManifest(body)
		if err != nil {
			t.Fatal(err)
		}
		file, err := m.file(body)
		set := rules.Load(file)
		if err != nil || len(set.Rules) != 1 {
			t.Fatalf("%q: %v %v", text, err, set.Errors())
		}
		rule := set.Rules[0]
		if got, _ := rule.Vars["v"].Template.Literal(); got != text {
			t.Errorf("%q is read as %q", text, got)
		}
		if stored := rules.LoadStored("r", rules.File{Data: []byte(rule.Text)}); stored == nil ||
			stored.Revision != rule.Revision {
			t.Errorf("%q does not survive being stored as:\n%s", text, rule.Text)
		}
	}
}
