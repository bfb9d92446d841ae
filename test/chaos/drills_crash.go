package chaos

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"windvane.dev/windvane/test/harness"
)

// drillCrashLoop takes a parent from its creation to its deletion. It kills the engine before the answer to each HTTP
// call, and to every third write.
func (t *trial) drillCrashLoop() {
	var writes atomic.Int64
	writes.Store(int64(t.variant()))
	t.trapAPI("kill -9 after every third write", func(r *http.Request) harness.Fault {
		// The engine writes Events and the ledger again after each restart, so killing it for those might never end.
		isOwnState := strings.Contains(r.URL.Path, "/events") || strings.Contains(r.URL.Path, "/secrets")
		if !isWrite(r) || isOwnState || writes.Add(1)%3 != 0 {
			return nil
		}
		return killBeforeAnswer(t.killAll)
	})
	called := map[string]bool{}
	t.trapService("kill -9 after the first call with each method", func(r *http.Request) harness.Fault {
		if called[r.Method] {
			return nil
		}
		called[r.Method] = true
		return killBeforeAnswer(t.killAll)
	})
	p := t.newParent("crash")
	p.kept = false
	t.putParent(p)
	t.converge()
	t.removeParent(p)
	t.stopFaults()
}

// drillBlockedCleanUp deletes a parent, and blocks each stage of its clean-up in turn.
func (t *trial) drillBlockedCleanUp() {
	p, _ := t.addParent("blocked")
	const ticket = "ServiceAccount/away/blocked-ticket"
	t.patch(ticket, "metadata: {finalizers: ["+holdFinalizer+"]}")
	unregister := t.trapService("refuse deletes", harness.On(http.MethodDelete, "", harness.Refuse(http.StatusBadGateway)))
	f := []namedFault{
		{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
		{name: "403", fault: harness.Refuse(http.StatusForbidden)},
		{name: "the plain 404 of an ingress", fault: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.NotFound(w, r)
		}},
	}[t.variant()]
	prune := t.trapAPI(f.name+" for the remote delete", harness.On(http.MethodDelete, "/serviceaccounts/", f.fault))
	checkStays := func() { t.checkOutlivesTicket(p) }

	t.remove(p.ref())
	t.awaitSprung(unregister, checkStays)
	t.service.inject(nil)
	t.awaitSprung(prune, checkStays)
	t.letWork()
	checkStays()
	t.stopFaults()
	t.await("the remote delete", func() error {
		checkStays()
		if t.get(ticket).GetDeletionTimestamp() == nil {
			return errors.New("the ticket is not terminating")
		}
		return nil
	})
	t.letWork()
	checkStays()
	t.patch(ticket, "metadata: {finalizers: null}")
	t.converge()
}

// checkOutlivesTicket ends the trial if a parent is gone while its child in the remote cluster is still there.
func (t *trial) checkOutlivesTicket(p *parent) {
	if ticket := "ServiceAccount/away/" + p.name + "-ticket"; t.get(p.ref()) == nil && t.get(ticket) != nil {
		t.t.Fatalf("released: %s lost its finalizer before %s was gone", p.name, ticket)
	}
}
