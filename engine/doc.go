// Package engine runs rules against a cluster. It plays the part of controller-runtime's manager, except that its
// controllers are rules, which come, change and go while it runs. It supervises, and leaves the work to the packages
// below it:
//
//	source        reads rule files and ConfigMaps
//	rules         compiles them
//	world/live    runs the watches of one revision of a rule
//	runner/queue  decides which work item is processed next
//	runner        processes it, by making a pass over the object
//
// The supervision is itself a set of reconcile loops. ruleSync turns the content of the sources into one desiredRule
// for each rule, and supervisorSet hands it to that rule's supervisor. A supervisor reconciles one rule, with a type
// for each part of the job:
//
//	revisionSet     keeps the watches of the revisions that are in use
//	admitter        decides whether a revision may start
//	executor        runs the active revision, and processes its work items
//	statusReporter  publishes the rule's state and object counts
//	remover         cleans up after a rule that has left its source
//
// Only the leader admits revisions and writes. A standby replica runs the same loops without a leaderTerm, so its
// caches are already synced when it is elected.
package engine
