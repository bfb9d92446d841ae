package rules

import "strings"

// ID identifies a rule within one instance of the engine. It is comparable, and serves as a map key.
type ID struct {
	// Name is NAMESPACE/NAME for a tenant rule. No other rule's name has a slash.
	Name string
}

// TenantID returns the ID of the tenant rule that has a name in a namespace.
func TenantID(namespace, name string) ID { return ID{Name: namespace + "/" + name} }

// String returns the ID as logs, metrics and the ledger spell it.
func (id ID) String() string { return id.Name }

// Tenant returns the namespace of a tenant rule, or "" for a rule of the platform.
func (id ID) Tenant() string {
	if namespace, _, qualified := strings.Cut(id.Name, "/"); qualified {
		return namespace
	}
	return ""
}

// ID returns the identity of the rule, which is the same for all its revisions.
func (r *Rule) ID() ID { return ID{Name: r.Name} }

// Tenant returns the namespace to which a tenant rule is confined, or "" for a rule of the platform.
func (r *Rule) Tenant() string { return r.ID().Tenant() }
