// Package plan tells what rules would do to a cluster. It runs the engine's own
// pass over a world that reads the cluster and only records its writes.
//
// [Losses] decides whether a revision is held, [Make] gives the plan of some
// rules, [Explain] the reasons for what they do to one object, and [Evaluate]
// the value of an expression in such a pass.
package plan
