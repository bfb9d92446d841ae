package pass

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// Options is what a Reconciler needs besides its rule.
type Options struct {
	// Formerly holds the rule's former names, and Finalizers the finalizers of its earlier revisions.
	Formerly, Finalizers []string
	// Parallel is how many writes of one action may be in flight at once. Zero means one.
	Parallel int
	// Memory is shared by all the rules of a process. Without it, the rule gets a pool of the default size.
	Memory *budget.Pool
	// Explain makes DryRun collect the values that decided each condition, which costs more than the pass itself.
	Explain bool
	// Finalized tells restored objects from those that were deleted and applied again. If it is nil, all are restored.
	Finalized FinalizedLog
	// FirstRuns holds, by KIND.GROUP, the time after which an object is new to a watch with existing: false.
	FirstRuns map[string]object.Timestamp
}

// Reconciler makes the passes of one revision of a rule. It never changes, so it is safe for concurrent use.
type Reconciler struct {
	identity
	deleteInputs
	rule    *rules.Rule
	options Options
	// sources holds the query of each entry of the rule's watch.
	sources []object.Query
	actions map[string]orderedAction
	// parentReads is the fields of a watched object that a pass needs.
	parentReads *fields.Set
	// hasTargets is true if an action patches or deletes an object.
	hasTargets bool
	// keepsRecords is true if the rule leaves a finalizer or receipts on the objects that it watches.
	keepsRecords bool
	// hasOnce is true if an action has once: true.
	hasOnce bool
}

// orderedAction is an action with its position in the rule. A finalizer deletes children in the reverse order.
type orderedAction struct {
	*rules.Action
	position int
}

// NewReconciler returns the reconciler of a revision.
func NewReconciler(rule *rules.Rule, signer *marks.Signer, options Options) *Reconciler {
	if options.Memory == nil {
		options.Memory = budget.NewPool(budget.DefaultLimit)
	}
	r := &Reconciler{
		identity:     newIdentity(rule, signer, options),
		deleteInputs: deleteInputsOf(rule),
		rule:         rule,
		options:      options,
		sources:      SourceQueries(rule),
		actions:      map[string]orderedAction{},
		parentReads:  ParentProjection(rule).Fields,
		keepsRecords: rule.Finalizer != nil || rule.KeepsReceipts(),
		hasOnce:      rule.HasOnce(),
	}
	for position, action := range rule.AllActions() {
		r.actions[action.Name] = orderedAction{Action: action, position: position}
		r.hasTargets = r.hasTargets || action.Target != nil
	}
	return r
}

// Rule returns the revision that the reconciler runs.
func (r *Reconciler) Rule() *rules.Rule { return r.rule }

// Key returns the reference of a watched object in the API version in which the rule watches its kind.
func (r *Reconciler) Key(ref object.Ref) object.Ref {
	for _, source := range r.rule.Watch {
		if source.Kind.GroupKind() == ref.Kind.GroupKind() {
			ref.Kind = source.Kind
			break
		}
	}
	return ref
}

// Watches reports whether an object's kind, namespace and name are among those that the rule watches.
// A world's Parent method need not know any other object.
func (r *Reconciler) Watches(ref object.Ref) bool {
	return slices.ContainsFunc(r.rule.Watch, func(source *rules.Source) bool {
		return source.Kind.GroupKind() == ref.Kind.GroupKind() &&
			(source.Namespaces == nil || slices.Contains(source.Namespaces, ref.Namespace)) &&
			(source.Names == nil || slices.Contains(source.Names, ref.Name))
	})
}

// Source returns the first entry of the rule's watch that selects an object, or nil if none does.
func (r *Reconciler) Source(o *object.Object, namespaces object.NamespaceLabels) *rules.Source {
	for i := range r.sources {
		if r.sources[i].Matches(o, namespaces) {
			return r.rule.Watch[i]
		}
	}
	return nil
}

// SourceIn is Source with the labels of namespaces read from a world.
// If no entry selects the object and a namespace could not be read, the answer is unknown, and it returns the error.
func (r *Reconciler) SourceIn(ctx context.Context, w world.Reader, o *object.Object) (*rules.Source, error) {
	var failure error
	if source := r.Source(o, namespaceLabels(ctx, w, &failure)); source != nil {
		return source, nil
	}
	return nil, failure
}

// namespaceLabels reads the labels of namespaces from a world, and stores the first error in failure.
func namespaceLabels(ctx context.Context, w world.Reader, failure *error) object.NamespaceLabels {
	return func(name string) labels.Labels {
		namespace, err := w.Namespace(ctx, name)
		*failure = cmp.Or(*failure, err)
		if namespace == nil {
			return nil
		}
		return namespace.Labels
	}
}

// Concerns reports whether the rule selects a watched object, or still has its finalizer on it.
func (r *Reconciler) Concerns(o *object.Object, namespaces object.NamespaceLabels) bool {
	return r.HasFinalizer(o) || r.Source(o, namespaces) != nil
}

// Parents lists the watched objects for which the rule created or patched an object, according to its marks.
func (r *Reconciler) Parents(o *object.Object) (parents []object.Ref) {
	if !r.IsNamedBy(o) {
		return nil
	}
	for _, claim := range marks.Claims(o) {
		parent := r.Key(claim.Parent.Ref())
		// A parent outside the watch is read from the API server, so a forged mark must not be able to name one.
		if r.isOwnClaim(claim) && (r.Watches(parent) || r.signer.Signed(o, claim)) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// RecordsDiffer reports whether an update of a watched object changed something that the engine itself
// reads: the finalizers, the paused annotation, or the rule's signed annotations.
func (r *Reconciler) RecordsDiffer(old, current *object.Object) bool {
	usesFinalizers := r.finalizerName != "" || r.HasFinalizer(current)
	if usesFinalizers && !slices.Equal(old.Finalizers, current.Finalizers) {
		return true
	}
	if slices.Equal(old.Annotations, current.Annotations) {
		return false
	}
	differs := func(key string) bool { return old.Annotations.Get(key) != current.Annotations.Get(key) }
	return r.rule.Pausable && differs(marks.Paused) ||
		differs(r.receiptsAnnotation(current.Ref)) ||
		r.finalizerName != "" && differs(marks.HoldAnnotation(r.finalizerName, current.Ref))
}

func (r *Reconciler) finalizerActions() []*rules.Action {
	if r.rule.Finalizer == nil {
		return nil
	}
	return r.rule.Finalizer.Actions
}

// actionOf returns the action that a child's mark names, or else the one that has taken its place, or nil.
func (r *Reconciler) actionOf(c *child) *rules.Action {
	if action := r.rule.Named[c.mark.Action]; action != nil || c.Object == nil {
		return action
	}
	return r.rule.Successor(c.mark.Action, func(action *rules.Action) bool { return MayWrite(action, scopeOf(c.Ref)) })
}
