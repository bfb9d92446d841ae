package redact

import (
	"encoding/base64"
	"strings"
	"testing"

	"windvane.dev/windvane/rules"
)

func secretsWithParts(t *testing.T) *Secrets {
	t.Helper()
	set := rules.Load(rules.File{Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: Secret}
  vars: {port: "${object.data}"}
`)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	const address = "sql://admin:hunter2@Db.Internal.example:port/shopping"
	object := map[string]any{
		"kind":     "Secret",
		"metadata": map[string]any{"name": "shopping"},
		"data":     map[string]any{"url": base64.StdEncoding.EncodeToString([]byte(address))},
	}
	var s Secrets
	s.SetPublic(set.Rules[0], object)
	s.AddData(object)
	s.Add(strings.Repeat("must be padding ", 100) + "Zx81kQp0vLm3")
	s.Add("a!")
	for _, part := range []string{"bad key", "70000", "0", "be", "port"} {
		s.AddPart(part)
	}
	return &s
}

func TestPiecesOfAValueAreRedacted(t *testing.T) {
	s := secretsWithParts(t)
	var restored Secrets
	restored.SetPublic(s.rule, s.object)
	restored.Restore(s.Snapshot())
	for text, want := range map[string]string{
		`data[bad key]: Invalid value: "bad key"`: `data[(redacted)]: Invalid value: "(redacted)"`,
		`ports[0].port: Invalid value: 70000: no`: `ports[0].port: Invalid value: (redacted): no`,
		`Invalid value: "a!": it may be short`:    `Invalid value: "(redacted)": it may be short`,
		`the password hunter2 is weak`:            `the password (redacted) is weak`,
		`lookup db.internal.example failed`:       `lookup (redacted) failed`,
		`token "x81kQp0v..." was cut`:             `token "(redacted)..." was cut`,
		`got c3FsOi8vYWRtaW46 and more`:           `got (redacted) and more`,
		`got 68756e74657232`:                      `got (redacted)`,
		`got []byte{0x68, 0x75} or [104 117 1 2]`: `got (redacted) or (redacted)`,
		"may not change\n@@ -1,2 +1,2 @@\n- old":  `may not change (redacted)`,
		`Secret shopping: a name must exist`:      `Secret shopping: a name must exist`,
		`170000 administrators`:                   `170000 administrators`,
	} {
		if got := s.Text(text); got != want {
			t.Errorf("%s becomes %s", text, got)
		}
		if got := restored.Text(text); got != want {
			t.Errorf("after Restore, %s becomes %s", text, got)
		}
	}
}

func TestPiecesStayInTheRulesOwnTexts(t *testing.T) {
	s := secretsWithParts(t)
	const text = "db.internal.example has a bad key"
	if s.Values(text) != text || s.StatusText(text) != text || s.Field(text) != text {
		t.Errorf("got %q, %q and %q", s.Values(text), s.StatusText(text), s.Field(text))
	}
	if s.Field("bad key") != Placeholder || s.Field("port") != "port" {
		t.Errorf("the keys become %q and %q", s.Field("bad key"), s.Field("port"))
	}
}
