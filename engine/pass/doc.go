// Package pass runs one rule over one object. It reads and acts only through a
// [World], so the same code serves a cluster, a dry run and a test.
//
// A driver tells a [Runner] what it sees (notice.go), and calls [Runner.Turn]
// for each object that is due (turn.go). A turn makes at most one pass, and
// runs the hooks that wait. pass.go is the pass from top to bottom; actions.go
// holds the table of verbs, each of which has its own file.
package pass
