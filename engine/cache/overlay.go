package cache

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// overlay is what the engine knows of a name ahead of the watch.
type overlay struct {
	// answer is the newest state that the server has told, until the watch reaches its version.
	answer *answer
	// written is answer as this store holds objects, and nil if its labels take it out of the watch.
	written *object.Object
	// gone is an object that was deleted, until the watch has had and lost it.
	gone *object.Object
}

// answer is an object in a response of the server.
type answer struct {
	// Object is json, decoded with projection.
	*object.Object
	json       []byte
	projection object.Projection
}

// parseAnswer reads a response. It gives nil for one that is no object of the kind, such as a Status or a Scale.
func parseAnswer(cluster string, kind schema.GroupVersionKind, response []byte, p object.Projection) *answer {
	o, err := object.Decode(cluster, schema.GroupVersionKind{}, response, p)
	if err != nil || o.Kind != kind || o.Name == "" {
		return nil
	}
	return &answer{o, response, p}
}

// parseAnswer decodes as the feed's store would, which spares it a second time.
func (f *feed) parseAnswer(kind schema.GroupVersionKind, response []byte) *answer {
	f.mu.Lock()
	p := f.store.projection
	f.mu.Unlock()
	return parseAnswer(f.hub.cluster, kind, response, p)
}

// deleted reports whether the answer is that of a write which ended its object.
// The server answers the removal of the last finalizer as if the object remained.
func (a *answer) deleted() bool {
	if a.Deleting.IsZero() || len(a.Finalizers) > 0 {
		return false
	}
	grace, namespaceFinalizers := fields.Path{"metadata", "deletionGracePeriodSeconds"}, fields.Path{"spec", "finalizers"}
	o, err := object.Decode(a.Cluster, a.Kind, a.json, object.Projection{Fields: fields.Of(grace, namespaceFinalizers)})
	if err != nil {
		return false
	}
	value := o.Value()
	if held, _ := namespaceFinalizers.Get(value).([]any); len(held) > 0 && a.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		return false
	}
	seconds, _ := grace.Get(value).(int64)
	return seconds == 0
}

// Remains reports whether an object is still there, given the server's answer to its deletion.
func Remains(kind schema.GroupVersionKind, response []byte) bool {
	a := parseAnswer("", kind, response, object.Projection{})
	return a != nil && !a.Deleting.IsZero() && !a.deleted()
}

// isNewer reports whether resourceVersion a is after b. It is false if they
// cannot be compared, as with some aggregated APIs.
func isNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// ahead reports whether the watch has yet to reach a state.
func (s *store) ahead(o *object.Object) bool {
	return s.version == "" || isNewer(o.ResourceVersion, s.version)
}

// learn makes reads follow an answer.
func (s *store) learn(a *answer) {
	k := keyOf(a.Object)
	if !s.ahead(a.Object) {
		s.fill(k, a)
		return
	}
	if !s.selector.Matches(a.Labels) {
		// It only hides the earlier states that the watch may yet tell of.
		a = &answer{Object: a.WithoutBody()}
	}
	o := s.overlay(k)
	superseded := o.answer != nil && isNewer(o.answer.ResourceVersion, a.ResourceVersion)
	if !superseded {
		o.answer = a
		s.decodeWritten(o)
	}
	s.settle(k, s.entry(k))
}

// fill gives a stored object back its Body, if a reader wants it and the answer is that very state.
func (s *store) fill(k key, a *answer) {
	e := s.entries[k]
	if e == nil || e.stored == nil || e.stored.Body != nil || !e.asked || e.stored.ResourceVersion != a.ResourceVersion {
		return
	}
	s.hold(e, item{s.decode(a), e.kept})
	s.settle(k, e)
}

func (s *store) decodeWritten(o *overlay) {
	o.written = nil
	if o.answer != nil && s.selector.Matches(o.answer.Labels) {
		o.written = s.decode(o.answer)
	}
}

// decode gives an answer as this store holds objects. Of another version of the
// kind only the metadata holds, so a Body that needs more is left for a reader to fetch.
func (s *store) decode(a *answer) *object.Object {
	if a.Kind == s.resource.Kind && a.projection == s.projection {
		return a.Object
	}
	o, err := object.Decode(s.cluster, s.resource.Kind, a.json, s.projection)
	switch {
	case err != nil:
		return a.WithoutBody()
	case a.Kind != s.resource.Kind && !s.projection.MetadataOnly():
		return o.WithoutBody()
	}
	return o
}

// bury makes reads follow the deletion of an object.
func (s *store) bury(gone *object.Object) {
	k := keyOf(gone)
	if s.entries[k] == nil && !s.ahead(gone) {
		return
	}
	if o := s.overlay(k); o.gone == nil || !isNewer(o.gone.ResourceVersion, gone.ResourceVersion) {
		o.gone = gone.WithoutBody()
	}
	s.settle(k, s.entry(k))
}

func (s *store) overlay(k key) *overlay {
	if s.overlays[k] == nil {
		if len(s.overlays) >= s.sweepAt {
			s.sweep()
		}
		s.overlays[k] = &overlay{}
	}
	return s.overlays[k]
}

// overlaid gives what readers see of a name, and whether it has an overlay. It ends one that the watch has caught up with.
func (s *store) overlaid(k key, stored *object.Object) (*object.Object, bool) {
	o := s.overlays[k]
	if o == nil {
		return stored, false
	}
	if o.answer != nil && !s.ahead(o.answer.Object) {
		o.answer, o.written = nil, nil
	}
	shown := stored
	if o.answer != nil {
		shown = o.written
	}
	switch {
	case o.gone == nil:
	case shown != nil && (shown.UID == o.gone.UID || isNewer(o.gone.ResourceVersion, shown.ResourceVersion)):
		// An older object of that name went before this one came.
		shown = nil
	case !s.ahead(o.gone) && (stored == nil || stored.UID != o.gone.UID):
		o.gone = nil
	}
	if o.answer == nil && o.gone == nil {
		delete(s.overlays, k)
		return shown, false
	}
	return shown, true
}

// sweep ends the overlays that the watch has passed with no event for their name.
func (s *store) sweep() {
	for k := range s.overlays {
		s.settle(k, s.entry(k))
	}
	s.sweepAt = 2*len(s.overlays) + 64
}

// takeWrites stores the writes that a list at some version has passed, as if the watch had told of them.
// Readers have seen them, so they need an event if the list shows one undone, such as a child that came and went.
func (s *store) takeWrites(version string) (events []Event) {
	var passed []*object.Object
	for _, o := range s.overlays {
		if w := o.written; w != nil && w.Body != nil && s.ahead(w) && !isNewer(w.ResourceVersion, version) {
			// Storing changes an object, and readers may hold this one.
			passed = append(passed, new(*w))
		}
	}
	for _, o := range sortByKey(passed) {
		events = s.set(events, item{o, true})
	}
	return events
}

func (s *store) forgetWrites() {
	for _, o := range s.overlays {
		*o = overlay{}
	}
	s.sweep()
}
