package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const concurrentWrites = 4

// fleet runs one example over many objects. In a reference or a text, $I stands for the number of an object.
type fleet struct {
	*harness.Test
	t *testing.T
	// engine has its ledger in a namespace of its own, so that $NS can be deleted.
	engine   *harness.Engine
	endpoint *harness.Endpoint
}

// each calls a function for the numbers below count, some at a time. expand replaces $I and $NS.
func (f *fleet) each(count int, do func(expand func(string) string) error) {
	f.t.Helper()
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	for i := range count {
		expand := func(text string) string { return strings.ReplaceAll(f.Expand(text), "$I", strconv.Itoa(i)) }
		group.Go(func() error { return do(expand) })
	}
	f.Must(group.Wait())
}

// create creates objects. It costs the API server less than an apply does.
func (f *fleet) create(count int, ref, fields string) {
	f.t.Helper()
	kind, _, _ := strings.Cut(ref, "/")
	f.AwaitKind(kind)
	mapping, err := f.Client.Mapping(kind)
	f.Must(err)
	f.each(count, func(expand func(string) string) error {
		parsed, err := objects.Parse("kind: " + kind + "\n" + expand(fields))
		if err != nil {
			return err
		}
		resource, name, err := f.Client.Locate(expand(ref))
		if err != nil {
			return err
		}
		parsed[0].SetGroupVersionKind(mapping.GroupVersionKind)
		parsed[0].SetName(name)
		_, err = resource.Create(f.Context(), parsed[0], metav1.CreateOptions{})
		return err
	})
}

func (f *fleet) patch(count int, ref, patch string, subresources ...string) {
	f.t.Helper()
	f.each(count, func(expand func(string) string) error {
		_, err := f.Client.Patch(f.Context(), expand(ref), expand(patch), subresources...)
		return err
	})
}

func (f *fleet) remove(count int, ref string) {
	f.t.Helper()
	f.each(count, func(expand func(string) string) error {
		return f.Client.Delete(f.Context(), expand(ref), metav1.DeletePropagationBackground)
	})
}

// removeAll deletes every object of a kind in $NS. One request for the whole collection
// would time out on a busy machine.
func (f *fleet) removeAll(kind string) {
	f.t.Helper()
	all := f.List(kind, "")
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	for _, object := range all {
		group.Go(func() error {
			return f.Client.Delete(f.Context(), kind+"/"+object.GetName(), metav1.DeletePropagationBackground)
		})
	}
	f.Must(group.Wait())
}

// removeNamespaces deletes namespaces and finalizes them at once, as the namespace controller would after a hundred
// requests for each. Their contents stay, unless the engine deletes them.
func (f *fleet) removeNamespaces(count int, name string) {
	f.t.Helper()
	namespaces := f.Cluster.Client().CoreV1().Namespaces()
	f.each(count, func(expand func(string) string) error {
		if err := namespaces.Delete(f.Context(), expand(name), metav1.DeleteOptions{}); err != nil {
			return err
		}
		terminating, err := namespaces.Get(f.Context(), expand(name), metav1.GetOptions{})
		if err != nil {
			return err
		}
		terminating.Spec.Finalizers = nil
		_, err = namespaces.Finalize(f.Context(), terminating, metav1.UpdateOptions{})
		return err
	})
}

// await waits until exactly count objects of "Kind" or "Kind/*" match a pattern. If selector is not empty, it looks
// only at those with these labels. It ends the test as soon as the delete guard has held anything.
func (f *fleet) await(count int, kind, selector, pattern string) (found []objects.Object) {
	f.t.Helper()
	want := &unstructured.Unstructured{Object: map[string]any{}}
	if pattern != "" {
		parsed, err := objects.Parse(f.Expand(pattern))
		f.Must(err)
		want = parsed[0]
	}
	f.Eventually(fmt.Sprint(count, " of ", kind, " ", pattern), func() error {
		if err := f.checkIdle(); err != nil {
			return err // A list of many objects is too costly to poll while the engine works.
		}
		found = slices.DeleteFunc(f.List(kind, selector), func(o objects.Object) bool {
			return objects.Match(o, want) != nil
		})
		if len(found) != count {
			return fmt.Errorf("there are %d", len(found))
		}
		return nil
	})
	return found
}

func (f *fleet) checkIdle() error {
	f.t.Helper()
	metrics := f.engine.Metrics()
	if metrics.Sum("windvane_held_deletes") > 0 {
		f.t.Fatalf("the delete guard has tripped: %v", f.engine.LogLines("Held"))
	}
	if work := metrics.Sum("windvane_queue_depth") + metrics.Sum("windvane_active_workers"); work > 0 {
		return fmt.Errorf("the engine has %v objects to work on", work)
	}
	return nil
}

// restart restarts the engine, and waits until it has been through its objects.
func (f *fleet) restart() {
	f.t.Helper()
	f.engine.Kill()
	f.start()
}

func (f *fleet) start() {
	f.t.Helper()
	f.engine.Start()
	f.Eventually("the first passes", func() error {
		metrics := f.engine.Metrics()
		if metrics.Sum("windvane_rule_state", "state=Running") == 0 {
			return errors.New("no rule is running")
		}
		return f.checkIdle()
	})
}

// whileDown does something while no engine runs.
func (f *fleet) whileDown(act func()) {
	f.t.Helper()
	f.engine.Kill()
	act()
	f.start()
}
