// Package marks defines what the engine stores on other objects: the marks on children, the receipts of HTTP requests,
// the records for reverting patches, and the names of its finalizers and field managers.
//
// Anyone who can edit an object can edit these annotations, so each is signed with the instance's key and bound to its
// object. All of this is a stored format (docs/stored-formats.md): changing a byte breaks existing clusters.
package marks

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// These are the keys of the labels and annotations that the engine reads or writes.
const (
	// Prefix starts every key.
	Prefix = "windvane.dev/"
	// InstanceLabel is set on every child, so that a watch can select the children of one instance.
	InstanceLabel = Prefix + "instance"
	// ChildAnnotation holds a signed Child.
	ChildAnnotation = Prefix + "mark"
	// DefinitionAnnotation is set on a CRD that a rule's define created. Its value is the instance's name, a space, and
	// a hash of what was applied.
	DefinitionAnnotation = Prefix + "definition"
	// Paused, RequestedAt and Namespaces are annotations that users set.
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

// MaxInstanceName is the maximum length of an instance's name. It keeps the longest field manager within the API
// server's limit of 128 bytes, and is also Helm's limit for a release name.
const MaxInstanceName = 53

// PatchedLabel returns the key of the label that accompanies each Revert, so that users can list the objects that an
// instance has patched.
func PatchedLabel(instance string) string { return patchedPrefix + shortHash(instance) }

// Finalizer returns the default name of a rule's finalizer.
func Finalizer(instance, rule string) string { return rule + "." + instance + finalizerSuffix }

// FinalizerInstance is the inverse of Finalizer. It returns the instance, and whether the finalizer is the default one
// for a rule of this name.
func FinalizerInstance(finalizer, rule string) (string, bool) {
	return between(finalizer, rule+".", finalizerSuffix)
}

// ChildManager returns the field manager that writes an instance's children.
func ChildManager(instance string) string { return managerPrefix + instance }

// StatusManager returns the field manager that writes a rule's status and conditions.
func StatusManager(instance, rule string) string { return managerPrefix + instance + "/" + rule }

// StatusInstance is the inverse of StatusManager. It returns the instance, and whether the manager is the status
// manager of a rule of this name.
func StatusInstance(manager, rule string) (string, bool) {
	return between(manager, managerPrefix, "/"+rule)
}

// PatchManager returns the field manager that writes a rule's patches, finalizer and receipts.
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

// DefaultInstance is the instance name that is used when none is configured, as when the engine runs on a laptop.
const DefaultInstance = "local"
