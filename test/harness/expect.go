package harness

import (
	"errors"
	"fmt"

	"windvane.dev/windvane/test/objects"
)

// ExpectAbsent asserts that these objects do not exist now.
func (h *Test) ExpectAbsent(refs ...string) {
	h.t.Helper()
	for _, ref := range refs {
		if h.Exists(ref) {
			h.t.Fatalf("%s: %v", ref, showing(h.Get(ref), errors.New("it exists")))
		}
	}
}

// ExpectKept asserts that objects which the test read earlier still exist with the same UID, and are not terminating.
// Read them before the step that might delete them: an object that has only just been read fails the test.
func (h *Test) ExpectKept(before ...objects.Object) {
	h.t.Helper()
	h.Must(h.checkReadEarlier(before))
	for _, object := range before {
		h.Expect(refOf(object), fmt.Sprintf("metadata: {uid: %q, deletionTimestamp: null}", object.GetUID()))
	}
}

// ExpectUntouched asserts that nobody has written these objects since they were read.
func (h *Test) ExpectUntouched(before ...objects.Object) {
	h.t.Helper()
	h.Must(h.checkReadEarlier(before))
	for _, object := range before {
		h.Expect(refOf(object), fmt.Sprintf("metadata: {resourceVersion: %q}", object.GetResourceVersion()))
	}
}

func (h *Workspace) markRead(read ...objects.Object) {
	for _, object := range read {
		h.justRead.Store(object, true)
	}
}

// checkReadEarlier returns an error if comparing these objects with the live ones could not fail.
func (h *Workspace) checkReadEarlier(before []objects.Object) error {
	if len(before) == 0 {
		return errors.New("this check cannot fail: it has no object to compare")
	}
	for _, object := range before {
		if _, fresh := h.justRead.Load(object); fresh {
			return fmt.Errorf("this check cannot fail: %s has only just been read", refOf(object))
		}
	}
	return nil
}

// AwaitReplaced waits until another object has the name of this one, and returns it.
func (h *Test) AwaitReplaced(before objects.Object) objects.Object {
	h.t.Helper()
	return h.AwaitThat(refOf(before), func(object objects.Object) error {
		if object.GetUID() == before.GetUID() {
			return errors.New("it has not been made again")
		}
		return nil
	})
}

// AwaitDeleting waits until an object is being deleted, and is held by a finalizer.
func (h *Test) AwaitDeleting(ref string) objects.Object {
	h.t.Helper()
	return h.AwaitThat(ref, func(object objects.Object) error {
		if object.GetDeletionTimestamp() == nil {
			return errors.New("it is not being deleted")
		}
		return nil
	})
}

// AwaitFinalizers waits until an object has so many finalizers.
func (h *Test) AwaitFinalizers(ref string, count int) {
	h.t.Helper()
	h.AwaitThat(ref, func(object objects.Object) error {
		if len(object.GetFinalizers()) != count {
			return fmt.Errorf("want %d finalizers", count)
		}
		return nil
	})
}

func refOf(object objects.Object) string {
	return object.GroupVersionKind().GroupKind().String() + "/" + object.GetNamespace() + "/" + object.GetName()
}

// OwnedBy gives the YAML field of metadata that makes owner an object's controller.
func OwnedBy(owner objects.Object) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}]",
		owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
}

// CountPasses settles, and returns a function that asserts how many passes of a rule each act leads to.
func (e *Engine) CountPasses(rule string) func(want int, act func()) {
	e.h.t.Helper()
	e.h.Settle()
	if e.Metrics().Sum("windvane_rule_state", "rule="+rule) == 0 {
		e.h.t.Fatalf("this check cannot fail: the engine has no rule %s", rule)
	}
	count := e.Passes(rule)
	return func(want int, act func()) {
		e.h.t.Helper()
		act()
		e.h.AwaitAtLeast("passes of "+rule, want, func() int { return e.Passes(rule) - count })
		e.h.Settle()
		if got := e.Passes(rule) - count; got != want {
			e.h.t.Fatalf("rule %s made %d passes, want %d", rule, got, want)
		}
		count += want
	}
}

// AwaitAtLeast waits until a count has reached a number.
func (h *Test) AwaitAtLeast(what string, want int, count func() int) {
	h.t.Helper()
	h.Eventually(what, func() error {
		if got := count(); got < want {
			return fmt.Errorf("got %d, want %d", got, want)
		}
		return nil
	})
}
