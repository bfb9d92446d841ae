package engine

import (
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// desiredRule is the desired state of one rule, as its source declares it: a compiled rule, a text that does not load,
// or the rule's absence. It is not modified once a supervisor has it.
type desiredRule struct {
	location
	// rule is nil if the rule has been removed, or if it does not load.
	rule *rules.Rule
	// revision is the hash of the rule's text, also if that text does not load.
	revision string
	// loadError says why the rule does not load, or why its source cannot be read.
	loadError string
	// successor is the name of the rule that replaces this one, by naming it in spec.formerly.
	successor string
}

// location says where a rule's text is kept.
type location struct {
	// origin identifies the source, as source.Snapshot.Origin does.
	origin string
	file   string
	// holder is zero unless the file is in an object of the cluster.
	holder source.Holder
	// errors holds all that is wrong with a text that does not load.
	errors []*rules.Error
}

func (d *desiredRule) removed() bool { return d.rule == nil && d.loadError == "" }

// text returns the rule's YAML, or "" if it does not load.
func (d *desiredRule) text() string {
	if d.rule == nil {
		return ""
	}
	return d.rule.Text
}

// equal reports whether replacing d with other would leave the supervisor nothing to do.
func (d *desiredRule) equal(other *desiredRule) bool {
	sameLocation := d.origin == other.origin && d.file == other.file && d.holder == other.holder
	sameText := d.revision == other.revision && d.loadError == other.loadError && d.successor == other.successor
	// The annotation that approves a revision is not part of the revision's hash, so it is compared separately.
	sameApproval := (d.rule == nil) == (other.rule == nil) && (d.rule == nil || d.rule.Approved == other.rule.Approved)
	return sameLocation && sameText && sameApproval
}
