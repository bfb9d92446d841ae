// Package chaos tests the engine's guarantees by making random changes and injecting random faults, and then checking
// the final state.
//
// A seed determines the steps of one trial, but not how they interleave with the engine's work. Each trial has its own
// namespaces, engine, proxies and external service. Its steps create, edit and delete parents, children, related
// objects and rules. They kill the engine, sometimes between a write and its response. They make the proxies drop,
// stall and reject requests, sometimes after forwarding them. Trials run in waves that share a control plane, whose API
// server is killed twice, once with an etcd compaction.
//
// Then the faults stop, and the oracle computes the desired state from the objects that the steps left. It does not
// import the engine or decode its marks. Once the cluster and the service are in that state, restarting the engine must
// cause no write and no HTTP request.
//
// A failed trial prints what the oracle found, its steps and the engine's log.
package chaos
