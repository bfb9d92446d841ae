package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// Eventually waits until check returns nil. It ends the test with check's last
// error if that takes too long, or as soon as an engine crashes.
func (h *Test) Eventually(what string, check func() error) {
	h.t.Helper()
	h.await(what, check)
}

func (h *Test) await(what string, check func() error, needed ...*process.Process) {
	h.t.Helper()
	ctx, abort := context.WithCancelCause(h.Context())
	defer abort(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, h.patience, fmt.Errorf("gave up after %s", h.patience))
	defer cancel()
	err := process.Await(ctx, func() error {
		h.t.Helper()
		err := check()
		if slices.ContainsFunc(*h.engines, (*Engine).crashed) {
			abort(errors.New("an engine crashed"))
		}
		return err
	}, needed...)
	if err != nil {
		h.t.Fatalf("waiting for %s: %v", h.Expand(what), err)
	}
	h.justRead.Clear()
}

// Await waits until an object exists and matches a YAML pattern, which may be empty.
func (h *Test) Await(ref, pattern string) objects.Object {
	h.t.Helper()
	return h.AwaitThat(ref, h.matcher(pattern))
}

// Expect asserts that an object exists and matches a YAML pattern now, without waiting.
func (h *Test) Expect(ref, pattern string) objects.Object {
	h.t.Helper()
	object := h.Get(ref)
	if err := h.matcher(pattern)(object); err != nil {
		h.t.Fatalf("%s: %v", ref, withObject(object, err))
	}
	return object
}

// AwaitThat waits until an object exists and check returns nil for it.
func (h *Test) AwaitThat(ref string, check func(objects.Object) error) objects.Object {
	h.t.Helper()
	var object objects.Object
	h.Eventually(ref, func() (err error) {
		if object, err = h.Client.Get(h.Context(), h.Expand(ref)); err != nil {
			return err
		}
		return withObject(object, check(object))
	})
	h.markRead(object)
	return object
}

// AwaitCondition waits for a status condition, and returns its message. An empty reason matches any.
func (h *Test) AwaitCondition(ref, conditionType, status, reason string) string {
	h.t.Helper()
	path := fmt.Sprintf("status.conditions[?(@.type==%q)].", conditionType)
	return objects.Field(h.AwaitThat(ref, func(object objects.Object) error {
		hasStatus := objects.Field(object, path+"status") == status
		hasReason := reason == "" || objects.Field(object, path+"reason") == reason
		if !hasStatus || !hasReason {
			return fmt.Errorf("want the condition %s=%s %s", conditionType, status, reason)
		}
		return nil
	}), path+"message")
}

// AwaitGone waits until an object does not exist.
func (h *Test) AwaitGone(ref string) {
	h.t.Helper()
	h.Eventually(ref+" to go", func() error {
		object, err := h.Client.Get(h.Context(), h.Expand(ref))
		switch {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		default:
			return withObject(object, errors.New("it is still there"))
		}
	})
}

// AwaitNames waits until the objects that [Test.List] returns have exactly these names. An argument may hold several
// names, separated by spaces.
func (h *Test) AwaitNames(kind, selector string, names ...string) []objects.Object {
	h.t.Helper()
	want := slices.Sorted(slices.Values(strings.Fields(h.Expand(strings.Join(names, " ")))))
	return h.awaitList(kind, selector, func(list []objects.Object) error {
		got := make([]string, len(list))
		for i, object := range list {
			got[i] = object.GetName()
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
}

// AwaitKind waits until the API server serves a kind.
func (h *Test) AwaitKind(kind string) {
	h.t.Helper()
	h.awaitList(kind, "", func([]objects.Object) error { return nil })
}

// AwaitEvent waits for a Kubernetes Event in $NS that matches a pattern, such
// as `{type: Warning, involvedObject: {name: a}}`, and has text in its message.
func (h *Test) AwaitEvent(pattern, text string) objects.Object {
	h.t.Helper()
	matches := h.matcher(pattern)
	var found objects.Object
	h.awaitList("Event", "", func(events []objects.Object) error {
		var seen []string
		for _, found = range events {
			if matches(found) == nil && strings.Contains(objects.Field(found, "message"), h.Expand(text)) {
				return nil
			}
			seen = append(seen, objects.Field(found, "type} {.involvedObject.name} {.reason} {.message"))
		}
		return fmt.Errorf("none is %s with %q, of:\n%s", pattern, text, strings.Join(seen, "\n"))
	})
	return found
}

func (h *Test) awaitList(kind, selector string, check func([]objects.Object) error) []objects.Object {
	h.t.Helper()
	var list []objects.Object
	h.Eventually("the list of "+kind, func() (err error) {
		if list, err = h.Client.List(h.Context(), h.Expand(kind), h.Expand(selector)); err != nil {
			return err
		}
		return check(list)
	})
	h.markRead(list...)
	return list
}

// Consistently fails the test if check returns an error at any time during a period. Where possible, wait instead for
// evidence that the engine has handled the event.
func (h *Test) Consistently(what string, period time.Duration, check func() error) {
	h.t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if err := check(); err != nil {
			h.t.Fatalf("%s: %v", what, err)
		}
	}
	h.justRead.Clear()
}

func (h *Workspace) matcher(pattern string) func(objects.Object) error {
	h.t.Helper()
	if pattern == "" {
		return func(objects.Object) error { return nil }
	}
	want := h.parse(pattern)
	return func(object objects.Object) error { return objects.Match(object, want) }
}

// withObject appends the object's YAML to an error about it. It returns nil if err is nil.
func withObject(object objects.Object, err error) error {
	if err == nil {
		return nil
	}
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	text, _ := yaml.Marshal(object.Object) // it came from JSON
	return fmt.Errorf("%w\n\n%s", err, text)
}
