package fakecluster

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/openapi"
)

const statusField = "status"

// write holds the parameters of a write request, other than its body.
type write struct {
	ref                  object.Ref
	manager, subresource string
	// uid and resourceVersion are preconditions, unless empty.
	uid             types.UID
	resourceVersion string
	// dryRun is true if the write is only validated.
	dryRun bool
	// partial is true if the object may lack required fields of a built-in kind, so that a test need give only the
	// fields that its rule reads.
	partial bool
}

// Create creates an object. It rejects unknown fields.
func (s *Server) Create(ref object.Ref, body map[string]any, manager string) error {
	k, err := s.kind(ref.Kind)
	if err != nil {
		return err
	}
	if s.find(ref) != nil {
		return apierrors.NewAlreadyExists(k.groupResource(), ref.Name)
	}
	next, err := merged(blank(ref).Object, body)
	if err == nil {
		_, err = s.update(k, write{ref: ref, manager: manager, partial: true}, nil, next)
	}
	return err
}

// Patch sends a JSON merge patch to an object or its subresource. It refuses unknown fields.
func (s *Server) Patch(ref object.Ref, subresource string, body map[string]any, manager string) error {
	_, err := s.patch(write{ref: ref, subresource: subresource, manager: manager, partial: true}, body)
	return err
}

func (s *Server) patch(w write, body map[string]any) (*record, error) {
	k, old, err := s.existing(w)
	if err != nil {
		return nil, err
	}
	switch {
	case w.subresource == scaleSubresource && k.replicas != nil:
		body = k.scalePatch(body)
	case w.subresource == statusField && k.HasStatus:
		body = maps.Clone(body)
		maps.DeleteFunc(body, func(key string, _ any) bool { return key != statusField })
	case w.subresource != "":
		return nil, k.noSubresource(w.subresource)
	}
	next, err := merged(old.in(w.ref.Kind), body)
	if err != nil {
		return nil, err
	}
	return s.update(k, w, old, next)
}

// existing returns the target of a write, or an error if it is missing or fails the preconditions.
func (s *Server) existing(w write) (*kind, *record, error) {
	k, err := s.kind(w.ref.Kind)
	if err != nil {
		return nil, nil, err
	}
	old := s.find(w.ref)
	switch {
	case old == nil:
		return nil, nil, apierrors.NewNotFound(k.groupResource(), w.ref.Name)
	case w.uid != "" && w.uid != old.UID, w.resourceVersion != "" && w.resourceVersion != old.ResourceVersion:
		return nil, nil, k.conflict(w.ref)
	}
	return k, old, nil
}

// update replaces an object, and makes the write's field manager the owner of the fields that changed.
func (s *Server) update(k *kind, w write, old *record, next *unstructured.Unstructured) (*record, error) {
	live := blank(w.ref)
	if old != nil {
		live.Object = old.in(w.ref.Kind)
	}
	if err := k.normalize(next); err != nil {
		return nil, err
	}
	k.keepStatus(w, old, next)
	fields, err := k.fieldManager(w.subresource)
	if err != nil {
		return nil, err
	}
	if err := s.admit(k, w, old, next); err != nil || w.dryRun {
		return nil, err
	}
	next = fields.UpdateNoErrors(live, next, w.manager).(*unstructured.Unstructured)
	return s.store(k, old, next)
}

// apply is a forced server-side apply, with the preconditions of world.Apply.
func (s *Server) apply(request world.Apply) (*record, error) {
	ref := request.Ref
	k, err := s.kind(ref.Kind)
	if err != nil {
		return nil, err
	}
	old, live := s.find(ref), blank(ref)
	switch {
	case request.DryRun:
		old = nil
	case (old == nil) != (request.UID == ""):
		return nil, k.conflict(ref)
	case old != nil:
		preconditions := write{ref: ref, uid: request.UID, resourceVersion: request.ResourceVersion}
		if _, _, err := s.existing(preconditions); err != nil {
			return nil, err
		}
		live = old.editableCopy(ref.Kind)
	}
	manifest, err := merged(blank(ref).Object, request.Manifest)
	if err != nil {
		return nil, err
	}
	if k.HasStatus {
		delete(manifest.Object, statusField)
	}
	fields, err := k.fieldManager("")
	if err != nil {
		return nil, err
	}
	applied, err := fields.Apply(live, manifest, request.Manager, true)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	next := applied.(*unstructured.Unstructured)
	if err := k.normalize(next); err != nil {
		return nil, err
	}
	k.keepStatus(write{}, old, next)
	if err := s.admit(k, write{ref: ref}, old, next); err != nil {
		return nil, err
	}
	if request.DryRun {
		return s.newRecord(next)
	}
	return s.store(k, old, next)
}

// keepStatus discards a change to status that was not made through the status subresource, if the kind has one.
func (k *kind) keepStatus(w write, old *record, next *unstructured.Unstructured) {
	if !k.HasStatus || w.subresource == statusField {
		return
	}
	if old == nil {
		k.resetStatus(next)
		return
	}
	delete(next.Object, statusField)
	if status, ok := old.value[statusField]; ok {
		next.Object[statusField] = status
	}
}

// restamp replaces the real time, with which the field manager stamps its entries, and which would make results differ
// from run to run. The entry of a rule's status gets the server's time, from which a wait resumes after a restart.
func (s *Server) restamp(old *record, next *unstructured.Unstructured) {
	var earlier []metav1.ManagedFieldsEntry
	if old != nil {
		earlier = (&unstructured.Unstructured{Object: old.value}).GetManagedFields()
	}
	entries := next.GetManagedFields()
	for i, entry := range entries {
		isUnchanged := func(e metav1.ManagedFieldsEntry) bool {
			return compareManagers(e, entry) == 0 && e.Time.Equal(entry.Time)
		}
		if !marks.IsStatusManager(entry.Manager) {
			entries[i].Time = nil
		} else if !slices.ContainsFunc(earlier, isUnchanged) {
			entries[i].Time = s.timestamp()
		}
	}
	slices.SortStableFunc(entries, compareManagers)
	next.SetManagedFields(entries)
}

// store commits an object unless nothing has changed. A terminating object that has lost its last finalizer is removed
// instead.
func (s *Server) store(k *kind, old *record, next *unstructured.Unstructured) (*record, error) {
	s.restamp(old, next)
	if k.Kind == serviceKind {
		if err := s.services.allocate(old, next); err != nil {
			return nil, apierrors.NewInternalError(err)
		}
	}
	if old != nil && reflect.DeepEqual(old.in(k.Kind), next.Object) {
		return old, nil
	}
	if old != nil && !old.Deleting.IsZero() && len(next.GetFinalizers()) == 0 && !s.holdsObjects(old) {
		s.remove(old)
		return s.newRecord(next)
	}
	if openapi.IsCRD(next.Object) {
		if err := s.define(next.Object); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	return s.commit(old, next)
}

// blank returns an object that has only its kind, namespace and name.
func blank(ref object.Ref) *unstructured.Unstructured {
	value := &unstructured.Unstructured{}
	value.SetGroupVersionKind(ref.Kind)
	value.SetNamespace(ref.Namespace)
	value.SetName(ref.Name)
	return value
}

// merged returns the result of a JSON merge patch, and changes neither argument.
func merged(base, patch map[string]any) (*unstructured.Unstructured, error) {
	baseData, baseErr := json.Marshal(base)
	patchData, patchErr := json.Marshal(patch)
	data, mergeErr := jsonpatch.MergePatch(baseData, patchData)
	result := &unstructured.Unstructured{}
	if err := errors.Join(baseErr, patchErr, mergeErr, kjson.Unmarshal(data, &result.Object)); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return result, nil
}
