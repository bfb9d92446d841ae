package object

import "k8s.io/apimachinery/pkg/util/resourceversion"

// Position says where in its watch an event lies. It is zero for an event that no watch has delivered.
type Position struct {
	// Namespace is that of the watch, and is empty if the watch covers all namespaces.
	Namespace string
	// After is the resourceVersion of the watch before the event, and Version the one that the event took it to. The
	// events of one list share their position.
	After, Version string
}

// Progress says how far one watch has come. Its resourceVersions are empty until the watch has synced.
type Progress struct {
	Resource Resource
	// Namespace and Name restrict the watch, unless they are empty.
	Namespace, Name string
	// Filtered is true if the server leaves out further objects, of whose events the watch then says nothing.
	Filtered bool
	// Changed is the resourceVersion of the last event or list. Delivered is the one up to which every event has been
	// handled, which bookmarks move forward too.
	Changed, Delivered string
	// Relisted is the resourceVersion of the last list that may have skipped events, or is empty.
	Relisted string
}

// Covers reports whether a watch shows all the objects that another shows.
func (p Progress) Covers(other Progress) bool {
	return p.Resource.Kind.GroupKind() == other.Resource.Kind.GroupKind() &&
		(p.Namespace == "" || p.Namespace == other.Namespace) && (p.Name == "" || p.Name == other.Name)
}

// IsNewer reports whether resourceVersion a is later than b. It is false if they cannot be compared.
func IsNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// IsOrdered reports whether a resourceVersion can be compared with others. That of an aggregated API may be opaque.
func IsOrdered(version string) bool {
	_, err := resourceversion.CompareResourceVersion(version, version)
	return err == nil
}
