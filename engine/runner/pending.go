package runner

import (
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// maxChanges is the most changes that are kept for an object while it is queued. With more, it gets a pass in any case.
const maxChanges = 1 << 16

// pendingEvents is what has happened to an object since a worker last took it from the queue.
type pendingEvents struct {
	// pass asks for a pass.
	pass bool
	// checkMatch asks only whether the object still matches, after a change that its trigger ignores.
	checkMatch bool
	// requested is true if someone has asked for a pass by annotation, which is a generic event.
	requested bool
	// changes holds the events that need a pass unless the engine's own writes caused them.
	changes []change
	// extra is nil for most events, which keeps the state of an object small.
	extra *extraEvents
}

// change is a watch event of the object, of one of its children, or of an object that it looked up.
type change struct {
	version pass.Version
	// lookup is set for an object that a look-up found. Look-ups do not see the
	// writes of their own pass, so such an event needs a pass even if the engine caused it.
	lookup  *rules.Lookup
	ofChild bool
}

// extraEvents is the events that carry more than a request for a pass.
type extraEvents struct {
	hooks []*hook
	// lostChildren holds the children that were deleted or lost their mark, with their UIDs.
	lostChildren map[object.Ref]types.UID
	// goneChildren holds the last state of the deleted children, in a rule with once: true.
	goneChildren []*object.Object
	// copies holds the UIDs of the children that someone else has created.
	copies []types.UID
	// orphaningParent is the object's UID if it was deleted with --cascade=orphan.
	orphaningParent types.UID
}

func (p *pendingEvents) ensureExtra() *extraEvents {
	if p.extra == nil {
		p.extra = &extraEvents{}
	}
	return p.extra
}

func (p *pendingEvents) isEmpty() bool {
	return !p.pass && !p.checkMatch && !p.requested && p.changes == nil && p.extra == nil
}

func (p *pendingEvents) addChange(c change) {
	if p.pass || len(p.changes) == maxChanges {
		p.pass = true
		p.changes = nil
		return
	}
	p.changes = append(p.changes, c)
}

// add merges in what one event of the watched object asks for.
func (p *pendingEvents) add(other pendingEvents) {
	p.pass = p.pass || other.pass
	p.checkMatch = p.checkMatch || other.checkMatch
	p.requested = p.requested || other.requested
	for _, c := range other.changes {
		p.addChange(c)
	}
	if other.extra != nil {
		p.ensureExtra().orphaningParent = other.extra.orphaningParent
	}
}
