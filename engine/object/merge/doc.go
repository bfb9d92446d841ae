// Package merge computes changes to Kubernetes objects that are held as decoded JSON. Its functions make no request
// and never modify their arguments. A result may share subtrees with an argument.
//
//   - [Partial] and [JSONPatch] compute what the patch and jsonPatch verbs make of an object, and [Status] does the
//     same for a rule's status. [Diff] and [ObjectDiff] turn the result into the JSON merge patch that is sent.
//   - [Revertible] also records what a patch overwrites, and [Undo] restores that.
//   - [FieldSet] and [Ownership] read metadata.managedFields, which is how the engine detects drift.
//   - [Managers] rewrites managedFields, and so decides what the next apply removes.
//   - [Obstacles] and [Displaced] find what makes a merge invalid, from the answers to dry runs that the caller makes.
//   - [Omit] and [WithStored] keep the fields of createOnly out of an update. [Misordered] finds lists out of order.
//   - [Patch] and [Apply] predict the API server's answer to a write, for dry runs.
package merge
