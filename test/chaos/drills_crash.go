package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/harness"
)

// drillCrashLoop takes a parent from its creation to its deletion. It kills the engine before the answer to each HTTP
// call, and to every third write.
func drillCrashLoop(t *trial) {
	// The engine writes Events and its own state again after each restart, so killing it for those might never end.
	t.faults.killAtEvery(3, t.variant, func(r *http.Request) bool {
		return !strings.Contains(r.URL.Path, "/events") && !t.api.isOwnState(r)
	})
	called := map[string]bool{}
	t.faults.trapService("kill -9 after the first call with each method", func(r *http.Request) harness.Fault {
		if called[r.Method] {
			return nil
		}
		called[r.Method] = true
		return killBeforeAnswer(t.engines.killAll)
	})
	p := t.parents.prepare("crash")
	p.kept = false
	t.parents.put(p)
	t.converge()
	removeParent(t, p)
	t.faults.stop()
}

// drillUnselected takes a parent out of the selectors of its rules while the engine is down. A watch that the API
// server filters then never shows it, but its record, its children and its finalizer must go.
func drillUnselected(t *trial) {
	p, _ := addParent(t, "unselected")
	t.engines.killAll()
	// With no child left to name it, only its finalizer says that the registrar has worked on the parent.
	t.api.remove("ServiceAccount/away/unselected-ticket")
	p.kept, p.registered = false, false
	t.parents.put(p)
	t.converge()
	removeParent(t, p)
}

// drillBlockedCleanUp deletes a parent, and blocks each stage of its clean-up in turn.
func drillBlockedCleanUp(t *trial) {
	p, _ := addParent(t, "blocked")
	const ticket = "ServiceAccount/away/blocked-ticket"
	t.api.patch(ticket, "metadata: {finalizers: ["+holdFinalizer+"]}")
	unregister := t.faults.trapService("refuse deletes",
		harness.On(http.MethodDelete, "", harness.Refuse(http.StatusBadGateway)))
	f := []namedFault{
		{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
		{name: "403", fault: harness.Refuse(http.StatusForbidden)},
		{name: "the plain 404 of an ingress", fault: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.NotFound(w, r)
		}},
	}[t.variant]
	prune := t.faults.trapAPI(f.name+" for the remote delete", harness.On(http.MethodDelete, "/serviceaccounts/", f.fault))
	checkStays := func() { checkOutlivesTicket(t, p) }

	t.api.remove(p.ref())
	t.monitor.awaitSprung(unregister, checkStays)
	t.service.inject(nil)
	t.monitor.awaitSprung(prune, checkStays)
	t.monitor.letWork()
	checkStays()
	t.faults.stop()
	t.monitor.await("the remote delete", func() error {
		checkStays()
		if t.api.get(ticket).GetDeletionTimestamp() == nil {
			return errors.New("the ticket is not terminating")
		}
		return nil
	})
	t.monitor.letWork()
	checkStays()
	t.api.patch(ticket, "metadata: {finalizers: null}")
	t.converge()
}

// checkOutlivesTicket ends the trial if a parent is gone while its child in the remote cluster is still there.
func checkOutlivesTicket(t *trial, p *parent) {
	if ticket := "ServiceAccount/away/" + p.name + "-ticket"; t.api.get(p.ref()) == nil && t.api.get(ticket) != nil {
		t.api.h.Must(fmt.Errorf("released: %s lost its finalizer before %s was gone", p.name, ticket))
	}
}
