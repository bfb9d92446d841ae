package chaos

import (
	"errors"
	"net/http"
	"strings"
	"syscall"

	"windvane.dev/windvane/test/harness"
)

// drillBlindStart starts the engine while it cannot list one kind: that of a look-up, of children, of parents or of
// remote children. A parent that was deleted meanwhile must wait for its remote child.
func (t *trial) drillBlindStart() {
	p, _ := t.addParent("blind")
	f := []namedFault{
		{name: "stall", fault: harness.Stall},
		{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
		{name: "drop", fault: harness.Drop},
	}[t.variant()]
	for _, resource := range []string{"gadgets", "configmaps", "widgets", "serviceaccounts"} {
		t.killAll()
		if resource == "serviceaccounts" {
			t.remove(p.ref())
		}
		list := t.trapAPI(f.name+" for lists of "+resource, func(r *http.Request) harness.Fault {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+resource) {
				return f.fault
			}
			return nil
		})
		t.awaitSprung(list)
		t.letWork()
	}
	t.checkOutlivesTicket(p)
	t.stopFaults()
	t.disconnect()
	t.converge()
}

// drillStalePrune has the engine prune two children that its cache still shows as its own. By then someone has put
// another object in the place of one, and has taken the other over.
func (t *trial) drillStalePrune() {
	p, _ := t.addParent("stale")
	t.letWork()
	t.note("hold the watches of configmaps")
	for _, r := range t.replicas {
		r.proxy.HoldWatches("configmaps")
	}
	const swapped, taken = "ConfigMap/home/stale-a", "ConfigMap/home/stale-b"
	t.remove(swapped)
	t.foreign[swapped] = t.put(swapped, "data: {value: theirs}").GetResourceVersion()
	t.foreign[taken] = t.replace(taken, "data: {value: theirs}").GetResourceVersion()
	p.spec.Parts = nil
	t.putParent(p)
	t.letWork()
	t.stopFaults()
	t.removeParent(p)
}

// drillStaleStandby hands over to a standby that has seen a new child, but not the edit of
// the parent that asked for it.
func (t *trial) drillStaleStandby() {
	if len(t.replicas) == 1 {
		return
	}
	p, _ := t.addParent("lagging")
	t.awaitReplicas()
	t.letWork()
	leader := t.awaitLeader()
	t.note("hold the standby's watch of widgets")
	for _, r := range t.replicas {
		if r != leader {
			r.proxy.HoldWatches("widgets")
		}
	}
	p.spec.Parts = append(p.spec.Parts, "c")
	t.putParent(p)
	t.protect(t.converge(), p.name)
	t.handOver(func() {})
	t.letWork()
	t.stopFaults()
	t.converge()
	t.removeParent(p)
}

// handOver ends the leader with SIGTERM, and calls meanwhile. If there is a standby, it waits until that leads.
func (t *trial) handOver(meanwhile func()) {
	leader := t.awaitLeader()
	t.note("SIGTERM to the leader")
	leader.engine.Process().Signal(syscall.SIGTERM)
	meanwhile()
	t.h.Eventually("the handover", func() error {
		if leader.engine.Running() {
			return errors.New("the old leader still runs")
		}
		if len(t.replicas) == 1 {
			return nil
		}
		_, _, err := t.leader()
		return err
	})
}
