// Package ruleobject makes Rule and Library kinds of the cluster. It has their CRDs, reads their objects as one more
// source of rules, and writes the status of each.
package ruleobject
