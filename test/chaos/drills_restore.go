package chaos

import (
	"errors"
	"net/http"
	"time"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// drillReplace replaces a parent three times, which must cost it neither its children nor its record. It then deletes
// the parent and creates it again from a copy, which must start afresh.
func drillReplace(t *trial) {
	p, before := addParent(t, "replaced")
	t.auditor.protect(before, p.name)
	t.api.replace(p.ref(), t.parents.manifest(p))
	t.converge()
	// The third comes while the engine is still trying to repair the second.
	repair := t.faults.trapAPI("refuse patches of widgets",
		harness.On(http.MethodPatch, "/widgets/", harness.Refuse(http.StatusInternalServerError)))
	t.api.replace(p.ref(), t.parents.manifest(p))
	t.monitor.awaitSprung(repair)
	t.api.replace(p.ref(), t.parents.manifest(p))
	t.faults.stop()
	t.converge()

	backup := backUp(t, t.api.get(p.ref()))
	t.auditor.unprotect("/" + p.name + "-")
	t.api.remove(p.ref())
	t.monitor.await("the parent to go", func() error {
		if t.api.get(p.ref()) != nil {
			return errors.New("it is still there")
		}
		return nil
	})
	t.api.restore(p.ref(), backup)
	t.converge()
	removeParent(t, p)
}

// drillRestore deletes two customers, and restores their children before them: those of one while the engine runs, and
// those of the other while it is down. The engine must keep the children, and take them back.
func drillRestore(t *trial) {
	names := customerNames()[:2]
	childrenOf := func(name string) []string {
		return []string{"Secret/away/" + name + "-password", "ConfigMap/home/" + name + "-quota"}
	}
	backups := map[string]objects.Object{}
	for _, name := range names {
		for _, ref := range append(childrenOf(name), "Gadget/home/"+name) {
			backups[ref] = backUp(t, t.api.get(ref))
		}
		t.auditor.unprotect("/" + name + "-")
		t.api.remove("Gadget/home/" + name)
	}
	t.converge()
	for i, name := range names {
		if i > 0 {
			t.engines.killAll()
		}
		for _, ref := range childrenOf(name) {
			t.past.steady[ref] = t.api.decode(t.api.restore(ref, backups[ref]))
		}
		t.monitor.letWork()
	}
	for _, name := range names {
		t.api.restore("Gadget/home/"+name, backups["Gadget/home/"+name])
	}
	t.converge()
}

// drillRestoredReceipts loses a parent and its remote child while the engine is down, and restores
// them. The parent must keep its record, and remove it when it is deleted.
func drillRestoredReceipts(t *trial) {
	p := t.parents.prepare("restored")
	p.kept = false
	t.parents.put(p)
	t.converge()
	t.engines.killAll()
	const ticket = "ServiceAccount/away/restored-ticket"
	parent, child := backUp(t, t.api.get(p.ref())), backUp(t, t.api.get(ticket))
	lostUID := parent.GetUID()
	t.api.patch(p.ref(), "metadata: {finalizers: null}")
	t.api.remove(p.ref())
	t.api.remove(ticket)

	t.past.steady[ticket] = t.api.decode(t.api.restore(ticket, child))
	t.past.restoredFrom[t.api.restore(p.ref(), parent).GetUID()] = lostUID
	t.converge()
	removeParent(t, p)
}

// backUp makes a copy of an object look an hour old. Some backup tools keep managedFields, and others do not.
func backUp(t *trial, backup objects.Object) objects.Object {
	managed := backup.GetManagedFields()
	for i := range managed {
		managed[i].Time.Time = managed[i].Time.Add(-time.Hour)
	}
	if t.variant != 0 {
		managed = nil
	}
	backup.SetManagedFields(managed)
	return backup
}
