package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
)

// liveHeap forces a garbage collection in an engine that runs with --pprof, and returns its live heap in bytes.
func liveHeap(h *harness.Test, engine *harness.Engine) float64 {
	var heap float64
	// A sync.Pool is only emptied by the second collection.
	for range 2 {
		profile, err := probe.Get(h.Context(), engine.Address, "/debug/pprof/heap?gc=1&debug=1")
		h.Must(err)
		_, statistics, _ := strings.Cut(profile, "# HeapAlloc = ")
		_, err = fmt.Sscan(statistics, &heap)
		h.Must(err)
	}
	return heap
}

func TestReloadAThousandTimesLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	// Each revision has a timer, reads a field of its own, and looks up another object.
	rule := func(n int) string {
		stamp := fmt.Sprintf("${object.spec.field%d ?? related.other.metadata.name ?? %[1]d}", n)
		kind := []string{"Gadget", "ClusterWidget"}[n%2]
		return stampRule("r", stamp) + fmt.Sprintf(`  every: 1h
  related:
    other: {apiVersion: test.example/v1, kind: %s, name: n%d, optional: true}
`, kind, n)
	}
	engine := h.NewEngine(rule(0))
	engine.Flags = []string{"--pprof"}
	engine.Start()
	reload := func(from, to int) (now map[string]float64) {
		for n := from; n < to; n++ {
			engine.WriteRule(rule(n))
			awaitStamp(h, "r", fmt.Sprint(n))
		}
		h.Settle()
		return map[string]float64{"heap": liveHeap(h, engine), "open watches": float64(len(h.Requests().Open())),
			"goroutines": engine.Metrics().Sum("go_goroutines"), "files": engine.Metrics().Sum("process_open_fds")}
	}
	before, after := reload(0, 50), reload(50, 1050)
	for what, slack := range map[string]float64{"heap": 1 << 20, "open watches": 0, "goroutines": 20, "files": 2} {
		t.Logf("%s: %.0f, then %.0f", what, before[what], after[what])
		if after[what] > before[what]+slack {
			t.Errorf("the %s grew", what)
		}
	}
}

func TestWatchKeepsOnlyTheSecretsThatAreUsed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// An informer keeps up to 4 MiB of objects that no rule has looked up. The first batch fills that allowance.
	const batch, used, size = 40, 3, 400 << 10
	put := func(from, to int) {
		for i := from; i < to; i++ {
			h.Put(fmt.Sprint("Secret/s", i), "stringData: {value: x"+rand.String(size)+"}")
		}
	}
	put(0, batch)
	engine := h.NewEngine(harness.WidgetRule("r", `
related: {input: {apiVersion: v1, kind: Secret, name: "${object.spec.secret}"}}
status: {digest: "${hash(related.input.data)}"}`))
	engine.Flags = []string{"--pprof"}
	heap := func(round string) float64 {
		engine.Start()
		defer engine.Stop()
		for i := range used {
			h.Reconcile(fmt.Sprint(round, i), fmt.Sprint("secret: s", i))
		}
		h.Settle() // A pass that is still running holds several copies of its Secret.
		return liveHeap(h, engine)
	}
	few := heap("few")
	put(batch, 2*batch)
	if grown := heap("many") - few; grown > batch*size/10 {
		t.Errorf("%d MiB more of Secrets that no rule uses cost %.1f MiB", batch*size>>20, grown/(1<<20))
	}
}
