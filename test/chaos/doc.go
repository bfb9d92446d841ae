// Package chaos tests the engine's guarantees by making changes and injecting faults. It checks invariants after each
// step, and the whole state at the end.
//
// A seed determines the steps of one trial, but not how they interleave with the engine's work. Each trial has its own
// namespaces, engine, proxies and external service. Its parts are:
//
//   - engines runs the replicas, and faults breaks their processes, their proxies and the service.
//   - ruleFiles, parents, children, customers and notices change five rules with a few features each, and their inputs.
//   - fleet does so for one rule that has the features which can interfere with one another: a rollout, a library,
//     groups, shared and once children, existing: false and the delete guard. It may be a tenant's.
//   - auditor checks the invariants, and monitor keeps doing so while it waits for a condition.
//   - oracle judges a snapshot of the cluster.
//
// A trial begins with drills. Each leads the engine to one risky moment, such as a kill between a write and its
// response, a prune from a stale cache, a typo that reaches every parent, or a restore from a backup.
//
// Random steps follow. They create, edit, replace and delete parents, children, related objects and rules. They ship
// good and bad revisions through a rollout, and revert or abort them. They kill and upgrade the engine, and make the
// proxies drop, stall and reject requests, sometimes after forwarding them. Trials run in waves that share a control
// plane, whose API server is killed twice, once with an etcd compaction.
//
// The invariants are about what cannot be undone: a delete that nobody asked for, a write to a foreign object, a bad
// revision beyond maxUnready, a second create of a child with once, or an effect that is repeated under a new
// idempotency key. They are read from the audit log and from the service.
//
// At the end the faults stop, and the oracle computes the desired state from the objects that the steps left. It does
// not import the engine or decode its marks. Once the cluster and the service are in that state, restarting the engine
// must cause no write and no HTTP request.
//
// A failed trial prints what was found, its steps and the engine's log.
package chaos
