package e2e

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/harness"
)

// The reference_*_test.go files run the examples that replace compiled operators.

// referenceFile reads a file under examples/, and replaces each old text, which must be there, with its new one.
func referenceFile(h *harness.Test, name string, oldNew ...string) string {
	text := h.ReadFile("examples/" + name)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			h.Must(fmt.Errorf("examples/%s no longer holds %q", name, oldNew[i]))
		}
		text = strings.ReplaceAll(text, oldNew[i], oldNew[i+1])
	}
	return text
}
