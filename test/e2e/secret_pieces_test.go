package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/test/harness"
)

const sourceSecret = `
related:
  source: {apiVersion: v1, kind: Secret, name: source}
`

// secretPieces matches what the Secrets of these tests hold, and nothing else that the tests see.
var secretPieces = regexp.MustCompile(`(?i).*(hunter|\b987654\b|q!z).*`)

// expectNoSecretPiece searches all that an engine has reported, and the output of some commands.
func expectNoSecretPiece(t *testing.T, h *harness.Test, engine *harness.Engine, outputs ...string) {
	t.Helper()
	h.Settle() // Events are written after the status.
	shown := fmt.Sprint(engine.Status(), "\n", engine.Log(), strings.Join(outputs, "\n"), "\n")
	for _, object := range append(h.List("Widget", ""), h.List("Event", "")...) {
		shown += fmt.Sprintln(object.Object["status"], object.Object["message"])
	}
	if leaks := secretPieces.FindAllString(shown, 5); leaks != nil {
		t.Errorf("a piece of a Secret shows in:\n%s", strings.Join(leaks, "\n"))
	}
}

func TestPiecesOfASecretAreRedacted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/source", `
stringData:
  json: '{"hunter key!": "v"}'
  nested: eyJodW50ZXIgMiI6ICJ2In0=
  short: 'q!z: v'
  port: '{"port": 987654}'
  url: sql://admin:hunter3@db.example/shop
  name: hunter4`)
	h.Webhook("Secret", func(object []byte) (string, error) {
		var secret corev1.Secret
		if err := json.Unmarshal(object, &secret); err != nil || secret.Name != "refused" {
			return "[]", err
		}
		url := string(secret.Data["url"])
		return "", fmt.Errorf("too weak: %s in %s... and so on", strings.ToUpper(url[12:19]), url[:18])
	})
	value := func(key string) string { return "secret(related.source, '" + key + "')" }
	const configMap = "kind: ConfigMap, metadata: {name: a}, "
	cases := []struct{ rule, manifest, cause string }{
		{"key", configMap + `data: "${fromJSON(` + value("json") + `)}"`, "a valid config key"},
		{"decoded", configMap + `data: "${fromJSON(fromBase64(` + value("nested") + `))}"`, "a valid config key"},
		{"short", configMap + `data: "${fromYAML(` + value("short") + `)}"`, "a valid config key"},
		{"secret", `kind: Secret, metadata: {name: a}, stringData: "${fromJSON(` + value("json") + `)}"`, "config key"},
		{"field", `kind: Service, metadata: {name: a}, spec: "${fromJSON(` + value("json") + `)}"`, "spec"},
		{"number", `kind: Service, metadata: {name: a}, spec: {ports: ["${fromJSON(` + value("port") + `)}"]}`, "65535"},
		{"cut", `kind: Secret, metadata: {name: refused}, stringData: {url: "${` + value("url") + `}"}`, "too weak"},
	}
	rule := func(name, manifest string) string {
		return harness.RuleFor(name, sourceSecret+"actions: [{name: child, apply: {apiVersion: v1, "+manifest+"}}]")
	}
	rules := []string{rule("named", `kind: ConfigMap, metadata: {name: "${`+value("name")+`}-a"}`)}
	for _, c := range cases {
		rules = append(rules, rule(c.rule, c.manifest))
	}
	engine := h.Run(rules...)
	for _, c := range cases {
		h.Attempt(c.rule, "", "Failed", c.cause, "(redacted)")
	}
	h.Reconcile("named", "")
	plan := h.Windvane("plan", engine.Rules, "-n", "$NS", "--instance", "$INSTANCE").Prints("(redacted)")
	h.Patch("Secret/source", `stringData: {name: hunter5}`)
	h.AwaitGone("ConfigMap/hunter4-a")
	expectNoSecretPiece(t, h, engine, plan.Stdout, plan.Stderr)
}

// The API server refuses a change to a Pod with a diff, which has the value from before the rotation.
func TestARefusalDoesNotShowARotatedSecret(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/source", `stringData: {token: hunter-old}`)
	engine := h.Run(harness.WidgetRule("pod", sourceSecret+`
actions:
  - name: pod
    apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        containers: [{name: main, image: app, env: [{name: TOKEN, value: "${secret(related.source, 'token')}"}]}]
`))
	h.Reconcile("a", "")
	h.Patch("Secret/source", `stringData: {token: something-new}`)
	h.AwaitResult("Widget/a", "Failed", "may not change")
	expectNoSecretPiece(t, h, engine)
}
