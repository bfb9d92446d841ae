// Package supervisor runs one reconcile loop for each rule. Its desired state is the rule's text in a source, and its
// actual state is the revision that runs. Set holds the supervisors of an engine. A supervisor has a type for each part
// of its job:
//
//	revisionSet     keeps the watches of the revisions that are in use
//	admitter        decides whether a revision may start
//	executor        runs the active revision, and processes its work items
//	rolloutKeeper   stores the progress of a rollout, and passes commands on to it
//	holdKeeper      stores what the delete guard holds, and passes approvals on to it
//	crdKeeper       keeps the CRD of define up to date
//	statusReporter  publishes the rule's state and object counts
//	remover         cleans up after a rule that has left its source
//
// Only the leader admits revisions and writes. A standby replica runs the same loops without a LeaderTerm, so its
// caches are already synced when it is elected.
package supervisor
