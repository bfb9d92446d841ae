package object

import (
	"strings"

	"windvane.dev/windvane/rules/fields"
)

const (
	// ownPrefix starts the keys of the engine's labels and annotations.
	ownPrefix = "windvane.dev/"
	// ownManagerPrefix starts the names of the field managers that the engine uses for children and status.
	ownManagerPrefix = "windvane/"
	// lastApplied is never in a Body, because it repeats the whole object, including the data of a Secret.
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

// ManagerScope selects the managedFields entries that are decoded into Object.Managed.
type ManagerScope int

// Each scope includes the one before it. OwnManagers selects the managers whose names start with "windvane/", and
// the anonymous ones, which may hold fields of those.
const (
	NoManagers ManagerScope = iota
	OwnManagers
	AllManagers
)

func (s ManagerScope) includes(manager string) bool {
	return s == AllManagers ||
		s == OwnManagers && (strings.HasPrefix(manager, ownManagerPrefix) || IsAnonymousManager(manager))
}

// BeforeFirstApply is the field manager of what an object held when the API server began to track its managers.
const BeforeFirstApply = "before-first-apply"

// IsAnonymousManager reports whether a field manager stands for writers that the API server has forgotten. It uses one
// for an object whose managedFields were reset, and another for the oldest of more than ten managers that update.
func IsAnonymousManager(manager string) bool {
	return manager == BeforeFirstApply || manager == "ancient-changes"
}

// Projection selects the parts of an object that are decoded. Every Body has apiVersion, kind, and the name, namespace
// and uid in metadata. The zero value selects nothing more.
type Projection struct {
	Fields   *fields.Set
	Managers ManagerScope
}

// Whole returns the projection that selects every field and every manager.
func Whole() Projection { return Projection{Fields: fields.All(), Managers: AllManagers} }

// Union returns the projection that selects everything that p or other does.
func (p Projection) Union(other Projection) Projection {
	return Projection{Fields: fields.Union(p.Fields, other.Fields), Managers: max(p.Managers, other.Managers)}
}

// Covers reports whether p selects everything that other does.
func (p Projection) Covers(other Projection) bool {
	return p.Managers >= other.Managers && (p.Fields.Covers(other.Fields) || p.body().Covers(other.Fields))
}

// MetadataOnly reports whether the projection can be served from PartialObjectMetadata.
func (p Projection) MetadataOnly() bool {
	return fields.Of(fields.Path{"apiVersion"}, fields.Path{"kind"}, fields.Path{"metadata"}).Covers(p.Fields)
}

// Source returns the fields of the server's object that Decode reads: those of the Body, and the metadata that fills
// the other fields of Object.
func (p Projection) Source() *fields.Set {
	metadata := []fields.Path{
		{"resourceVersion"}, {"labels"}, {"annotations"}, {"deletionTimestamp"}, {"finalizers"},
		{"ownerReferences", "uid"}, {"ownerReferences", "controller"},
	}
	switch p.Managers {
	case AllManagers:
		metadata = append(metadata, fields.Path{"creationTimestamp"}, fields.Path{"managedFields"})
	case OwnManagers:
		metadata = append(metadata,
			fields.Path{"creationTimestamp"},
			fields.Path{"managedFields", "time"},
			fields.Path{"managedFields", "manager"},
			fields.Path{"managedFields", "operation"},
			fields.Path{"managedFields", "fieldsV1"},
		)
	}
	return fields.Union(p.body(), fields.Under(fields.Path{"metadata"}, fields.Of(metadata...)))
}

// body returns the fields that end up in a Body.
func (p Projection) body() *fields.Set {
	return fields.Union(p.Fields, fields.Of(
		fields.Path{"apiVersion"}, fields.Path{"kind"},
		fields.Path{"metadata", "name"}, fields.Path{"metadata", "namespace"}, fields.Path{"metadata", "uid"},
	))
}

// Hidden reports whether a label or annotation key is one of the engine's own records (see package marks). These are
// left out of every Body, so that expressions cannot see them and writing one does not look like a change.
func Hidden(key string) bool {
	name, own := strings.CutPrefix(key, ownPrefix)
	if family, _, hashed := strings.Cut(name, "-"); hashed {
		return own && (family == "hold" || family == "patched" || family == "receipts" || family == "revert")
	}
	return own && (name == "instance" || name == "mark")
}
