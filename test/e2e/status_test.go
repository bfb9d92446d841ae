package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const publishedStatus = "windvane.dev/status=$INSTANCE"

// statusOf runs `windvane status` for the test's instance.
func statusOf(h *harness.Test, args ...string) harness.Result {
	return h.Windvane(append([]string{"status", "-n", "$NS", "--instance", "$INSTANCE"}, args...)...)
}

// publishedText returns all that the instance has published, decompressed.
func publishedText(h *harness.Test) string {
	var all strings.Builder
	for _, configMap := range h.List("ConfigMap", publishedStatus) {
		data, err := base64.StdEncoding.DecodeString(objects.Field(configMap, `binaryData.status\.json\.gz`))
		h.Must(err)
		reader, err := gzip.NewReader(bytes.NewReader(data))
		h.Must(err)
		_, err = io.Copy(&all, reader)
		h.Must(err)
	}
	return all.String()
}

// awaitPublished waits until exactly these rules of the test's instance are published.
func awaitPublished(h *harness.Test, rules ...string) {
	names := []string{h.Expand("windvane-status.$INSTANCE")}
	for _, rule := range rules {
		names = append(names, names[0]+"."+rule)
	}
	h.AwaitNames("ConfigMap", publishedStatus, names...)
}

func TestStatusIsPublishedForThoseWhoCannotReadSecrets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	reader := h.ServiceAccount("reader")
	h.Grant("reader", `{apiGroups: [""], resources: [configmaps], verbs: [list]}`)
	read := func() harness.Result { return statusOf(h, "--kubeconfig", reader.Kubeconfig) }
	read().Exits(1).Prints("has published its status")

	h.Widget("a", "")
	engine := h.Run(harness.WidgetRule("r", "vars: {token: in-a-file}\nactions: [wait: vars.token == '']"),
		stampRule("other", "1"))
	awaitPublished(h, "other", "r")
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Waiting == 1 })
	read().OK().Prints("Running", engine.Status()["r"].Revision)
	if text := publishedText(h); strings.Contains(text, "in-a-file") || !strings.Contains(text, "Running") {
		t.Errorf("the text of a file must not be published, and the state must: %s", text)
	}
	h.NoWrites(engine.Restart)

	// What others do to the ConfigMaps is undone, and changes nothing else.
	writes := h.During(func() {
		h.Patch("ConfigMap/windvane-status.$INSTANCE.r", `binaryData: {status.json.gz: ""}`)
		h.Delete("ConfigMap/windvane-status.$INSTANCE.other")
		awaitPublished(h, "other", "r")
	}).Writes()
	if len(writes) != 2 || len(writes.Resource(controlplane.StatusConfigMaps)) != 2 {
		t.Errorf("want two writes of the status, got %v", writes)
	}
	read().OK().Prints("Running")

	engine.WriteFile("never-ran.yaml", harness.Rule("never-ran", "actions: 3"))
	awaitPublished(h, "never-ran", "other", "r")
	engine.RemoveFile("never-ran.yaml")
	awaitPublished(h, "other", "r")

	engine.Stop()
	h.Windvane("release", "--stop", "-n", "$NS", "--instance", "$INSTANCE").OK()
	if left := h.List("ConfigMap", publishedStatus); len(left) > 0 {
		t.Errorf("release has left %d ConfigMaps", len(left))
	}
}

func TestStatusHasTheLastGoodTextOfARuleFromAConfigMap(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putRules(h, "rules", "$INSTANCE", harness.WidgetRule("r", "actions: [log: the-good-text]"))
	engine := configMapEngine(h)
	engine.Start()
	engine.AwaitState("r", "Running")
	awaitPublished(h, "r")
	h.Settle()
	putRules(h, "rules", "$INSTANCE", harness.WidgetRule("r", "actions: 3"))
	engine.AwaitState("r", "Invalid")
	h.NoWrites(engine.Restart)
	if text := publishedText(h); !strings.Contains(text, "the-good-text") {
		t.Errorf("the last good text is not published: %s", text)
	}

	h.Windvane("release", "--stop", "-n", "$NS", "--instance", "$INSTANCE").OK()
	h.Settle()
	if left := h.List("ConfigMap", publishedStatus); len(left) > 0 {
		t.Errorf("a stopped engine keeps %d ConfigMaps", len(left))
	}
}

func TestAnEngineThatMayNotPublishItsStatusRunsOn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	granted := []string{
		`{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}`,
		`{apiGroups: ["", coordination.k8s.io, test.example], resources: [secrets, events, leases, widgets, widgets/status],
  verbs: [get, list, watch, create, update, patch, delete]}`,
	}
	engine := h.NewEngine(harness.WidgetRule("r", ""))
	engine.User = h.ServiceAccount("engine")
	h.Grant("engine", granted...)
	engine.Start()
	h.Reconcile("a", "")
	engine.AwaitLog("cannot publish the status", "configmaps")
	statusOf(h, "r").OK().Prints("Running", "comes from the ledger")
	statusOf(h, "--wait", "--timeout", "1s").Exits(1).Prints("not settled after 1s")

	h.Grant("engine", append(granted, `{apiGroups: [""], resources: [configmaps], verbs: [create, patch]}`)...)
	awaitPublished(h, "r")
	if lines := engine.LogLines("cannot publish the status"); len(lines) != 1 {
		t.Errorf("want one warning, got %q", lines)
	}
}

func TestRulesDoNotSeeThePublishedStatus(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/mine", "")
	engine := h.Run(harness.Rule("r", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS}
related: {all: {apiVersion: v1, kind: ConfigMap}}
actions: [{name: mark, patch: {data: {seen: "${string(len(related.all))}"}}}]`))
	awaitPublished(h, "r")
	h.Settle()
	h.Expect("ConfigMap/mine", `data: {seen: "1"}`)
	h.Expect("ConfigMap/windvane-status.$INSTANCE.r", "data: null")
	if status := engine.Status()["r"]; status.Objects != 1 {
		t.Errorf("got %+v, want one object", status)
	}
}
