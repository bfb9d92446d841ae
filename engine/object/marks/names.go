// Package marks holds what the engine stores on other objects: the marks of
// children, receipts, the records of patches, and the names of its finalizers
// and field managers. All of it is a stored format.
package marks

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Labels and annotations that the engine reads or writes.
const (
	// Prefix begins every one of them.
	Prefix = "windvane.dev/"
	// InstanceLabel is on every child, so that a watch can select them.
	InstanceLabel = Prefix + "instance"
	// ChildAnnotation holds a Child.
	ChildAnnotation = Prefix + "mark"
	// DefinitionAnnotation is on a CRD that define made: the instance, a space, and a hash of what it applied.
	DefinitionAnnotation = Prefix + "definition"
	// Paused, RequestedAt and Namespaces are written by users.
	Paused      = Prefix + "paused"
	RequestedAt = Prefix + "requested-at"
	Namespaces  = Prefix + "namespaces"

	holdPrefix     = Prefix + "hold-"
	receiptsPrefix = Prefix + "receipts-"
	revertPrefix   = Prefix + "revert-"
	patchedPrefix  = Prefix + "patched-"

	finalizerSuffix = ".windvane.dev/finalizer"
	managerPrefix   = "windvane/"
)

// MaxInstanceName keeps the longest field manager name within 128 bytes. It is also Helm's limit for a release.
const MaxInstanceName = 53

// PatchedLabel is written with each Revert of the instance, for people to find its targets by.
func PatchedLabel(instance string) string { return patchedPrefix + shortHash(instance) }

// Finalizer is the default name of a rule's finalizer.
func Finalizer(instance, rule string) string { return rule + "." + instance + finalizerSuffix }

// FinalizerInstance gives the instance whose rule of this name has that default finalizer.
func FinalizerInstance(finalizer, rule string) (string, bool) {
	return between(finalizer, rule+".", finalizerSuffix)
}

// ChildManager is the field manager of an instance's children.
func ChildManager(instance string) string { return managerPrefix + instance }

// StatusManager is the field manager of a rule's status and conditions.
func StatusManager(instance, rule string) string { return managerPrefix + instance + "/" + rule }

// StatusInstance gives the instance whose rule of this name has that status manager.
func StatusInstance(manager, rule string) (string, bool) {
	return between(manager, managerPrefix, "/"+rule)
}

// PatchManager is the field manager of a rule's patches, finalizer and receipts.
func PatchManager(instance, rule string) string { return "windvane:" + instance + ":" + rule }

func between(text, prefix, suffix string) (string, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(rest, suffix)
}

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// DefaultInstance is the name of an instance that was given none, such as one on a laptop.
const DefaultInstance = "local"
