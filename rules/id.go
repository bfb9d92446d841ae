package rules

// ID identifies a rule within one instance of the engine. It is comparable, and serves as a map key.
type ID struct {
	Name string
}

// String returns the ID as logs, metrics and the ledger spell it.
func (id ID) String() string { return id.Name }

// ID returns the identity of the rule, which is the same for all its revisions.
func (r *Rule) ID() ID { return ID{Name: r.Name} }
