package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// loggedWrite is the log line of a write.
type loggedWrite struct{ Changed, Cause, Revision string }

// logOfWrite calls act, and returns the next log line with this message.
func logOfWrite(h *harness.Test, engine *harness.Engine, message string, act func()) (line loggedWrite) {
	h.Settle()
	seen := len(engine.LogLines(message))
	act()
	h.AwaitAtLeast(message, seen+1, func() int { return len(engine.LogLines(message)) })
	h.Must(json.Unmarshal([]byte(engine.LogLines(message)[seen]), &line))
	return line
}

func TestTheLogSaysWhatAnUpdateChangedAndWhy(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(extra string) string {
		return harness.WidgetRule("r", `
related: {defaults: {apiVersion: v1, kind: ConfigMap, name: defaults}}
actions:
  - name: app
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: app}
      spec:
        `+extra+`
        minReadySeconds: ${int(related.defaults.data.seconds)}
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec: {containers: [{name: main, image: "${object.spec.image}"}]}
  - {name: note, patch: {metadata: {annotations: {example.com/image: "${object.spec.image}"}}}}`)
	}
	h.Put("ConfigMap/defaults", `data: {seconds: "1"}`)
	engine := h.Run(rule("revisionHistoryLimit: 3"))
	h.Reconcile("a", "image: v1")
	expect := func(message, changed, cause string, act func()) {
		t.Helper()
		got := logOfWrite(h, engine, message, act)
		if want := (loggedWrite{changed, cause, engine.Status()["r"].Revision}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	const updated, image = "updated Deployment", "spec.template.spec.containers.image"
	expect(updated, image, "the parent", func() { h.Reconcile("a", "image: v2") })
	expect(updated, "spec.minReadySeconds", "related.defaults", func() {
		h.Patch("ConfigMap/defaults", `data: {seconds: "2"}`)
	})
	expect(updated, image, `drift by field manager "tester"`, func() {
		h.Patch("Deployment/app", "[{op: replace, path: /spec/template/spec/containers/0/image, value: mine}]")
	})
	expect("created Deployment", "", "a child", func() { h.Delete("Deployment/app") })
	expect(updated, "spec.revisionHistoryLimit", "a new revision", func() { engine.Load(rule("")) })
	engine.Restart()
	expect("patched Widget", `metadata.annotations["example.com/image"]`, "the parent", func() {
		h.Reconcile("a", "image: v3")
	})
	if lines := engine.LogLines(updated, `"changed":"`+image+`"`, "the parent"); len(lines) != 2 {
		t.Errorf("a restarted engine must know what it changes too, got %q", lines)
	}
}

func TestTheLogOfAnUpdateNamesNoKeyThatComesFromASecret(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/key", "stringData: {value: first-secret}")
	engine := h.Run(harness.WidgetRule("r", `
related: {key: {apiVersion: v1, kind: Secret, name: key}}
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: child}
      data: {"${secret(related.key, 'value')}": x}`))
	h.Reconcile("a", "")
	line := logOfWrite(h, engine, "updated ConfigMap", func() {
		h.Patch("Secret/key", "stringData: {value: second-secret}")
	})
	h.Await("ConfigMap/child", "data: {second-secret: x, first-secret: null}")
	h.Settle()
	if line.Changed != "data" || strings.Contains(engine.Log(), "-secret") {
		t.Errorf("got %+v in:\n%s", line, engine.Log())
	}
}
