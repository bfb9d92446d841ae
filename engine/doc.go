// Package engine runs rules against a cluster. It wires the packages below it,
// through which data flows one way:
//
//	source   reads rule files and ConfigMaps, as snapshots
//	rules    compiles them
//	live     keeps the watches (package watch) of one revision of a rule
//	queue    decides which object has its turn next
//	pass     makes the pass, through live
//
// wishes.go turns snapshots into what each rule should be. One supervisor for
// each rule (supervisor.go) admits new revisions, swaps them in, and keeps the
// rule's entry in the ledger. A standby does all of that except to act and to
// write, so its caches are warm when it comes to lead.
package engine
