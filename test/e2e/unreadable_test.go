package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAFileThatCannotBeReadHoldsUpNoOtherAndRemovesNoRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(name, value string) string {
		return harness.RuleFor(name, "status: {value: "+value+", size: '${object.spec.size}'}")
	}
	engine := h.NewEngine(rule("edited", "first"), rule("huge", "first"), rule("hidden", "first"))
	file := h.WriteFile("far/linked.yaml", rule("linked", "first"))
	folder := filepath.Dir(h.WriteFile("team/a.yaml", rule("team", "first")))
	h.Must(os.Symlink(file, filepath.Join(engine.Rules, "linked.yaml")))
	h.Must(os.Symlink(folder, filepath.Join(engine.Rules, "team")))
	engine.Start()
	runsOn := func(name, why string) {
		t.Helper()
		engine.AwaitStatus(name, func(s harness.RuleStatus) bool {
			return s.State == "Invalid" && strings.Contains(s.Message, why)
		})
		h.Reconcile(name, "size: 1")
	}
	engine.AwaitState("team", "Running")

	h.Must(os.RemoveAll(folder))
	runsOn("team", "team: cannot be read")
	h.Must(os.Remove(file))
	runsOn("linked", "linked.yaml: cannot be read")
	h.Must(os.Truncate(filepath.Join(engine.Rules, "huge.yaml"), 1<<30))
	runsOn("huge", "4 MiB")
	engine.RemoveFile("hidden.yaml")
	runsOn("hidden", "may be in a file")

	engine.Load(rule("edited", "second"))
	h.Reconcile("edited", "size: 1")
	h.Expect("Widget/edited", `status: {value: second}`)

	engine.RemoveFile("huge.yaml")
	h.WriteFile(file, rule("linked", "first"))
	engine.AwaitState("linked", "Running")
	engine.AwaitState("hidden", "Removed")
}
