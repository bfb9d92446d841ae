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
			h.t.Fatalf("%s: %v", ref, withObject(h.Get(ref), errors.New("it exists")))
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

// ExpectUntouched asserts that objects which the test read earlier still have the same resourceVersion. Like
// [Test.ExpectKept], it rejects an object that has only just been read.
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

// AwaitReplaced waits until an object has been recreated with another UID, and returns the new one.
func (h *Test) AwaitReplaced(before objects.Object) objects.Object {
	h.t.Helper()
	return h.AwaitThat(refOf(before), func(object objects.Object) error {
		if object.GetUID() == before.GetUID() {
			return errors.New("it has not been made again")
		}
		return nil
	})
}

// AwaitDeleting waits until an object is terminating: it has a deletionTimestamp, but still exists.
func (h *Test) AwaitDeleting(ref string) objects.Object {
	h.t.Helper()
	return h.AwaitThat(ref, func(object objects.Object) error {
		if object.GetDeletionTimestamp() == nil {
			return errors.New("it is not being deleted")
		}
		return nil
	})
}

// AwaitFinalizers waits until an object has exactly count finalizers.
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

// OwnedBy returns the YAML of an ownerReferences field that names owner as the controller.
func OwnedBy(owner objects.Object) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}]",
		owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
}

// CountPasses lets the engine settle, and returns a function that runs act and asserts that it causes exactly want
// passes of the rule.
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

// AwaitAtLeast waits until count returns at least want.
func (h *Test) AwaitAtLeast(what string, want int, count func() int) {
	h.t.Helper()
	h.Eventually(what, func() error {
		if got := count(); got < want {
			return fmt.Errorf("got %d, want %d", got, want)
		}
		return nil
	})
}
