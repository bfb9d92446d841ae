// Package plan reports what rules would do to a cluster. It makes dry runs of the engine's own pass over an
// impact.Recorder, so it writes nothing and sends none of a rule's HTTP requests. It also prints nothing.
//
// [Make] returns the plan for a set of rules, [Explain] says why they do what they do to one object, and [Evaluate]
// returns the value that an expression has in the pass of one object.
//
// An [Instance] is what they all know of the engine: its ledger or, without the signing key, its published status. The
// dry runs of a plan see the cluster with the pending writes of define and --with. [Groups] sorts their changes for a
// reader.
package plan
