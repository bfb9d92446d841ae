package chaos

import (
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/controlplane"
)

// checkInvariants ends the trial if the engine has done something that no fault excuses and no later pass undoes. It
// reads the audit log and the service's state, so it works during an outage too.
func (t *trial) checkInvariants() {
	requests := t.h.Requests()
	for _, write := range requests[t.audited:].Writes() {
		if write.Code < http.StatusMultipleChoices {
			t.checkWrite(write)
		}
	}
	t.audited = len(requests)

	outside := t.service.state()
	if len(outside.violations) > 0 {
		t.t.Fatalf("misused: %s", strings.Join(outside.violations, "\n"))
	}
	recordOf := map[types.UID]string{}
	for id, r := range outside.records {
		if other, found := recordOf[r.Owner]; found && !t.replaced[r.Owner] {
			t.t.Fatalf("duplicated: the parent %s has the records %s and %s", r.Owner, id, other)
		}
		recordOf[r.Owner] = id
	}
}

// checkWrite checks one successful write of the engine. The audit log has no UIDs, and the write may have been to an
// earlier object of the same name, so the live object has to confirm a suspicion.
func (t *trial) checkWrite(write controlplane.Request) {
	if err := t.fleet.checkWrite(write); err != nil {
		t.t.Fatal(err)
	}
	ref := t.refOf(write)
	if version, found := t.foreign[ref]; found && t.decode(t.get(ref)).ResourceVersion != version {
		t.t.Fatalf("touched: the foreign %s, by %v", ref, controlplane.Requests{write})
	}
	if write.Verb != "delete" {
		return
	}
	if isInput(ref) || strings.Contains(ref, "/target-") {
		t.t.Fatalf("touched: %s, which is no child, by %v", ref, controlplane.Requests{write})
	}
	if child, found := t.steady[ref]; found && t.decode(t.get(ref)).UID != child.UID {
		t.t.Fatalf("pruned: %s, though nobody asked for that, by %v", ref, controlplane.Requests{write})
	}
}

// refOf returns the short reference of a request's object. Other kinds and namespaces than the trial's match nothing.
func (t *trial) refOf(r controlplane.Request) string {
	kind := map[string]string{
		"widgets": "Widget", "gadgets": "Gadget", "configmaps": "ConfigMap", "secrets": "Secret", "roles": "Role",
		"serviceaccounts": "ServiceAccount",
	}[r.Resource]
	return kind + "/" + strings.TrimPrefix(r.Namespace, t.h.Namespace+"-") + "/" + r.Name
}

// protect forbids the engine to delete the present children of some parents. Roles are left out, because they come
// and go with the keeper's revisions.
func (t *trial) protect(objects snapshot, parents ...string) {
	for _, name := range parents {
		maps.Copy(t.steady, objects.childrenOf(name))
	}
	t.unprotect("Role/")
}

// unprotect allows the deletion of the children that have a text in their references.
func (t *trial) unprotect(text string) {
	t.checkInvariants()
	maps.DeleteFunc(t.steady, func(ref string, _ object) bool { return strings.Contains(ref, text) })
}
