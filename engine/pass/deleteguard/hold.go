package deleteguard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// maxHeldNames and maxHeldParents keep a Hold small enough for the ledger.
	maxHeldNames   = 1000
	maxHeldParents = 20
	// namesInMessage is how many objects the message of a hold names.
	namesInMessage = 5
	// maxShownHolds is how many earlier descriptions of a changing hold can still be approved.
	maxShownHolds = 64
)

// Hold describes the deletes that the guard holds back. It is a stored format (docs/reference/stored-formats.md),
// holds no Secret value, and is never changed in place.
type Hold struct {
	// Digest identifies the set of waiting deletes. An approval names it.
	Digest string `json:"digest"`
	Count  int    `json:"count"`
	// Cause names the input that changed.
	Cause string `json:"cause"`
	// Names lists the first maxHeldNames of the objects, sorted.
	Names []string `json:"names,omitempty"`
	// Actions holds, for each held action, how many objects it had deleted when the hold began, or was allowed to since.
	Actions map[string]int `json:"actions,omitempty"`
	// Parents lists some of the watched objects whose deletes wait. After a restart,
	// the hold cannot end until each of them has had a complete pass.
	Parents []HeldParent `json:"parents,omitempty"`
}

// HeldParent names a watched object whose deletes are held.
type HeldParent struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Ref returns the reference to the object.
func (p HeldParent) Ref() object.Ref {
	return object.Ref{Kind: schema.FromAPIVersionAndKind(p.APIVersion, p.Kind), Namespace: p.Namespace, Name: p.Name}
}

// Message explains the hold to people.
func (h *Hold) Message(rule string) string {
	examples := strings.Join(h.Names[:min(len(h.Names), namesInMessage)], ", ")
	what := fmt.Sprintf("%d objects, such as %s", h.Count, examples)
	if h.Count == 1 {
		what = "1 object, " + examples
	}
	return fmt.Sprintf("a change of %s would delete, replace or finalize %s; "+
		"undo the change, or go ahead with: windvane approve %s", h.Cause, what, rule)
}

// holdState is the part of the delete guard that describes its hold.
type holdState struct {
	// active is true if any action is held.
	active bool
	cause  string
	// shrankAt is when a pass last stopped asking for a waiting delete.
	shrankAt time.Time
	// current is the description of the hold. It is nil if it has to be computed again.
	current *Hold
	// shown holds the descriptions that were handed out, with the guard's sequence number at that time.
	shown []shownHold

	// stored is the hold from the ledger. It stands until firstBurst, the first passes after the restart, is over.
	stored     *Hold
	firstBurst *burst
	// unseen holds those of stored.Parents that have not had a complete pass since the restart.
	unseen sets.Set[object.Ref]
}

type shownHold struct {
	digest   string
	sequence int
}

func (h *holdState) begin(cause string) {
	if !h.active {
		h.cause = cause
	}
	h.active = true
	h.current = nil
}

func (h *holdState) isRestoring() bool {
	return h.firstBurst != nil && h.firstBurst.outstanding > 0 && !h.firstBurst.over
}

// Restore resumes a hold that an earlier process has stored. parents is its Parents in the API versions that are
// watched now. They must have joined the current burst.
func (g *Guard) Restore(stored *Hold, parents []object.Ref) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, deleted := range stored.Actions {
		a := g.action(name)
		a.held, a.deletedBeforeHold = true, deleted
	}
	g.hold = holdState{active: true, cause: stored.Cause, stored: stored, unseen: sets.New(parents...)}
	g.hold.firstBurst = g.burst
	for _, parent := range parents {
		g.entry(waiter{ref: parent})
	}
}

// HeldCount returns the Count of Hold, or zero. Unlike Hold, it changes nothing.
func (g *Guard) HeldCount() (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.hold.active {
		return 0
	}
	for _, entry := range g.waiting {
		if g.isHeld(entry) {
			count += len(entry.deletes)
		}
	}
	if g.hold.isRestoring() || count == 0 && len(g.hold.unseen) > 0 {
		return g.hold.stored.Count
	}
	return count
}

// Hold returns the deletes that are held, or nil if the rule is not held. It records the description as shown,
// so that it can be approved. Only the last maxShownHolds can, so call it only in order to show the result.
func (g *Guard) Hold() *Hold {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.hold.active:
		return nil
	case g.hold.isRestoring():
		return g.hold.stored
	}
	hold := g.describeHold()
	if hold.Count == 0 && len(g.hold.unseen) > 0 {
		return g.hold.stored
	}
	// Deletes that were withdrawn and have come back have the same digest, but newer sequence numbers.
	g.hold.shown = slices.DeleteFunc(g.hold.shown, func(shown shownHold) bool { return shown.digest == hold.Digest })
	g.hold.shown = g.hold.shown[max(0, len(g.hold.shown)-maxShownHolds):]
	g.hold.shown = append(g.hold.shown, shownHold{digest: hold.Digest, sequence: g.sequence})
	return hold
}

func (g *Guard) describeHold() *Hold {
	if g.hold.current != nil {
		return g.hold.current
	}
	hold := &Hold{Cause: g.hold.cause, Actions: map[string]int{}}
	for name, a := range g.actions {
		if a.held {
			hold.Actions[name] = a.deletedBeforeHold
		}
	}
	var uids []string
	parents := g.hold.unseen.Clone()
	for w, entry := range g.waiting {
		held := g.isHeld(entry)
		g.number(entry, held)
		if !held {
			continue
		}
		parents.Insert(w.ref)
		for uid, d := range entry.deletes {
			uids = append(uids, string(uid))
			hold.Names = append(hold.Names, d.Name)
		}
	}
	slices.Sort(uids)
	slices.Sort(hold.Names)
	hold.Count = len(uids)
	hold.Digest = jsonvalue.Hash(strings.Join(uids, " "))
	hold.Names = hold.Names[:min(len(hold.Names), maxHeldNames)]
	for _, ref := range slices.SortedFunc(maps.Keys(parents), object.Ref.Compare)[:min(len(parents), maxHeldParents)] {
		parent := HeldParent{Namespace: ref.Namespace, Name: ref.Name}
		parent.APIVersion, parent.Kind = ref.Kind.ToAPIVersionAndKind()
		hold.Parents = append(hold.Parents, parent)
	}
	g.hold.current = hold
	return hold
}

// number gives a sequence number to each of a waiter's deletes that the description of the hold is about to show.
func (g *Guard) number(entry *waitingDeletes, shown bool) {
	for uid, d := range entry.deletes {
		if !shown {
			d.sequence = 0
		} else if d.sequence == 0 {
			g.sequence++
			d.sequence = g.sequence
		}
		entry.deletes[uid] = d
	}
}

// approve lets those of a waiter's deletes go that had been shown up to a sequence number.
func (g *Guard) approve(entry *waitingDeletes, sequence int) {
	for uid, d := range entry.deletes {
		if d.sequence > 0 && d.sequence <= sequence {
			g.removeWaiting(entry, uid)
			lazymap.Put(&entry.approved, uid, d.Delete)
			a := g.action(d.Action)
			a.partlyApproved = a.held
			a.deletedBeforeHold++ // This is stored, so the rest stays held after a restart too.
		}
	}
}

// isHeld reports whether a waiter has a delete of a held action. All its other deletes wait with that one.
func (g *Guard) isHeld(entry *waitingDeletes) bool {
	for _, d := range entry.deletes {
		if g.action(d.Action).held {
			return true
		}
	}
	return false
}

// Approve lets exactly those deletes go that the hold with this digest described, and returns the objects that
// need a pass. An unknown digest approves nothing. It reports false if it is too soon after a restart to tell.
func (g *Guard) Approve(digest string, limit Limit) (enqueue []object.Ref, done bool) {
	g.Hold() // An approval that was given while no engine ran is for the present description.
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hold.isRestoring() {
		return nil, false
	}
	i := slices.IndexFunc(g.hold.shown, func(shown shownHold) bool { return shown.digest == digest })
	for w, entry := range g.waiting {
		if i < 0 || !g.isHeld(entry) {
			continue
		}
		g.approve(entry, g.hold.shown[i].sequence)
		enqueue = append(enqueue, w.ref)
	}
	// A person has looked at the hold, so it no longer waits for objects whose passes cannot finish.
	g.hold.unseen, g.hold.current = nil, nil
	for _, a := range g.actions {
		if i >= 0 && a.held && a.waiting == 0 {
			// The deletes that led to the hold have been accepted, and must not cause another.
			a.recent = nil
			clear(a.recentUIDs)
		}
	}
	g.releaseHolds(limit, time.Time{})
	return enqueue, true
}
