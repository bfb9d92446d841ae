// Package sharers keeps track of which parents of a rule render each shared child.
//
// Nothing of this is stored, so that any number of parents can share a child at the cost of one write. After a restart
// the passes of all parents fill the registry again. Until they have, it lets no shared child be changed or deleted.
//
// The mark of a shared child names one parent, its holder: the one that created it. The holder's work item prunes the
// child once the registry has released it, also if the holder itself was deleted long before.
package sharers

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

// Want is one parent's rendering of a shared child.
type Want struct {
	Action string
	Version
}

// Version tells the renderings of a child apart.
type Version struct {
	// Digest stands for all that a parent asks of the child.
	Digest string
	// Moved is true if the parent runs the candidate of a rollout.
	Moved bool
}

// Departure says why the last parent has stopped rendering a child.
type Departure struct {
	// Cause names the changed input, for the delete guard. It is empty if someone has asked for the change directly.
	Cause string
	// Orphaned is true if the parent was deleted with --cascade=orphan.
	Orphaned bool
}

// Registry is the shared children of one rule. It is safe for concurrent use.
// Children are named without an API version.
type Registry struct {
	// active is true once a revision of the rule has had a shared action. Until then, no parent is recorded.
	active atomic.Bool

	mu sync.Mutex
	// parents holds each object that has had a pass, without its API version.
	parents  map[object.Ref]*parent
	children map[object.Ref]*child
	// byUID finds a child that is rendered under another name of its cluster.
	byUID map[types.UID]*child
	// wake holds the parents that need a pass.
	wake sets.Set[object.Ref]
	// changes counts how often a parent has rendered a new version of a child.
	changes atomic.Int64
	survey
}

type parent struct {
	// ref has the API version in which the parent was last processed.
	ref   object.Ref
	wants map[object.Ref]Want
	// complete is true once a pass has got to its end, so that wants is known to hold all that the parent renders.
	complete bool
	// changedAt is the Moment at which it last rendered a new version, and passedAt that at which its last pass began.
	changedAt, passedAt Moment
	// waiters holds the parents that wait for its next pass, to see whether it still renders a child as it is.
	waiters []object.Ref
}

// Moment orders the beginnings of passes and the changes of what parents render.
type Moment int64

// Now returns the present Moment. It is zero for a nil registry.
func (r *Registry) Now() Moment {
	if r == nil {
		return 0
	}
	return Moment(r.changes.Load())
}

type child struct {
	ref object.Ref
	// writing is held by the one pass that reads and writes the child.
	writing sync.Mutex

	sharers sets.Set[*parent]
	// versions counts the sharers by what they render, and unmoved those that run the stable revision.
	versions map[Version]int
	unmoved  int
	// blocked holds the sharers that may not write their version, and rival is the one that their message names.
	blocked sets.Set[*parent]
	rival   *parent

	// uid is empty unless the child is known to exist, and holder is zero unless it may be pruned.
	uid    types.UID
	holder object.Ref
	// departure is set while the child has no sharer, and released once it may then be deleted.
	departure *Departure
	released  bool
}

// New returns an empty registry.
func New() *Registry {
	return &Registry{
		parents:  map[object.Ref]*parent{},
		children: map[object.Ref]*child{},
		byUID:    map[types.UID]*child{},
		wake:     sets.New[object.Ref](),
		survey:   survey{due: sets.New[*child](), deferred: sets.New[object.Ref]()},
	}
}

// Activate must be called before the first pass of a revision that has a shared action.
func (r *Registry) Activate() { r.active.Store(true) }

// IsActive reports whether Activate has been called. It is false for a nil registry.
func (r *Registry) IsActive() bool { return r != nil && r.active.Load() }

func (r *Registry) parent(ref object.Ref) *parent {
	key := ref.Unversioned()
	if r.parents[key] == nil {
		r.parents[key] = &parent{}
		r.noteFirstPass(key)
	}
	r.parents[key].ref = ref
	return r.parents[key]
}

func (r *Registry) child(ref object.Ref) *child {
	if r.children[ref] == nil {
		r.children[ref] = &child{
			ref: ref, sharers: sets.New[*parent](), blocked: sets.New[*parent](), versions: map[Version]int{},
		}
	}
	return r.children[ref]
}

// Add records that a parent renders a child, in place of what it has rendered for that child before.
func (r *Registry) Add(parentRef, childRef object.Ref, want Want) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, c := r.parent(parentRef), r.child(childRef)
	if c.departure != nil {
		c.departure, c.released = nil, false
		r.due.Delete(c)
		r.wake.Insert(c.holder) // Its delete may be waiting at the delete guard.
	}
	c.sharers.Insert(p)
	c.blocked.Delete(p)
	r.count(c, want.Version, 1)
	earlier, found := p.wants[childRef]
	if found {
		r.count(c, earlier.Version, -1)
	} else if p.wants == nil {
		p.wants = map[object.Ref]Want{}
	}
	if earlier.Version != want.Version {
		p.changedAt = Moment(r.changes.Add(1))
	}
	p.wants[childRef] = want
}

// count changes the number of sharers that render a version. When the last one goes, the blocked ones try again.
func (r *Registry) count(c *child, version Version, delta int) {
	if !version.Moved {
		c.unmoved += delta
	}
	if c.versions[version] += delta; c.versions[version] > 0 {
		return
	}
	delete(c.versions, version)
	for p := range c.blocked {
		r.wake.Insert(p.ref)
	}
	c.blocked.Clear()
}

// Wants returns the children that a parent is known to render.
func (r *Registry) Wants(parentRef object.Ref) map[object.Ref]Want {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.parents[parentRef.Unversioned()]; p != nil {
		return maps.Clone(p.wants)
	}
	return nil
}

// NotePass records the end of a pass that began at a moment. Unless NoteComplete follows, the parent keeps all that it
// has rendered before.
func (r *Registry) NotePass(parentRef object.Ref, began Moment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.parent(parentRef)
	r.wake.Insert(p.waiters...)
	p.passedAt, p.waiters = began, nil
}

// NoteComplete records a pass that has got to its end, and the children that the parent no longer renders. It forgets
// a parent that has left the rule's watch.
func (r *Registry) NoteComplete(parentRef object.Ref, dropped map[object.Ref]Departure, hasLeft bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.parent(parentRef)
	p.complete = true
	r.noteCompletion(parentRef.Unversioned())
	for ref, departure := range dropped {
		c := r.children[ref]
		c.sharers.Delete(p)
		c.blocked.Delete(p)
		r.count(c, p.wants[ref].Version, -1)
		delete(p.wants, ref)
		if len(c.sharers) == 0 {
			r.abandon(c, departure)
		}
	}
	if hasLeft {
		delete(r.parents, parentRef.Unversioned())
	}
}

// abandon deals with a child that has no sharer.
func (r *Registry) abandon(c *child, departure Departure) {
	if c.holder.Name == "" {
		r.remove(c)
		return
	}
	c.departure = &departure
	r.due.Insert(c)
	r.outdated = true
}

func (r *Registry) remove(c *child) {
	r.setUID(c, "")
	r.due.Delete(c)
	delete(r.children, c.ref)
}

func (r *Registry) setUID(c *child, uid types.UID) {
	if r.byUID[c.uid] == c {
		delete(r.byUID, c.uid)
	}
	if c.uid = uid; uid != "" {
		r.byUID[uid] = c
	}
}

// NoteChild records the state in which a pass has left a child. uid is empty if it does not exist or is no longer
// shared, and holder is zero if it is never to be pruned.
func (r *Registry) NoteChild(childRef object.Ref, uid types.UID, holder object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.children[childRef]; c != nil {
		r.setUID(c, uid)
		c.holder = holder
		if len(c.sharers) == 0 && holder.Name == "" {
			r.remove(c)
		}
	}
}

// NoteDeletion records that a child is gone. If no parent renders it, the registry forgets it.
func (r *Registry) NoteDeletion(childRef object.Ref, uid types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch c := r.children[childRef]; {
	case c == nil:
	case len(c.sharers) == 0:
		r.remove(c)
	case c.uid == uid:
		// Its parents may stop rendering it before one of them makes it again, and then no pass will prune it.
		r.setUID(c, "")
		c.holder = object.Ref{}
	}
}

// Sharers returns the parents that render a child.
func (r *Registry) Sharers(childRef object.Ref) (refs []object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.children[childRef]
	if c == nil {
		return nil
	}
	for p := range c.sharers {
		refs = append(refs, p.ref)
	}
	return refs
}

// Count returns the number of existing shared children that some parent renders.
func (r *Registry) Count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.byUID)
}

// Lock waits until no other pass works on a child, and returns the function that ends the caller's turn.
func (r *Registry) Lock(childRef object.Ref) (unlock func()) {
	r.mu.Lock()
	c := r.children[childRef]
	r.mu.Unlock()
	if c == nil {
		return func() {}
	}
	c.writing.Lock()
	return c.writing.Unlock
}

// Verdict says whether a parent may write its version of a child.
type Verdict int

// After any verdict but Allowed, the registry asks for another pass once the answer may be different.
const (
	Allowed Verdict = iota
	// Later means that other parents must have their passes first.
	Later
	// StableWins means that the parent has moved in a rollout, and that another sharer has not.
	StableWins
	// Contested means that another parent renders the child as it is.
	Contested
)

// MayWrite decides whether a parent may write the version that it has just added. stored is the digest of the child as
// it is, or empty if it does not exist. inBurst says that many parents are having passes for one cause, so that what
// the others have rendered may be out of date. For Contested it also returns such another parent.
func (r *Registry) MayWrite(parentRef, childRef object.Ref, stored string, inBurst bool) (Verdict, object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, c := r.parent(parentRef), r.children[childRef]
	// A parent that has moved gives way to the stable revision, so it is a rival only to another that has moved.
	current := Version{Digest: stored, Moved: p.wants[childRef].Moved}
	switch {
	case current.Moved && c.unmoved > 0:
		c.blocked.Insert(p)
		return StableWins, object.Ref{}
	case stored == "" || c.versions[current] == 0 && r.hasSeenAll:
		return Allowed, object.Ref{}
	case inBurst || !r.hasSeenAll:
		r.deferred.Insert(parentRef)
		r.outdated = true
		return Later, object.Ref{}
	}
	rival := c.rivalFor(current)
	if rival.passedAt < p.changedAt {
		// What has changed for this parent may have changed for the rival too, whose event is still on its way.
		rival.waiters = append(rival.waiters, parentRef)
		r.wake.Insert(rival.ref)
		return Later, object.Ref{}
	}
	c.blocked.Insert(p)
	return Contested, rival.ref
}

// rivalFor returns a sharer that renders a version. It keeps to one, so that the message of a conflict stays the same.
func (c *child) rivalFor(version Version) *parent {
	isOther := func(p *parent) bool { return !c.sharers.Has(p) || p.wants[c.ref].Version != version }
	if isOther(c.rival) {
		rivals := slices.DeleteFunc(c.sharers.UnsortedList(), isOther)
		c.rival = slices.MinFunc(rivals, func(a, b *parent) int { return a.ref.Compare(b.ref) })
	}
	return c.rival
}

// Fate is what is to become of a shared child.
type Fate int

const (
	// Wanted means that some parent renders the child.
	Wanted Fate = iota
	// Undecided means that none is known to, but that some parent has not completed a pass.
	Undecided
	// Released means that the child may be deleted.
	Released
)

// FateOf is asked by the holder of an existing child. unseen is the departure for a child that no parent has rendered
// since the engine started.
func (r *Registry) FateOf(holder, childRef object.Ref, uid types.UID, unseen Departure) (Fate, Departure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.child(childRef)
	c.holder = holder
	if alias := r.byUID[uid]; len(c.sharers) > 0 || alias != nil && len(alias.sharers) > 0 {
		return Wanted, Departure{}
	}
	if c.departure == nil {
		r.abandon(c, unseen)
	}
	if c.released {
		return Released, *c.departure
	}
	return Undecided, Departure{}
}
