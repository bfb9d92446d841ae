package object

import (
	"strings"

	"windvane.dev/windvane/rules/fields"
)

const (
	ownPrefix        = "windvane.dev/"
	ownManagerPrefix = "windvane/"
	lastApplied      = "kubectl.kubernetes.io/last-applied-configuration"
)

// ManagerScope says which managedFields entries an Object holds.
type ManagerScope int

// Each scope holds the one before it. The engine's own managers have names that begin "windvane/".
const (
	NoManagers ManagerScope = iota
	OwnManagers
	AllManagers
)

func (s ManagerScope) holds(manager string) bool {
	return s == AllManagers || s == OwnManagers && strings.HasPrefix(manager, ownManagerPrefix)
}

// Projection is the part of an object that is decoded. The zero value gives a
// Body with only apiVersion, kind, name, namespace and uid, which every Body has.
type Projection struct {
	Fields   *fields.Set
	Managers ManagerScope
}

// Whole gives the projection that holds everything.
func Whole() Projection { return Projection{Fields: fields.All(), Managers: AllManagers} }

// Union gives the projection that holds what either does.
func (p Projection) Union(other Projection) Projection {
	return Projection{Fields: fields.Union(p.Fields, other.Fields), Managers: max(p.Managers, other.Managers)}
}

// Covers reports whether p holds everything that other does.
func (p Projection) Covers(other Projection) bool {
	return p.Managers >= other.Managers && (p.Fields.Covers(other.Fields) || p.body().Covers(other.Fields))
}

// MetadataOnly reports whether an object's metadata is enough to decode it.
func (p Projection) MetadataOnly() bool {
	return fields.Of(fields.Path{"apiVersion"}, fields.Path{"kind"}, fields.Path{"metadata"}).Covers(p.Fields)
}

// Source gives the fields of the server's object that decoding reads.
func (p Projection) Source() *fields.Set {
	metadata := []fields.Path{
		{"resourceVersion"}, {"labels"}, {"annotations"}, {"deletionTimestamp"}, {"finalizers"},
		{"ownerReferences", "uid"}, {"ownerReferences", "controller"},
	}
	if p.Managers != NoManagers {
		metadata = append(metadata, fields.Path{"managedFields", "manager"}, fields.Path{"managedFields", "operation"}, fields.Path{"managedFields", "fieldsV1"})
	}
	return fields.Union(p.body(), fields.Under(fields.Path{"metadata"}, fields.Of(metadata...)))
}

// body gives the fields that a Body holds.
func (p Projection) body() *fields.Set {
	return fields.Union(p.Fields, fields.Of(
		fields.Path{"apiVersion"}, fields.Path{"kind"},
		fields.Path{"metadata", "name"}, fields.Path{"metadata", "namespace"}, fields.Path{"metadata", "uid"},
	))
}

// Hidden reports whether a label or annotation is the engine's own record, which no Body holds.
func Hidden(key string) bool {
	name, own := strings.CutPrefix(key, ownPrefix)
	if family, _, hashed := strings.Cut(name, "-"); hashed {
		return own && (family == "hold" || family == "patched" || family == "receipts" || family == "revert")
	}
	return own && (name == "instance" || name == "mark")
}
