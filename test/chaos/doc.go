// Package chaos tries to break the engine's promises with random changes and
// faults, and then judges what is left.
//
// A seed fixes one trial: its steps, though not how they interleave with the
// engine's work. A trial has its own namespaces, engine, proxies and outside
// service. Its steps create, edit and delete parents, children, related objects
// and rules; kill the engine, also between a write and its answer; and have the
// proxies drop, stall and refuse requests, also after they went through. Trials
// run in waves. Those of a wave share a control plane, whose API server is
// killed twice, once with a compaction.
//
// Then the faults stop. The oracle works out, from the objects that the steps
// left, what the rules ask for. It imports nothing of the engine and reads none
// of its marks. Once the cluster and the service agree with it, a restart of
// the engine must write nothing and send nothing.
//
// A failed trial prints what the oracle found, its steps and the engine's log.
package chaos
