package e2e

import (
	"testing"

	"windvane.dev/windvane/test/controlplane"
)

// The tests of package ruletest run the same files in memory.
func TestLiveRuleTestsChangeRules(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{})
	for _, name := range []string{"at-once", "aborts", "pauses-and-restarts"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h.Sub(t).Windvane("test", h.Path("engine/ruletest/testdata/upgrade"), "--run", name, "--live", "--rbac").OK().
				Prints("ok    " + name + " ")
		})
	}
}
