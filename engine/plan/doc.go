// Package plan reports what rules would do to a cluster. It makes dry runs of the engine's own pass over an
// impact.Recorder, so it writes nothing and sends none of a rule's HTTP requests.
//
// [Make] returns the plan for a set of rules, [Explain] says why they do what they do to one object, and [Evaluate]
// returns the value that an expression has in the pass of one object.
package plan
