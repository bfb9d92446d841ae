// Package rollout moves the objects of a rule from its stable revision to a candidate, in steps and by their health.
//
// A [Rollout] stands in front of the two revisions' runners, and gives each work item to one of them. The running
// engine and rule tests both use it. Which objects have moved is recorded on the objects themselves (marks.Move),
// before the candidate first writes for them. The rest of the state is small, and is kept in the ledger (package
// progress).
//
// After a restart no object moves until each has had a pass, which shows how many of the moved ones are unhealthy. A
// new leader whose cache lags may miss the last moves. It then chooses those very objects, because the order is fixed.
package rollout
