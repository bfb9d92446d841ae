package chaos

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/controlplane"
)

// An invariant judges one successful write of the engine. ref is the short reference of its object.
type invariant func(ref string, write controlplane.Request) error

// auditor ends the trial if the engine has done something that no fault excuses and no later pass undoes. It reads the
// audit log and the service's state, so it works during an outage too.
type auditor struct {
	api     *client
	past    *history
	service *service
	// invariants are checked beside those of this file.
	invariants []invariant
	// audited is how many requests of the audit log have been read, and writes how many of them were writes.
	audited, writes int
}

// check looks at what has happened since the last call.
func (a *auditor) check() {
	requests := a.api.h.Requests()
	for _, write := range requests[a.audited:].Writes() {
		a.writes++
		if write.Code >= http.StatusMultipleChoices {
			continue
		}
		ref := a.api.refOf(write)
		err := a.checkWrite(ref, write)
		for _, further := range a.invariants {
			err = errors.Join(err, further(ref, write))
		}
		if err != nil {
			a.api.h.Must(fmt.Errorf("%w, by %v", err, controlplane.Requests{write}))
		}
	}
	a.audited = len(requests)
	a.api.h.Must(a.checkService())
}

func (a *auditor) checkService() error {
	outside := a.service.state()
	if len(outside.violations) > 0 {
		return fmt.Errorf("misused: %s", strings.Join(outside.violations, "\n"))
	}
	recordOf := map[types.UID]string{}
	for id, r := range outside.records {
		if other, found := recordOf[r.Owner]; found && !a.past.replaced[r.Owner] {
			return fmt.Errorf("duplicated: the parent %s has the records %s and %s", r.Owner, id, other)
		}
		recordOf[r.Owner] = id
	}
	return nil
}

// checkWrite checks one successful write of the engine. The audit log has no UIDs, and the write may have been to an
// earlier object of the same name, so the live object has to confirm a suspicion.
func (a *auditor) checkWrite(ref string, write controlplane.Request) error {
	if version, found := a.past.foreign[ref]; found && a.api.read(ref).ResourceVersion != version {
		return fmt.Errorf("touched: the foreign %s", ref)
	}
	if write.Verb != "delete" {
		return nil
	}
	if isInput(ref) || strings.Contains(ref, "/target-") {
		return fmt.Errorf("touched: %s, which is no child", ref)
	}
	if child, found := a.past.steady[ref]; found && a.api.read(ref).UID != child.UID {
		return fmt.Errorf("pruned: %s, though nobody asked for that", ref)
	}
	return nil
}

// checkNarrowWatch waits for an open watch of a namespace's Widgets with a selector. Without one, the trial would not
// test what happens when parents vanish from a watch though they exist.
func (a *auditor) checkNarrowWatch(namespace, selector string) {
	a.api.h.AwaitRequests(1, func(all controlplane.Requests) controlplane.Requests {
		return all.Open().Resource("widgets").Where(func(r controlplane.Request) bool {
			return r.Namespace == a.api.h.Namespace+"-"+namespace &&
				strings.Contains(r.URI, "labelSelector="+url.QueryEscape(selector))
		})
	})
}

// protect forbids the engine to delete the present children of some parents. Roles are left out, because they come
// and go with the keeper's revisions.
func (a *auditor) protect(objects snapshot, parents ...string) {
	for _, name := range parents {
		maps.Copy(a.past.steady, objects.childrenOf(name))
	}
	a.unprotect("Role/")
}

func (a *auditor) protectOne(ref string) { a.past.steady[ref] = a.api.read(ref) }

// unprotect allows the deletion of the children that have a text in their references.
func (a *auditor) unprotect(text string) {
	a.check()
	maps.DeleteFunc(a.past.steady, func(ref string, _ object) bool { return strings.Contains(ref, text) })
}
