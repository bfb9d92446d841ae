package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/test/harness"
)

func TestSecretValuesAreRedacted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const token = "hunter2/and+more"
	h.Put("Secret/source", `stringData: {token: `+token+`}`)
	h.Webhook("Secret", func(object []byte) (string, error) {
		var secret corev1.Secret
		if err := json.Unmarshal(object, &secret); err != nil || secret.Name != "refused" {
			return "[]", err
		}
		value := secret.Data["value"]
		return "", errors.New("too weak: " + string(value) + " or " + base64.StdEncoding.EncodeToString(value))
	})
	endpoint, pager := h.NewEndpoint(), h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.RequestURI+" "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	const secret = `secret(related.source, 'token')`
	const stringData = "apiVersion: v1, kind: Secret, metadata: {name: refused}, stringData"
	cases := []struct{ rule, action, cause string }{
		{"copied", `apply: {` + stringData + `: {value: "${` + secret + `}"}}`, "too weak"},
		{"literal", `apply: {` + stringData + `: {value: "hunter${1 + 1}-literal"}}`, "too weak"},
		{"generated", `create: {` + stringData + `: {value: "hunter2${random(12)}"}}`, "too weak"},
		{
			"label",
			`apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {k: "${upper(` + secret + `)}!"}}}`,
			"labels",
		},
		{
			"number",
			`apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: "${int(` + secret + `)}"}}`, "int",
		},
		{"url", `http: {method: PUT, url: "` + endpoint.URL + `/${` + secret + `}?t=${` + secret + `}"}`, "401"},
		{
			"header",
			`http: {method: PUT, url: "` + endpoint.URL + `",
  headers: {Authorization: "Basic ${toBase64(` + secret + `)}"}}`, "401",
		},
	}
	var rules []string
	for _, c := range cases {
		rules = append(rules, harness.RuleFor(c.rule, `
related:
  source: {apiVersion: v1, kind: Secret, name: source}
actions: [{name: act, `+c.action+`}]
hooks:
  errored: [{name: page, http: {method: POST, url: "`+pager.URL+`", body: "${error.message}"}}]
`))
	}
	engine := h.NewEngine(rules...)
	engine.Flags = []string{"--log-level", "debug"}
	engine.Start()
	for _, c := range cases {
		h.Attempt(c.rule, "", "Failed", c.cause)
	}
	pager.AwaitCalls(len(cases))
	h.Settle() // Events are written after the status.
	shown := fmt.Sprint(pager.Calls(), "\n", engine.Status(), "\n", engine.Log())
	for _, object := range append(h.List("Widget", ""), h.List("Event", "")...) {
		shown += fmt.Sprintln(object.Object)
	}
	// "aHVudGVy" is "hunter" in base64.
	if leaks := regexp.MustCompile(`(?i).*(hunter2|aHVudGVy).*`).FindAllString(shown, 5); leaks != nil {
		t.Errorf("a Secret's value shows in:\n%s", strings.Join(leaks, "\n"))
	}
}

func TestAKeyDroppedFromStringDataLeavesTheSecret(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("secret", `
actions:
  - name: secret
    apply: {apiVersion: v1, kind: Secret, metadata: {name: child}, stringData: "${object.spec.values}"}
`))
	h.Reconcile("a", "values: {kept: 1, dropped: two}")
	h.Expect("Secret/child", `data: {kept: MQ==, dropped: dHdv}`)
	h.Reconcile("a", "values: {dropped: null}")
	h.Expect("Secret/child", `data: {kept: MQ==, dropped: null}`)
	h.Patch("Secret/child", `data: {kept: dHdv}`)
	h.Await("Secret/child", `data: {kept: MQ==}`)
	h.NoWrites(engine.Restart)
}

func TestARefusedPatchDoesNotShowItsTarget(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const password = "correct-horse-battery"
	h.Put("Secret/login", `stringData: {password: `+password+`}`)
	// The rule does not read the Secret's data, so the engine does not know which values to redact from the API
	// server's error.
	engine := h.Run(harness.WidgetRule("seal", `
related:
  login: {apiVersion: v1, kind: Secret, name: login}
actions:
  - name: seal
    target: related.login
    patch: {immutable: "${object.spec.immutable}", metadata: "${object.spec.metadata}"}
`))
	shown := fmt.Sprint(h.Attempt("type", `immutable: surely`, "Failed", "immutable"),
		h.Attempt("field", `metadata: {lables: {a: b}}`, "Failed", "lables"))
	h.Settle()
	shown += fmt.Sprint(h.List("Event", ""), engine.Log())
	if strings.Contains(shown, password) ||
		strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(password))) {
		t.Errorf("the password shows in %s", shown)
	}
}
