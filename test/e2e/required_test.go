package e2e

import (
	"testing"

	"windvane.dev/windvane/test/controlplane"
)

func TestRequiredWaitsAndPrunesNothing(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{})
	folder := h.Path("engine/ruletest/testdata/required")
	h.Windvane("test", folder).OK().Prints("ok    required ")
	h.Windvane("test", folder, "--live", "--rbac").OK().Prints("ok    required ")
}
