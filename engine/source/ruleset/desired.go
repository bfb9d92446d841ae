package ruleset

import (
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// Desired is the desired state of one rule, as its source declares it: a compiled rule, a text that does not load,
// or the rule's absence. It is not modified once a supervisor has it.
type Desired struct {
	Location
	// Rule is nil if the rule has been removed, or if it does not load.
	Rule *rules.Rule
	// Revision is the hash of the rule's text, also if that text does not load.
	Revision string
	// LoadError says why the rule does not load, or why its source cannot be read.
	LoadError string
	// Successor is the name of the rule that replaces this one, by naming it in spec.formerly.
	Successor string
}

// Location says where a rule's text is kept.
type Location struct {
	// Origin identifies the source, as source.Snapshot.Origin does.
	Origin string
	File   string
	// Holder is zero unless the file is in an object of the cluster.
	Holder source.Holder
	// Errors holds all that is wrong with a text that does not load.
	Errors []*rules.Error
}

// Removed reports whether the rule has left its source.
func (d *Desired) Removed() bool { return d.Rule == nil && d.LoadError == "" }

// Text returns the rule's YAML, or "" if it does not load.
func (d *Desired) Text() string {
	if d.Rule == nil {
		return ""
	}
	return d.Rule.Text
}

// Equal reports whether replacing d with other would leave the supervisor nothing to do.
func (d *Desired) Equal(other *Desired) bool {
	sameLocation := d.Origin == other.Origin && d.File == other.File && d.Holder == other.Holder
	sameText := d.Revision == other.Revision && d.LoadError == other.LoadError && d.Successor == other.Successor
	// The annotation that approves a revision is not part of the revision's hash, so it is compared separately.
	sameApproval := (d.Rule == nil) == (other.Rule == nil) && (d.Rule == nil || d.Rule.Approved == other.Rule.Approved)
	return sameLocation && sameText && sameApproval
}

// ruleObjectID returns the ID of the rule that a Rule object declares, and false for any other location.
func (l Location) ruleObjectID() (rules.ID, bool) {
	id := rules.ID{Name: l.Holder.Name}
	if l.Origin == ruleobject.TenantOrigin {
		id = rules.TenantID(l.Holder.Namespace, l.Holder.Name)
	}
	return id, l.Holder.Kind.Kind == "Rule"
}

// IsObject reports whether the text is a Rule or Library object.
func (l Location) IsObject() bool {
	return l.Origin == ruleobject.Origin || l.Origin == ruleobject.TenantOrigin
}
