package redact

import (
	"encoding/base64"
	"strconv"
	"testing"

	"windvane.dev/windvane/rules"
)

func TestRedact(t *testing.T) {
	var s Secrets
	s.Add("pa ss/\"word\n")
	s.Add("no")
	s.AddData(map[string]any{"data": map[string]any{"token": "dG9rZW4tMQ==", "longer": "dG9rZW4tMTIz"}})
	for text, want := range map[string]string{
		`Invalid value: "pa ss/\"word\n"`:  `Invalid value: "(redacted)"`,
		`?q=pa+ss%2F%22word%0A`:            `?q=(redacted)`,
		`pa ss/"word is wrong`:             `(redacted) is wrong`,
		`token-123, token-1, dG9rZW4tMQ==`: `(redacted), (redacted), (redacted)`,
		`not found`:                        `not found`,
	} {
		if got := s.Text(text); got != want {
			t.Errorf("%s becomes %s", text, got)
		}
	}
}

func TestShortValuesInAStatus(t *testing.T) {
	set := rules.Load(rules.File{Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: g/v1, kind: K}
  status: {a: db-postgres, b: "${object.spec}", c: "${object.status}"}
`)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	var s Secrets
	s.SetPublic(set.Rules[0], map[string]any{"spec": "shop", "status": "hunter22", "unread": "hunter22"})
	data := map[string]any{}
	for _, value := range []string{"hunter22", "postgres", "shop", "prod"} {
		data[value] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	s.AddData(map[string]any{"data": data})
	for _, value := range []string{"hunter22", "postgres", "shop", "blog"} {
		s.Add(value)
	}
	for text, want := range map[string]string{
		"hunter22":            "(redacted)",
		"db://u:hunter22@h":   "db://u:(redacted)@h",
		"db-postgres":         "db-postgres",
		"shop is up":          "shop is up",
		"prod":                "prod",
		"blog":                "blog",
		"bad password: prod":  "bad password: (redacted)",
		`{"password":"prod"}`: `{"password":"(redacted)"}`,
	} {
		if got := s.Status(text); got != want {
			t.Errorf("%s becomes %s", text, got)
		}
	}
}

func TestRedactCoversValuesThatOverlap(t *testing.T) {
	var s Secrets
	s.Add("first-shared")
	s.Add("shared-second")
	if got := s.Text("a first-shared-second b"); got != "a (redacted) b" {
		t.Error(got)
	}
}

func TestRedactingAStatusIsNotQuadratic(t *testing.T) {
	const count = 300
	allocations := testing.AllocsPerRun(1, func() {
		var s Secrets
		var names []any
		for i := range count {
			s.Add("the-password-" + strconv.Itoa(i))
			names = append(names, "the-namespace-"+strconv.Itoa(i))
		}
		s.Status(names)
	})
	if allocations > 50*count {
		t.Errorf("%v allocations for %d values and as many texts", allocations, count)
	}
}
