// Package engine runs rules against a cluster. It plays the part of controller-runtime's manager, except that its
// controllers are rules, which come, change and go while it runs. It elects the leader, keeps the ledger and the
// published status up to date, and connects the packages that do the work:
//
//	source          reads rule files and ConfigMaps
//	source/ruleset  compiles them into the desired state of each rule
//	supervisor      starts, replaces and stops the revisions of each rule
//	world/live      runs the watches of one revision
//	runner/queue    decides which work item is processed next
//	runner          processes it, by making a pass over the object
package engine
