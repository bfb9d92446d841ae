// Package deleteguard holds back the deletes that a changed input causes, once they are too many for one action.
//
// Package pass decides which deletes count, and asks a [Reviewer] before it makes them. Package runner keeps one
// [Guard] for each rule, and tells it which objects were enqueued together. What waits for a person is a [Hold], which
// the ledger stores.
package deleteguard

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Reviewer limits the deletes of a rule that nobody asked for directly, over all the rule's objects.
type Reviewer interface {
	// Review decides on some deletes of one pass. Those that it allows count as done.
	Review(request Review) Verdict
	// Withdraw drops those deletes of the object's earlier passes that it no longer wants, with any approval of them.
	// It is how a mended input ends a hold even if the pass cannot get to its end.
	Withdraw(isWithdrawn func(Delete) bool)
}

// Review asks a Reviewer for permission.
type Review struct {
	Deletes []Delete
	// Cause names the input that has changed, for the message of a hold.
	Cause string
	// Children counts the existing children of the watched object.
	Children []ActionCount
	// Partial is true if the pass may ask for more deletes of the same action, which must be judged together.
	Partial bool
}

// Delete is an object that an action would delete, replace or finalize.
type Delete struct {
	Action string
	UID    types.UID
	// Name is the object's kind, namespace and name, with no Secret value.
	Name string
	Step Step
}

// Step is the part of a pass that asks for a delete.
type Step uint8

const (
	// Prune deletes a child that is no longer rendered.
	Prune Step = iota
	// CleanUp finalizes an object that has stopped matching, or deletes one of its children.
	CleanUp
	// Act is the action itself: it replaces a child, or its verb is delete.
	Act
)

// ActionCount is the number of children of one action.
type ActionCount struct {
	Action string
	Count  int
}

// Verdict is the answer to a Review.
type Verdict struct {
	// Refused holds the UIDs of the objects that must stay for now. The guard asks for a new pass when they may go.
	Refused sets.Set[types.UID]
	// Held is true if they wait for a person, and false if they only wait for the passes of other objects.
	Held bool
	// Began is the hold that this review began, or nil.
	Began *Hold
}
