// Package marks defines what the engine stores on other objects: the marks on children, the receipts of HTTP requests,
// the records for reverting patches, and the names of its finalizers and field managers.
//
// Anyone who can edit an object can edit these annotations, so each is signed with the instance's key and bound to its
// object. All of this is a stored format (docs/reference/stored-formats.md): changing a byte breaks existing clusters.
package marks

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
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
	// tenantSuffix differs from finalizerSuffix, because the dots in an instance's name would let the two kinds collide.
	tenantSuffix  = ".windvane.dev/tenant-finalizer"
	managerPrefix = "windvane/"
)

// MaxInstanceName is the maximum length of an instance's name. It keeps the longest field manager within the API
// server's limit of 128 bytes, and is also Helm's limit for a release name.
const MaxInstanceName = 53

// PatchedLabel returns the key of the label that accompanies each Revert, so that users can list the objects that an
// instance has patched.
func PatchedLabel(instance string) string { return patchedPrefix + shortHash(instance) }

// Finalizer returns the default name of a rule's finalizer. A tenant rule is named NAMESPACE/NAME, here as elsewhere.
func Finalizer(instance, rule string) string {
	if namespace, name, isTenant := strings.Cut(rule, "/"); isTenant {
		return name + "." + namespace + "." + instance + tenantSuffix
	}
	return rule + "." + instance + finalizerSuffix
}

// IsTenantFinalizer reports whether a finalizer is that of some rule of a tenant.
func IsTenantFinalizer(finalizer, instance, tenant string) bool {
	name, found := strings.CutSuffix(finalizer, Finalizer(instance, tenant+"/"))
	return found && !strings.Contains(name, ".")
}

// FinalizerInstance is the inverse of Finalizer. It returns the instance, and whether the finalizer is the default one
// for a rule of this name.
func FinalizerInstance(finalizer, rule string) (string, bool) {
	if namespace, name, isTenant := strings.Cut(rule, "/"); isTenant {
		return between(finalizer, name+"."+namespace+".", tenantSuffix)
	}
	return between(finalizer, rule+".", finalizerSuffix)
}

// ChildManager returns the field manager that writes an instance's children.
func ChildManager(instance string) string { return managerPrefix + instance }

// TenantChildManager is ChildManager for the children of a tenant's rules.
func TenantChildManager(instance, tenant string) string { return ChildManager(instance) + "@" + tenant }

// StatusManager returns the field manager that writes a rule's status and conditions.
func StatusManager(instance, rule string) string {
	return managerPrefix + instance + "/" + inManager(rule)
}

// StatusInstance is the inverse of StatusManager. It returns the instance, and whether the manager is the status
// manager of a rule of this name.
func StatusInstance(manager, rule string) (string, bool) {
	return between(manager, managerPrefix, "/"+inManager(rule))
}

// PatchManager returns the field manager that writes a rule's patches, finalizer and receipts.
func PatchManager(instance, rule string) string {
	return "windvane:" + instance + ":" + inManager(rule)
}

// inManager returns a rule's name as field managers have it. That of a tenant rule has no slash, is no longer than a
// platform rule's can be, and never equals one.
func inManager(rule string) string {
	const longest, hashLength = 63, 16
	namespace, name, isTenant := strings.Cut(rule, "/")
	switch text := name + "@" + namespace; {
	case !isTenant:
		return rule
	case len(text) <= longest:
		return text
	default:
		return text[:longest-hashLength-1] + "~" + shortHash(rule)
	}
}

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

// StatusPrefix begins the name of each ConfigMap in which an engine publishes its status.
const StatusPrefix = "windvane-status."

// IsStatus reports whether an object is such a ConfigMap, in the namespace of an engine.
func IsStatus(ref object.Ref, engineNamespace string) bool {
	return ref.Namespace == engineNamespace && ref.Cluster == "" && strings.HasPrefix(ref.Name, StatusPrefix) &&
		ref.Kind.GroupKind() == schema.GroupKind{Kind: "ConfigMap"}
}

// IsStatusManager reports whether a field manager is the StatusManager of some rule.
func IsStatusManager(manager string) bool {
	instanceAndRule, isOwn := strings.CutPrefix(manager, managerPrefix)
	return isOwn && strings.Contains(instanceAndRule, "/")
}
