package e2e

import (
	"strings"
	"testing"
)

func TestAForgedMarkMakesTheEngineReadNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	h.Run(stampRule("r", "1"))
	awaitStamp(h, "r", "1")
	mark := h.Get("ConfigMap/r-a").GetAnnotations()["windvane.dev/mark"]
	forged := strings.NewReplacer("test.example/v1", "v1", "Widget", "ServiceAccount").Replace(mark)
	requests := h.During(func() {
		h.Put("ConfigMap/forged", "metadata: {labels: {windvane.dev/instance: $INSTANCE}, annotations: {windvane.dev/mark: '"+forged+"'}}")
	})
	if reads := requests.Resource("serviceaccounts"); len(reads) > 0 || forged == mark {
		t.Errorf("the mark %s led to %v", forged, reads)
	}
}
