package e2e

import (
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/controlplane"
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

// referenceAwaitRequests waits until pick finds at least count among the requests of the test's user.
func referenceAwaitRequests(h *harness.Test, count int, pick func(controlplane.Requests) controlplane.Requests) {
	h.AwaitAtLeast("such requests", count, func() int { return len(pick(h.Requests())) })
}

// referenceOnWatches picks a fault for the watches of a resource.
func referenceOnWatches(resource string, fault harness.Fault) func(*http.Request) harness.Fault {
	return func(r *http.Request) harness.Fault {
		if harness.IsWatch(r) && strings.HasSuffix(r.URL.Path, "/"+resource) {
			return fault
		}
		return nil
	}
}
