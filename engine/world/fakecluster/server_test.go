package fakecluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// The RuleTest in engine/ruletest/testdata/server compares a Server with a real API server. These tests cover what
// only a race could provoke there.

var settings = object.Ref{Kind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Namespace: "n", Name: "settings"}

func data(key, value string) map[string]any {
	return map[string]any{"data": map[string]any{key: value}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withSettings(t *testing.T) (*Server, *record) {
	t.Helper()
	engine, err := New(Config{})
	must(t, err)
	s := engine.Server("")
	must(t, s.Create(object.Ref{Kind: namespaceKind, Name: "n"}, map[string]any{}, "user"))
	stored, err := s.apply(world.Apply{Ref: settings, Manifest: data("a", "1"), Manager: "engine"})
	must(t, err)
	return s, stored
}

func TestPreconditions(t *testing.T) {
	s, first := withSettings(t)
	must(t, s.Patch(settings, "", data("b", "2"), "user"))
	current := s.find(settings)
	absent := settings
	absent.Name = "absent"
	stale, replaced := writeTo(first.Object), writeTo(current.Object)
	replaced.uid = "another"
	change := data("a", "3")
	for name, attempt := range map[string]func() (*record, error){
		"a creation of what exists": func() (*record, error) {
			return s.apply(world.Apply{Ref: settings, Manifest: change})
		},
		"an update of what does not": func() (*record, error) {
			return s.apply(world.Apply{Ref: absent, Manifest: change, UID: first.UID})
		},
		"an update of another": func() (*record, error) {
			return s.apply(world.Apply{Ref: settings, Manifest: change, UID: "another"})
		},
		"a stale update": func() (*record, error) {
			return s.apply(world.Apply{Ref: settings, Manifest: change, UID: first.UID, ResourceVersion: first.ResourceVersion})
		},
		"a stale patch":       func() (*record, error) { return s.patch(stale, change) },
		"a patch of another":  func() (*record, error) { return s.patch(replaced, change) },
		"a stale delete":      func() (*record, error) { return s.delete(stale, false) },
		"a delete of another": func() (*record, error) { return s.delete(replaced, false) },
	} {
		if _, err := attempt(); !apierrors.IsConflict(err) || s.find(settings) != current || s.find(absent) != nil {
			t.Errorf("%s: want a conflict and no change, got %v", name, err)
		}
	}
}

func TestWritesThatStoreNothing(t *testing.T) {
	s, first := withSettings(t)
	_, err := s.apply(world.Apply{Ref: settings, Manifest: data("a", "1"), Manager: "engine", UID: first.UID})
	must(t, err)
	must(t, s.Patch(settings, "", data("a", "1"), "user"))
	_, err = s.apply(world.Apply{Ref: settings, Manifest: data("a", "2"), Manager: "engine", DryRun: true})
	must(t, err)
	if now := s.find(settings); now != first {
		t.Errorf("the object went from %s to %s", first.data, now.data)
	}
}

func TestADeletedObjectTakesNoNewFinalizer(t *testing.T) {
	s, _ := withSettings(t)
	finalizers := func(names ...any) map[string]any {
		return map[string]any{"metadata": map[string]any{"finalizers": names}}
	}
	must(t, s.Patch(settings, "", finalizers("a.example/a"), "user"))
	must(t, s.Delete(settings))
	if err := s.Patch(settings, "", finalizers("a.example/a", "a.example/b"), "user"); !apierrors.IsInvalid(err) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyALiveNamespaceTakesObjects(t *testing.T) {
	s, _ := withSettings(t)
	other := settings
	other.Name = "other"
	must(t, s.Delete(s.namespace("n").Ref))
	if err := s.Create(other, data("a", "1"), "user"); !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		t.Errorf("in a terminating namespace: got %v", err)
	}
	must(t, s.collect())
	if err := s.Create(other, data("a", "1"), "user"); !apierrors.IsNotFound(err) || len(s.All()) > 0 {
		t.Errorf("in a namespace that is gone: got %v, and %d objects", err, len(s.All()))
	}
}

func TestServes(t *testing.T) {
	for kind, want := range map[schema.GroupVersionKind]bool{
		{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"}:          true,
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}:            true,
		{Group: "flowcontrol.apiserver.k8s.io", Version: "v1beta3", Kind: "FlowSchema"}: false,
		{Group: "extensions", Version: "v1beta1", Kind: "Ingress"}:                      false,
		{Group: "example.com", Version: "v1", Kind: "Widget"}:                           false,
	} {
		if Serves(kind) != want {
			t.Errorf("%s: want %v", kind, want)
		}
	}
}
