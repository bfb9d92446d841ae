// Package pass runs one rule over one object. A pass is what controller-runtime
// calls a reconcile. It reads and writes only through a [world.World], so the
// same code serves a cluster, a dry run and a test.
//
// Start with pass.go, which is the pass from top to bottom. It hands the work to
// parts that each own their state for the length of the pass:
//
//	evaluator     the values that expressions see: object, vars, related, actions
//	actionRunner  runs each action's effect; no code here knows a verb
//	childRenderer turns an action into the manifest of a child
//	childWriter   creates, updates and replaces children
//	inventory     the children and revert records that exist
//	pruner        deletes the children that are no longer rendered
//	guardClient   asks the delete guard before deletes that the causeFinder blames on an input
//	patcher       patches and deletes objects that are not children
//	reverter      patches with revert, and puts the old values back
//	requester     sends HTTP requests, with the receiptStore as its record
//	statusWriter  writes status and conditions
//	finalizer     runs the finalizer's actions, and then removes it
//	writer        makes every write and every delete
//
// What must outlast a pass is in [State], which package runner keeps for each object.
package pass
