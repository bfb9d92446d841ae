package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/harness"
)

func TestReloadRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(stampRule("edited", "1") + stampRule("beside", "1"))
	awaitStamp(h, "edited", "1")
	child := h.Get("ConfigMap/edited-a")

	requests := h.During(func() {
		engine.CountPasses("beside")(0, func() {
			engine.WriteRule(stampRule("edited", "2") + stampRule("beside", "1"))
			awaitStamp(h, "edited", "2")
		})
	})
	h.ExpectKept(child)
	if writes := requests.Writes().ExceptOwnState(); len(writes) != 1 {
		t.Errorf("want the one child written, got %v", writes)
	}

	// Comments and formatting do not change a rule's revision.
	revision := engine.Status()["edited"].Revision
	engine.CountPasses("edited")(0, func() {
		engine.WriteRule("# a comment\n" + stampRule("edited", "2") + "\n\n" + stampRule("beside", "2"))
		awaitStamp(h, "beside", "2")
	})
	if got := engine.Status()["edited"].Revision; got != revision {
		t.Errorf("the revision went from %s to %s", revision, got)
	}
	h.NoWrites(func() { engine.WriteFile("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}") })
}

func TestReloadOfARuleThatReadsMoreSeesIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1, colour: red}")
	engine := h.Run(stampRule("r", "1"))
	awaitStamp(h, "r", "1")
	writes := h.During(func() {
		engine.Load(stampRule("r", "${object.spec.colour ?? 'unseen'}"))
		awaitStamp(h, "r", "red")
	}).Writes().Resource("configmaps")
	if len(writes) != 1 {
		t.Errorf("want one write, got %v", writes)
	}
}

func TestReloadLosesAndRepeatsNoEvent(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(n int) string {
		return harness.Rule("r", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
hooks:
  added:
    - name: tell
      http: {method: POST, url: "%s/${object.metadata.name}", json: {field: "${object.spec.field%d}"}}
`, endpoint.URL, n))
	}
	engine := h.Run(rule(0))
	const count = 60
	for i := range count {
		if i%10 == 5 {
			engine.WriteRule(rule(i))
		}
		h.Widget(fmt.Sprint("w", i), "spec: {}")
		endpoint.AwaitCalls(i)
	}
	endpoint.AwaitCalls(count)
	h.Settle()
	told := map[string]bool{}
	for _, call := range endpoint.Calls() {
		told[call.URI] = true
	}
	if len(told) != count || len(endpoint.Calls()) != count {
		t.Errorf("%d calls told of %d objects, want %d", len(endpoint.Calls()), len(told), count)
	}
}

func TestReloadOfABadEditChangesNothing(t *testing.T) {
	t.Parallel()
	good := stampRule("r", "1")
	for name, c := range map[string]struct{ text, place string }{
		"key":        {strings.Replace(stampRule("r", "2"), "actions:", "actoins:", 1), "r.yaml:8:3"},
		"expression": {stampRule("r", "${1 +}"), "r.yaml:14:"},
		"syntax":     {stampRule("r", "2") + "  ]\n", "r.yaml:"},
		"twice":      {stampRule("r", "2") + stampRule("r", "3"), "r.yaml:5:"},
		"apiVersion": {strings.Replace(stampRule("r", "2"), "windvane.dev", "windvan.dev", 1), "r.yaml:2:"},
		"size":       {stampRule("r", "2") + strings.Repeat("# padding\n", 500_000), "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.Widget("a", "spec: {size: 1}")
			engine := h.Run(good, stampRule("other", "1"))
			awaitStamp(h, "r", "1")
			child := h.Get("ConfigMap/r-a")

			engine.WriteFile("r.yaml", c.text)
			if status := engine.AwaitState("r", "Invalid"); !strings.Contains(status.Message, c.place) {
				t.Errorf("want %s in the message: %+v", c.place, status)
			}
			engine.AwaitLog(c.place)
			engine.AwaitLog(logInvalid)
			h.Windvane("status", "-n", "$NS", "--instance", "$INSTANCE").Exits(1).Prints("Invalid", c.place)
			engine.Load(stampRule("other", "2"))
			h.Settle()
			h.ExpectUntouched(child)
			expectStamping(h, "r", "1", 2)

			h.NoWrites(engine.Restart)
			expectStamping(h, "r", "1", 3)
			engine.AwaitState("r", "Invalid")

			engine.WriteRule(good)
			if status := engine.AwaitState("r", "Running"); status.Message != "" {
				t.Errorf("the message stays: %+v", status)
			}
			h.ExpectKept(child)
		})
	}
}

func TestReloadOfARuleTooLargeForTheLedgerIsRefused(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(stampRule("r", "1"))
	engine.WriteRule(stampRule("r", "2") + "  vars: {blob: x" + rand.String(2<<20) + "}\n")
	if status := engine.AwaitState("r", "Invalid"); !strings.Contains(status.Message, "768 KiB") {
		t.Errorf("the message names no limit: %+v", status)
	}
	expectStamping(h, "r", "1", 2)
}

func TestReloadFollowsTheKubeletAndEditors(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.NewEngine()
	at := func(name string) string { return filepath.Join(engine.Rules, name) }
	write := func(name, text string) { h.Must(os.WriteFile(at(name), []byte(h.Expand(text)), 0o600)) }
	project := func(stamp string) {
		engine.WriteFile(".."+stamp+"/r.yaml", stampRule("r", stamp))
		h.Must(os.Symlink(".."+stamp, at("..data_tmp")))
		h.Must(os.Rename(at("..data_tmp"), at("..data")))
	}
	project("first")
	h.Must(os.Symlink("..data/r.yaml", at("r.yaml")))
	engine.Start()
	awaitStamp(h, "r", "first")
	child := h.Get("ConfigMap/r-a")

	for _, way := range []struct {
		stamp string
		save  func(stamp string)
	}{
		{"kubelet", func(stamp string) {
			project(stamp)
			h.Must(os.RemoveAll(at("..first")))
		}},
		{"backup", func(stamp string) {
			write(".r.yaml.swp", "]")
			h.Must(os.Rename(at("r.yaml"), at("r.yaml~")))
			write("r.yaml", stampRule("r", stamp))
		}},
		{"truncate", func(stamp string) { write("r.yaml", stampRule("r", stamp)) }},
		{"folder", func(stamp string) {
			h.Must(os.RemoveAll(engine.Rules))
			engine.WriteRule(stampRule("r", stamp))
		}},
		{"rename", func(stamp string) { engine.WriteRule(stampRule("r", stamp)) }},
	} {
		engine.CountPasses("r")(1, func() {
			way.save(way.stamp)
			awaitStamp(h, "r", way.stamp)
		})
	}
	h.ExpectKept(child)
	if lines := append(engine.LogLines(logInvalid), engine.LogLines(logRemoved)...); len(lines) > 0 {
		t.Errorf("a step on the way was loaded: %s", lines)
	}
}

func TestReloadOfARemovedRuleStopsItAndDeletesNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(stampRule("r", "1"), stampRule("other", "1"))
	awaitStamp(h, "r", "1")
	child := h.Get("ConfigMap/r-a")

	engine.RemoveFile("r.yaml")
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.State == "" || s.State == "Removed" })
	engine.AwaitLog(logRemoved)
	expectStamping(h, "other", "1", 2)
	h.Settle()
	h.ExpectUntouched(child)

	engine.WriteFile("moved/elsewhere.yml", stampRule("r", "2"))
	expectStamping(h, "r", "2", 2)
	h.ExpectKept(child)
}

func TestReloadTakesAFolderThatIsGoneForUnknown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(stampRule("r", "1"))
	h.Must(os.RemoveAll(engine.Rules))
	engine.AwaitLog("no such file or directory")
	expectStamping(h, "r", "1", 1)
}
