// Package simulated is an API server in memory, for benchmarks in which a real one would be the limit. It is for
// measuring only: tests of behaviour use a real control plane.
//
// It speaks TLS, HTTP/2 and HTTP/1.1 on loopback. It has discovery, paged lists and watches in JSON and protobuf,
// selectors, preconditions, finalizers, status subresources and managedFields. It differs from the real one in ways
// that make it cheap:
//
//   - It serves a fixed set of kinds, publishes no OpenAPI document, and compresses nothing.
//   - It has no authentication, admission, validation, defaults, dry runs or garbage collector.
//   - An apply is merged as a merge patch is. It removes no field, and no write takes a field from another manager.
//   - Each write makes a new resourceVersion, even if it changes nothing, and no version ever expires.
//   - A list is in the order of the writes, not of the names.
package simulated
