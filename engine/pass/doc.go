// Package pass runs one rule over one object. It reads and acts only through a
// [World], so the same code serves a cluster, a dry run and a test.
//
// A driver tells a [Runner] what it sees (notice.go), and calls [Runner.Turn]
// for each object that is due (turn.go). A turn makes at most one pass, and
// runs the hooks that wait. pass.go is the pass from top to bottom; actions.go
// hands each action to the function of its effect. No code here knows a verb.
//
// What may be deleted is decided in three places: inventory.go says which
// objects are the rule's children, prune.go which of those go, and hold.go
// whether a finalizer is the rule's to run (finalizer.go) and to take off.
package pass
