// Package live implements world.World on real API servers.
//
// A RuleCache holds the watches of one revision of a rule, and a Client is the world of one work item: it reads from
// those watches and writes to the API server. The parts of a RuleCache each have one job:
//
//   - watchPlan decides which watches the rule needs. It is pure, and talks to no cluster.
//   - managedWatch keeps one watch alive, and watchGroup owns the goroutines of all of them.
//   - parentWatches, finalizerWatches, childWatches and lookupWatches hold the watches of each purpose, and hand
//     their events to a route.Router.
//   - outsiders tracks the parents that the API server filters out, by the predicate of package pushdown.
//   - deniedPermissions follows up on 403 responses.
package live
