// Package pass runs one rule over one object. A pass is what controller-runtime calls a reconcile. It reads and writes
// only through a [world.World], so the same code serves a cluster, a dry run and a test.
//
// Start with pass.go, which is the pass from top to bottom. It hands the work to parts that each own their state for
// the length of the pass. The files of a part begin with the same word:
//
//	eval       evaluator     the values that expressions see: object, vars, related, actions
//	action     actionRunner  runs each action's effect; no code here knows a verb
//	group                    the items of a group with forEach
//	child      childWriter   renders, creates, updates and replaces children
//	           fieldManager  edits their managedFields before an update
//	           driftFinder   how they differ from their manifests
//	           onceRecorder  the receipts of those with once: true
//	inventory  inventory     the children and revert records that exist
//	prune      pruner        deletes the children that are no longer rendered
//	guard      guardClient   asks the delete guard before the deletes that a changed input causes
//	target     patcher       patches and deletes objects that need not be children, and reverts patches
//	http       requester     sends each HTTP request once
//	receipts   receiptStore  the record of those requests on the watched object
//	status     statusWriter  writes status and conditions
//	finalizer  finalizer     adds the finalizer, runs its actions, and removes it
//	writer     writer        makes every write and every delete
//	rollout    healthJudge   whether the object is healthy, and its move to a candidate
//	dryrun     explainer     dry runs, and why they did what they did
//
// What must outlast a pass is in [State], which package runner keeps for each object. What the passes of a rule or a
// process have in common is in the packages deleteguard, sharers and budget.
package pass
