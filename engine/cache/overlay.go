package cache

import (
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"windvane.dev/windvane/engine/object"
)

// overlay holds the engine's own writes and deletes of one key until the watch catches up with them. Without it, a
// pass that read a lagging cache would repeat a write. It serves the purpose of client-go's MutationCache, but ends by
// resourceVersion and not by a timeout.
type overlay struct {
	// response is the newest response for the key. It is cleared when the watch reaches its resourceVersion. It has no
	// json if the watch's selectors reject it.
	response *response
	// written is response, decoded with the store's projection. It is nil if the object does not match the
	// watch's selectors, so that the object reads as deleted.
	written *object.Object
	// deleted is an object that is known to be gone. It is cleared when the watch has passed its resourceVersion and
	// the store no longer has it.
	deleted *object.Object
}

// isNewer reports whether resourceVersion a is later than b. It is false if they cannot be compared, because one is
// empty or comes from an aggregated API whose versions are not numbers.
func isNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// isAheadOfWatch reports whether the watch has yet to reach the object's resourceVersion.
func (s *store) isAheadOfWatch(o *object.Object) bool {
	return !s.listed() || isNewer(o.ResourceVersion, s.version)
}

// recordWrite makes a response visible to reads, unless the store already has something newer.
func (s *store) recordWrite(r *response) {
	k := keyOf(r.Object)
	if !s.isAheadOfWatch(r.Object) {
		s.restoreBody(k, r)
		return
	}
	if !s.selects(r) {
		// The overlay only has to hide the older states that the watch may still deliver, so it needs no content.
		r = &response{Object: r.WithoutBody()}
	}
	o := s.ensureOverlay(k)
	superseded := o.response != nil && isNewer(o.response.ResourceVersion, r.ResourceVersion)
	if !superseded {
		o.response = r
		s.decodeWritten(o)
	}
	s.refresh(k, s.ensureEntry(k))
}

// restoreBody fills in a stored object's missing Body from a response with the same resourceVersion, if a reader has
// requested it.
func (s *store) restoreBody(k key, r *response) {
	e := s.entries[k]
	bodyWanted := e != nil && e.requested && e.stored != nil && e.stored.Body == nil
	if bodyWanted && e.stored.ResourceVersion == r.ResourceVersion {
		s.setStored(k, e, item{Object: s.decode(r), kept: e.kept, evictable: e.evictable})
	}
}

// decodeWritten computes an overlay's written object from its response.
func (s *store) decodeWritten(o *overlay) {
	o.written = nil
	if o.response != nil && o.response.json != nil {
		o.written = s.decode(o.response)
	}
}

// decode returns a response's object with the store's projection. If the response is in another API version, only its
// metadata is valid here. When the store needs more, the Body is left out, and the next read fetches it.
func (s *store) decode(r *response) *object.Object {
	if r.Kind == s.resource.Kind && r.projection == s.projection {
		return r.Object
	}
	o, err := object.Decode(s.cluster, s.resource.Kind, r.json, s.projection)
	switch {
	case err != nil:
		return r.WithoutBody()
	case r.Kind != s.resource.Kind && !s.projection.MetadataOnly():
		return o.WithoutBody()
	}
	return o
}

// recordDelete hides a deleted object from reads.
func (s *store) recordDelete(deleted *object.Object) {
	k := keyOf(deleted)
	if s.entries[k] == nil && !s.isAheadOfWatch(deleted) {
		return
	}
	o := s.ensureOverlay(k)
	if o.deleted == nil || !isNewer(o.deleted.ResourceVersion, deleted.ResourceVersion) {
		o.deleted = deleted.WithoutBody()
	}
	s.refresh(k, s.ensureEntry(k))
}

func (s *store) ensureOverlay(k key) *overlay {
	if s.overlays[k] == nil {
		if len(s.overlays) >= s.sweepAt {
			s.sweepOverlays()
		}
		s.overlays[k] = &overlay{}
	}
	return s.overlays[k]
}

// applyOverlay returns the object that reads should see for a key, and whether the key still has an overlay. It
// removes the parts of the overlay that the watch has caught up with.
func (s *store) applyOverlay(k key, stored *object.Object) (visible *object.Object, hasOverlay bool) {
	o := s.overlays[k]
	if o == nil {
		return stored, false
	}
	if o.response != nil && !s.isAheadOfWatch(o.response.Object) {
		o.response, o.written = nil, nil
	}
	visible = stored
	if o.response != nil {
		visible = o.written
	}
	switch {
	case o.deleted == nil:
	case visible != nil && (visible.UID == o.deleted.UID || isNewer(o.deleted.ResourceVersion, visible.ResourceVersion)):
		// This is the deleted object, or an earlier one of the same name, which must be gone as well.
		visible = nil
	case !s.isAheadOfWatch(o.deleted) && (stored == nil || stored.UID != o.deleted.UID):
		o.deleted = nil
	}
	if o.response == nil && o.deleted == nil {
		delete(s.overlays, k)
		return visible, false
	}
	return visible, true
}

// sweepOverlays removes the overlays that the watch has passed without an event for their key, as it does for objects
// outside its selectors. The next sweep waits until the overlays have doubled, so the cost per write is constant.
func (s *store) sweepOverlays() {
	for k := range s.overlays {
		s.refresh(k, s.ensureEntry(k))
	}
	s.sweepAt = 2*len(s.overlays) + 64
}

// storeOverlaidWrites runs before a list at this resourceVersion is applied. It stores the overlaid writes that the
// list will skip over, as if the watch had delivered them, and returns their events.
//
// Readers have already seen those writes, so handlers need an event if the list shows one undone. For example, a child
// that was created and then deleted while the watch was down would otherwise cause no event at all.
func (s *store) storeOverlaidWrites(version string) (events []Event) {
	var skipped []*object.Object
	for _, o := range s.overlays {
		w := o.written
		if w != nil && w.Body != nil && s.isAheadOfWatch(w) && !isNewer(w.ResourceVersion, version) {
			// Store a copy, because upsert modifies its object and readers may hold this one.
			skipped = append(skipped, new(*w))
		}
	}
	for _, o := range sortByKey(skipped) {
		events = s.upsert(events, item{Object: o, kept: true})
	}
	return events
}

// dropOverlays forgets every recorded write and delete.
func (s *store) dropOverlays() {
	for _, o := range s.overlays {
		*o = overlay{}
	}
	s.sweepOverlays()
}
