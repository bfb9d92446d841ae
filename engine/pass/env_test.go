package pass

import (
	"testing"
	"time"

	"windvane.dev/windvane/engine/object"
)

func TestAVarThatReadsActionsIsEvaluatedOnceForAllItems(t *testing.T) {
	r := runnerOf(t, `watch: {apiVersion: v1, kind: ConfigMap}, vars: {names: "${map(1..300, string(#) + (actions.child.kind ?? 'x'))}"}, actions: [
		{name: child, when: "false", apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}},
		{forEach: 1..300, when: "len(vars.names) == 0", log: never}]`)
	allocations := testing.AllocsPerRun(1, func() {
		if result := r.DryRun(t.Context(), brokenWorld{}, object.Ref{Kind: configMaps, Name: "a"}, time.Time{}); result.Reason != Reconciled {
			t.Error(result.Message)
		}
	})
	if allocations > 100*300 {
		t.Errorf("%v allocations for 300 items", allocations)
	}
}
