package chaos

import (
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// drillTypo breaks the ConfigMap that all tenants read, twice. No quota may go, also after a kill. The first hold is
// ended by mending the typo, and the second by an approval. In some seeds the engine is down for that typo or approval.
func (t *trial) drillTypo() {
	t.toggleTypo()
	t.awaitHold("tenants")
	t.killAll()
	t.letWork()
	t.toggleTypo()
	t.converge()

	if t.variant() != 1 {
		t.killAll()
	}
	t.toggleTypo()
	t.awaitHold("tenants")
	t.await("the hold to be stored", func() error {
		if status := t.files().Status()["tenants"]; !strings.Contains(status.Message, fmt.Sprint(tenantCount, " objects")) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	if t.variant() == 0 {
		t.killAll()
	}
	t.giveUpQuotas()
	t.approve("tenants").OK()
	t.converge()
	t.toggleTypo()
	t.protect(t.converge(), "tenant")
}

// drillUnseenTypo breaks the ConfigMap that all tenants read while the watch of their quotas fails. The passes that see
// the typo first then find nothing to prune, which must not make it an accepted input.
func (t *trial) drillUnseenTypo() {
	watch := t.trapAPI("refuse the watch of children", func(r *http.Request) harness.Fault {
		if strings.HasSuffix(r.URL.Path, "/configmaps") && r.URL.Query().Has("labelSelector") {
			return harness.Refuse(http.StatusForbidden)
		}
		return nil
	})
	t.disconnect()
	t.awaitSprung(watch)
	t.letWork()
	t.toggleTypo()
	t.letWork()
	t.stopFaults()
	t.awaitHold("tenants")
	t.toggleTypo()
	t.converge()
}

func (t *trial) giveUpQuotas() { t.unprotect("-quota") }

// drillScript takes the label off one tenant after another, and then puts it back. These are separate events, so each
// action may delete up to the limit.
func (t *trial) drillScript() {
	label := func(value string) {
		for _, name := range tenantNames() {
			t.patch("Gadget/home/"+name, "metadata: {labels: {tenant: "+value+"}}")
			t.pause()
		}
	}
	t.unprotect("/tenant-")
	before := len(t.h.Requests())
	checkLimit := func() {
		for _, resource := range []string{"configmaps", "secrets"} {
			deletes := t.h.Requests()[before:].Verb("delete").Resource(resource).Where(func(r controlplane.Request) bool {
				return strings.HasPrefix(r.Name, "tenant-") && r.Code == http.StatusOK
			})
			if len(deletes) > maxDeletes {
				t.t.Fatalf("pruned: more than the limit of %d, by %v", maxDeletes, deletes)
			}
		}
	}
	label("null")
	t.letWork()
	checkLimit()
	t.awaitHold("tenants")
	label(`"true"`)
	t.protect(t.converge(), "tenant")
	checkLimit()
}
