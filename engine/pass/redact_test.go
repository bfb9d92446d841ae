package pass

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"testing"
	"time"
)

func TestRedact(t *testing.T) {
	var s secrets
	s.add("pa ss/\"word\n")
	s.add("no")
	s.addData(map[string]any{"data": map[string]any{"token": "dG9rZW4tMQ==", "longer": "dG9rZW4tMTIz"}})
	for text, want := range map[string]string{
		`Invalid value: "pa ss/\"word\n"`:  `Invalid value: "(redacted)"`,
		`?q=pa+ss%2F%22word%0A`:            `?q=(redacted)`,
		`pa ss/"word is wrong`:             `(redacted) is wrong`,
		`token-123, token-1, dG9rZW4tMQ==`: `(redacted), (redacted), (redacted)`,
		`not found`:                        `not found`,
	} {
		if got := s.redact(text); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestShortValuesInAStatus(t *testing.T) {
	rule := runnerOf(t, `watch: {apiVersion: g/v1, kind: K}, status: {a: db-postgres, b: "${object.spec}", c: "${object.status}"}`).rule
	s := secrets{rule: rule, object: map[string]any{"spec": "shop", "status": "hunter22", "unread": "hunter22"}}
	data := map[string]any{}
	for _, value := range []string{"hunter22", "postgres", "shop", "prod"} {
		data[value] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	s.addData(map[string]any{"data": data})
	for _, value := range []string{"hunter22", "postgres", "shop", "blog"} {
		s.add(value)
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
		if got := s.redactValue(text); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestHostAllowed(t *testing.T) {
	allowed := []string{"api.example", "*.hooks.example", "ports.example:8443", "tls.example:443", "[::1]:80"}
	for address, want := range map[string]bool{
		"https://API.example:9/x":            true,
		"https://api.example.other.example/": false,
		"https://api.example@other.example/": false,
		"https://a.b.hooks.example/":         true,
		"https://hooks.example/":             false,
		"https://otherhooks.example/":        false,
		"https://ports.example:8443/":        true,
		"https://ports.example/":             false,
		"https://tls.example/":               true,
		"http://tls.example/":                false,
		"http://[::1]/":                      true,
	} {
		parsed, err := url.Parse(address)
		if err != nil || hostAllowed(parsed, allowed) != want {
			t.Errorf("%s: want %v (%v)", address, want, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "7": 7 * time.Second, "86400": time.Hour, "Tue, 01 Jan 2030 00:00:30 GMT": 30 * time.Second,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s", header, got)
		}
	}
}

func TestRedactCoversValuesThatOverlap(t *testing.T) {
	var s secrets
	s.add("first-shared")
	s.add("shared-second")
	if got := s.redact("a first-shared-second b"); got != "a (redacted) b" {
		t.Error(got)
	}
}

func TestRedactingAStatusIsNotQuadratic(t *testing.T) {
	const count = 300
	allocations := testing.AllocsPerRun(1, func() {
		var s secrets
		var names []any
		for i := range count {
			s.add("the-password-" + strconv.Itoa(i))
			names = append(names, "the-namespace-"+strconv.Itoa(i))
		}
		s.redactValue(names)
	})
	if allocations > 50*count {
		t.Errorf("%v allocations for %d values and as many texts", allocations, count)
	}
}
