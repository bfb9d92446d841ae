package chaos

import (
	"net/http"
	"slices"
	"strings"

	"windvane.dev/windvane/test/harness"
)

// drillBlindStart starts the engine while it cannot list one kind: that of a look-up, of children, of parents or of
// remote children. A parent that was deleted meanwhile must wait for its remote child.
func drillBlindStart(t *trial) {
	p, _ := addParent(t, "blind")
	f := []namedFault{
		{name: "stall", fault: harness.Stall},
		{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
		{name: "drop", fault: harness.Drop},
	}[t.variant]
	for _, resource := range []string{"gadgets", "configmaps", "widgets", "serviceaccounts"} {
		t.engines.killAll()
		if resource == "serviceaccounts" {
			t.api.remove(p.ref())
		}
		list := t.faults.trapAPI(f.name+" for lists of "+resource, func(r *http.Request) harness.Fault {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+resource) && !t.api.isOwnState(r) {
				return f.fault
			}
			return nil
		})
		t.monitor.awaitSprung(list)
		t.monitor.letWork()
	}
	checkOutlivesTicket(t, p)
	t.faults.stop()
	t.faults.disconnect()
	t.converge()
}

// drillStalePrune has the engine prune two children that its cache still shows as its own. By then someone has put
// another object in the place of one, and has taken the other over.
func drillStalePrune(t *trial) {
	p, _ := addParent(t, "stale")
	t.monitor.letWork()
	t.faults.holdWatches("configmaps", t.engines.all)
	const swapped, taken = "ConfigMap/home/stale-a", "ConfigMap/home/stale-b"
	t.api.remove(swapped)
	t.past.foreign[swapped] = t.api.put(swapped, "data: {value: theirs}").GetResourceVersion()
	t.past.foreign[taken] = t.api.replace(taken, "data: {value: theirs}").GetResourceVersion()
	p.spec.Parts = nil
	t.parents.put(p)
	t.monitor.letWork()
	t.faults.stop()
	removeParent(t, p)
}

// drillStaleStandby hands over to a standby that has seen a new child, but not the edit of
// the parent that asked for it.
func drillStaleStandby(t *trial) {
	if !t.failover {
		return
	}
	p, _ := addParent(t, "lagging")
	t.engines.awaitReady()
	t.monitor.letWork()
	leader := t.monitor.awaitLeader()
	standbys := slices.DeleteFunc(slices.Clone(t.engines.all), func(r *replica) bool { return r == leader })
	t.faults.holdWatches("widgets", standbys)
	p.spec.Parts = append(p.spec.Parts, "c")
	t.parents.put(p)
	t.auditor.protect(t.converge(), p.name)
	t.monitor.handOver(func() {})
	t.monitor.letWork()
	t.faults.stop()
	t.converge()
	removeParent(t, p)
}
