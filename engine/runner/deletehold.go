package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// maxHeldNames and maxHeldParents keep a DeleteHold small enough for the ledger.
	maxHeldNames   = 1000
	maxHeldParents = 20
	// namesInMessage is how many objects the message of a hold names.
	namesInMessage = 5
	// maxShownHolds is how many earlier descriptions of a changing hold can still be approved.
	maxShownHolds = 64
)

// DeleteHold describes the deletes that the guard holds back. It is stored in the ledger, and holds no Secret value.
type DeleteHold struct {
	// Digest identifies the set of waiting deletes. An approval names it.
	Digest string
	Count  int
	// Cause names the input that changed.
	Cause string
	// Names lists the first maxHeldNames of the objects, sorted.
	Names []string
	// Actions holds, for each held action, how many objects it had deleted when the hold began, or was allowed to since.
	Actions map[string]int
	// Parents lists some of the watched objects whose deletes wait. After a restart,
	// the hold cannot end until each of them has had a complete pass.
	Parents []object.Ref
}

// Message explains the hold to people.
func (h *DeleteHold) Message(rule string) string {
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
	current *DeleteHold
	// shown holds the descriptions that were handed out, with the guard's sequence number at that time.
	shown []shownHold

	// stored is the hold from the ledger. It stands until firstBurst, the first passes after the restart, is over.
	stored     *DeleteHold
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

// restoreHold resumes a hold that an earlier process has stored.
func (r *Runner) restoreHold(stored *DeleteHold) {
	g := &r.store.deletes
	for name, deleted := range stored.Actions {
		a := g.action(name)
		a.held, a.deletedBeforeHold = true, deleted
	}
	g.hold = holdState{active: true, cause: stored.Cause, stored: stored, unseen: sets.New[object.Ref]()}
	for _, parent := range stored.Parents {
		parent = r.Key(parent)
		g.hold.unseen.Insert(parent)
		g.entry(waiter{ref: parent})
		r.RequestPass(parent)
	}
	g.hold.firstBurst = r.store.burst
}

// HeldDeleteCount returns the Count of DeleteHold, or zero. Unlike DeleteHold, it changes nothing.
func (r *Runner) HeldDeleteCount() (count int) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	g := &r.store.deletes
	if !g.hold.active || r.rule.DeleteLimit.None {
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

// DeleteHold returns the deletes that are held, or nil if the rule is not held. It records the description as shown,
// so that it can be approved. Only the last maxShownHolds can, so call it only in order to show the result.
func (r *Runner) DeleteHold() *DeleteHold {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	g := &r.store.deletes
	switch {
	case !g.hold.active || r.rule.DeleteLimit.None:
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

func (g *deleteGuard) describeHold() *DeleteHold {
	if g.hold.current != nil {
		return g.hold.current
	}
	hold := &DeleteHold{Cause: g.hold.cause, Actions: map[string]int{}}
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
	hold.Parents = slices.SortedFunc(maps.Keys(parents), object.Ref.Compare)[:min(len(parents), maxHeldParents)]
	g.hold.current = hold
	return hold
}

// number gives a sequence number to each of a waiter's deletes that the description of the hold is about to show.
func (g *deleteGuard) number(entry *waitingDeletes, shown bool) {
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
func (g *deleteGuard) approve(entry *waitingDeletes, sequence int) {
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
func (g *deleteGuard) isHeld(entry *waitingDeletes) bool {
	for _, d := range entry.deletes {
		if g.action(d.Action).held {
			return true
		}
	}
	return false
}

// ApproveDeletes lets exactly those deletes go that the hold with this digest described, and returns the objects to
// enqueue. A digest that it does not know approves nothing. It reports false if it is too soon after a restart to tell.
func (r *Runner) ApproveDeletes(digest string) (enqueue []object.Ref, done bool) {
	r.DeleteHold() // An approval that was given while no engine ran is for the present description.
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	g := &r.store.deletes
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
	g.releaseHolds(r.deleteLimit, time.Time{})
	r.store.requestPasses(enqueue)
	return enqueue, true
}
