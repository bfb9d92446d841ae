package pass

import (
	"cmp"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// identity is the names under which a rule leaves marks, finalizers and managed fields on objects.
// It includes the names that the rule had before, so that a renamed rule recognises its own work.
type identity struct {
	signer *marks.Signer
	id     rules.ID
	// names holds the rule's name, followed by its former names.
	names []string
	// finalizerName is the finalizer that the rule adds. It is empty if the rule has none.
	finalizerName string
	// finalizerNames also holds the finalizers of earlier revisions and former names.
	finalizerNames []string
}

func newIdentity(rule *rules.Rule, signer *marks.Signer, options Options) identity {
	id := identity{
		signer:         signer,
		id:             rule.ID(),
		names:          append([]string{rule.Name}, options.Formerly...),
		finalizerName:  FinalizerName(signer.Instance(), rule),
		finalizerNames: slices.Clone(options.Finalizers),
	}
	if rule.Formerly != "" && !slices.Contains(id.names, rule.Formerly) {
		id.names = append(id.names, rule.Formerly)
	}
	for _, name := range id.names {
		id.finalizerNames = append(id.finalizerNames, marks.Finalizer(signer.Instance(), name))
	}
	if id.finalizerName != "" {
		id.finalizerNames = append(id.finalizerNames, id.finalizerName)
	}
	return id
}

// FinalizerName returns the name of a rule's finalizer, or "" if it has none.
func FinalizerName(instance string, rule *rules.Rule) string {
	if rule.Finalizer == nil {
		return ""
	}
	return cmp.Or(rule.Finalizer.Name, marks.Finalizer(instance, rule.Name))
}

// HasFinalizer reports whether an object has a finalizer of the rule. The object may be nil.
func (id *identity) HasFinalizer(o *object.Object) bool {
	return o != nil && slices.ContainsFunc(o.Finalizers, id.isFinalizer)
}

// IsNamedBy reports whether a mark or a revert record on an object names the rule. The object may be nil.
// It is a quick filter for events, and verifies no signature.
func (id *identity) IsNamedBy(o *object.Object) bool { return marks.NamesAny(o, id.names) }

func (id *identity) isFinalizer(name string) bool { return slices.Contains(id.finalizerNames, name) }

// isOwnClaim reports whether a claim names this instance and this rule.
func (id *identity) isOwnClaim(claim marks.Claim) bool {
	return claim.Instance == id.instance() && slices.Contains(id.names, claim.Rule)
}

func (id *identity) instance() string { return id.signer.Instance() }

// childManager returns the field manager of children.
func (id *identity) childManager() string {
	if tenant := id.id.Tenant(); tenant != "" {
		return marks.TenantChildManager(id.instance(), tenant)
	}
	return marks.ChildManager(id.instance())
}

// patchManager returns the field manager of patches, finalizers and receipts.
func (id *identity) patchManager() string { return marks.PatchManager(id.instance(), id.id.Name) }

// receiptsAnnotation returns the key of the annotation in which the rule stores its receipts on an object.
func (id *identity) receiptsAnnotation(on object.Ref) string {
	return marks.ReceiptsAnnotation(id.instance(), id.id.Name, on)
}
