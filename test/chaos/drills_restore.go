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
func (t *trial) drillReplace() {
	p, before := t.addParent("replaced")
	t.protect(before, p.name)
	t.replace(p.ref(), t.manifest(p))
	t.converge()
	// The third comes while the engine is still trying to repair the second.
	repair := t.trapAPI("refuse patches of widgets",
		harness.On(http.MethodPatch, "/widgets/", harness.Refuse(http.StatusInternalServerError)))
	t.replace(p.ref(), t.manifest(p))
	t.awaitSprung(repair)
	t.replace(p.ref(), t.manifest(p))
	t.stopFaults()
	t.converge()

	backup := t.backUp(p.ref())
	t.unprotect("/" + p.name + "-")
	t.remove(p.ref())
	t.await("the parent to go", func() error {
		if t.get(p.ref()) != nil {
			return errors.New("it is still there")
		}
		return nil
	})
	t.restore(p.ref(), backup)
	t.converge()
	t.removeParent(p)
}

// drillRestore deletes two tenants, and restores their children before them: those of one while the engine runs, and
// those of the other while it is down. The engine must keep the children, and take them back.
func (t *trial) drillRestore() {
	names := tenantNames()[:2]
	childrenOf := func(name string) []string {
		return []string{"Secret/away/" + name + "-password", "ConfigMap/home/" + name + "-quota"}
	}
	backups := map[string]objects.Object{}
	for _, name := range names {
		for _, ref := range append(childrenOf(name), "Gadget/home/"+name) {
			backups[ref] = t.backUp(ref)
		}
		t.unprotect("/" + name + "-")
		t.remove("Gadget/home/" + name)
	}
	t.converge()
	for i, name := range names {
		if i > 0 {
			t.killAll()
		}
		for _, ref := range childrenOf(name) {
			t.steady[ref] = t.decode(t.restore(ref, backups[ref]))
		}
		t.letWork()
	}
	for _, name := range names {
		t.restore("Gadget/home/"+name, backups["Gadget/home/"+name])
	}
	t.converge()
}

// drillRestoredReceipts loses a parent and its remote child while the engine is down, and restores
// them. The parent must keep its record, and remove it when it is deleted.
func (t *trial) drillRestoredReceipts() {
	p := t.newParent("restored")
	p.kept = false
	t.putParent(p)
	t.converge()
	t.killAll()
	const ticket = "ServiceAccount/away/restored-ticket"
	parent, child := t.backUp(p.ref()), t.backUp(ticket)
	lostUID := parent.GetUID()
	t.patch(p.ref(), "metadata: {finalizers: null}")
	t.remove(p.ref())
	t.remove(ticket)

	t.steady[ticket] = t.decode(t.restore(ticket, child))
	t.restoredFrom[t.restore(p.ref(), parent).GetUID()] = lostUID
	t.converge()
	t.removeParent(p)
}

// backUp returns a copy of an object that looks an hour old. Some backup tools keep managedFields, and others do not.
func (t *trial) backUp(ref string) objects.Object {
	backup := t.get(ref)
	managed := backup.GetManagedFields()
	for i := range managed {
		managed[i].Time.Time = managed[i].Time.Add(-time.Hour)
	}
	if t.variant() != 0 {
		managed = nil
	}
	backup.SetManagedFields(managed)
	return backup
}
