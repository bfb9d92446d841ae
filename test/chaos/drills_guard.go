package chaos

import (
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// drillTypo breaks the ConfigMap that all customers read, twice. No quota may go, also after a kill. The first hold is
// ended by mending the typo, and the second by an approval. In some seeds the engine is down for that typo or
// approval. The second hold must be published, though the writes of the status fail at first.
func drillTypo(t *trial) {
	t.customers.plan.toggleTypo()
	t.monitor.awaitHold("customers")
	t.engines.killAll()
	t.monitor.letWork()
	t.customers.plan.toggleTypo()
	t.converge()

	if t.variant != 1 {
		t.engines.killAll()
	}
	publish := t.faults.trapAPI("refuse the published status",
		harness.On(http.MethodPatch, "/windvane-status.", harness.Refuse(http.StatusInternalServerError)))
	t.customers.plan.toggleTypo()
	t.monitor.awaitHold("customers")
	t.monitor.awaitSprung(publish)
	t.monitor.letWork()
	t.faults.stop()
	t.monitor.await("the hold to be published", func() error {
		status := t.engines.files().Status()["customers"]
		if !strings.Contains(status.Message, fmt.Sprint(customerCount, " objects")) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	if t.variant == 0 {
		t.engines.killAll()
	}
	t.auditor.unprotect("-quota")
	t.api.windvane("approve", "customers", "--yes").OK()
	t.converge()
	t.customers.plan.toggleTypo()
	t.auditor.protect(t.converge(), "customer")
}

// drillUnseenTypo breaks the ConfigMap that all customers read while the watch of their quotas fails. The passes that
// see the typo first then find nothing to prune, which must not make it an accepted input.
func drillUnseenTypo(t *trial) {
	watch := t.faults.trapAPI("refuse the watch of children", func(r *http.Request) harness.Fault {
		if strings.HasSuffix(r.URL.Path, "/configmaps") && r.URL.Query().Has("labelSelector") && !t.api.isOwnState(r) {
			return harness.Refuse(http.StatusForbidden)
		}
		return nil
	})
	t.faults.disconnect()
	t.monitor.awaitSprung(watch)
	t.monitor.letWork()
	t.customers.plan.toggleTypo()
	t.monitor.letWork()
	t.faults.stop()
	t.monitor.awaitHold("customers")
	t.customers.plan.toggleTypo()
	t.converge()
}

// drillScript takes the label off one customer after another, and then puts it back. These are separate events, so each
// action may delete up to the limit.
func drillScript(t *trial) {
	label := func(value string) {
		for _, name := range customerNames() {
			t.api.patch("Gadget/home/"+name, "metadata: {labels: {customer: "+value+"}}")
			t.dice.pause()
		}
	}
	t.auditor.unprotect("/customer-")
	before := len(t.api.h.Requests())
	checkLimit := func() {
		for _, resource := range []string{"configmaps", "secrets"} {
			deletes := t.api.h.Requests()[before:].Verb("delete").Resource(resource).Where(func(r controlplane.Request) bool {
				return strings.HasPrefix(r.Name, "customer-") && r.Code == http.StatusOK
			})
			if len(deletes) > maxDeletes {
				t.api.h.Must(fmt.Errorf("pruned: more than the limit of %d, by %v", maxDeletes, deletes))
			}
		}
	}
	label("null")
	t.monitor.letWork()
	checkLimit()
	t.monitor.awaitHold("customers")
	label(`"true"`)
	t.auditor.protect(t.converge(), "customer")
	checkLimit()
}
