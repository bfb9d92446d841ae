// Package redact keeps Secret values out of logs, Events, statuses and diffs.
package redact

// Placeholder stands for a Secret's value.
const Placeholder = "(redacted)"
