package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestKindsOfOneGroupShareItsSchemaDocument(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const kinds = 12
	var rules []string
	for i := range kinds {
		h.NewKind(fmt.Sprint("Thing", i))
		rules = append(rules, harness.Rule(fmt.Sprint("r", i), fmt.Sprintf(`
watch: {apiVersion: $GROUP/v1, kind: Thing%d}
actions: [{log: "${object.spec.size}"}]`, i)))
	}
	h.Run(rules...)
	fetches := h.Requests().Where(func(r controlplane.Request) bool {
		return strings.HasPrefix(r.URI, "/openapi/v3/apis/"+h.Group)
	})
	if len(fetches) == 0 || len(fetches) > kinds/2 {
		t.Errorf("%d kinds took %v", kinds, fetches)
	}
}
