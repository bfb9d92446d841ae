package pass

import (
	"slices"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// Options is what a runner needs beyond its rule.
type Options struct {
	// Formerly holds the rule's earlier names, and Finalizers those of its earlier finalizers.
	Formerly, Finalizers []string
	// Previous is the runner of the last revision, whose memory this one takes over.
	Previous *Runner
	// Parallel is how many writes of one action may be in flight. Zero is one.
	Parallel int
	// Clock, if set, gives the time at the end of a pass, from which a backoff counts.
	Clock func() time.Time
	// CacheMayBeStaleUntil is the end of a time in which the caches may be behind what another leader has done.
	CacheMayBeStaleUntil time.Time
	// Dropped, if set, is told of each event that finds the backlog of hooks full.
	Dropped func(object.Ref)
	// Explain makes Try gather the Facts of its Trace, which costs more than the pass itself.
	Explain bool
}

// Runner runs one revision of a rule. It is safe for concurrent use.
type Runner struct {
	rule    *rules.Rule
	signer  *marks.Signer
	options Options
	book    *book

	// names holds the rule's name and then its earlier ones.
	names []string
	// finalizer is empty for a rule without one. finalizers also holds the earlier ones.
	finalizer  string
	finalizers []string
	// sources holds the query of each entry of watch.
	sources []object.Query
	actions map[string]placedAction
	// parentReads is what passes need of a watched object, and childReads what the rule reads of any child.
	parentReads, childReads *fields.Set
	// targets says that an action patches or deletes.
	targets bool
	// keepsRecords says that the rule leaves a finalizer or receipts on its objects.
	keepsRecords bool
	// matchReads is what match reads of the object, and nil if it needs more. It and slowMatches serve staysOut.
	matchReads  *fields.Set
	slowMatches atomic.Int32
}

// placedAction is an action with its place in the rule, by which children are reclaimed.
type placedAction struct {
	*rules.Action
	place int
}

// New makes the runner of a revision.
func New(rule *rules.Rule, signer *marks.Signer, options Options) *Runner {
	r := &Runner{
		rule: rule, signer: signer, options: options, book: newBook(),
		names:     append([]string{rule.Name}, options.Formerly...),
		finalizer: FinalizerName(signer.Instance(), rule), finalizers: slices.Clone(options.Finalizers),
		sources: SourceQueries(rule), actions: map[string]placedAction{},
		parentReads: ParentProjection(rule).Fields, matchReads: objectReads(rule.Match),
	}
	if options.Previous != nil {
		// Keeping Previous would keep every earlier revision alive.
		r.book, r.options.Previous = options.Previous.book, nil
	}
	if rule.Formerly != "" && !slices.Contains(r.names, rule.Formerly) {
		r.names = append(r.names, rule.Formerly)
	}
	for _, name := range r.names {
		r.finalizers = append(r.finalizers, marks.Finalizer(signer.Instance(), name))
	}
	if r.finalizer != "" {
		r.finalizers = append(r.finalizers, r.finalizer)
	}
	r.keepsRecords = r.finalizer != "" || rule.KeepsReceipts()
	for place, action := range rule.AllActions() {
		r.actions[action.Name] = placedAction{action, place}
		r.targets = r.targets || action.Target != nil
		if action.Child != nil {
			r.childReads = fields.Union(r.childReads, action.Child.Reads)
		}
	}
	return r
}

// Counts gives how many objects match, and how many children they have.
func (r *Runner) Counts() (objects, children int) {
	r.book.mu.Lock()
	defer r.book.mu.Unlock()
	return r.book.objects, r.book.children
}

// Key gives a watched object's reference in the version in which the rule watches its kind.
func (r *Runner) Key(ref object.Ref) object.Ref {
	for _, source := range r.rule.Watch {
		if source.Kind.GroupKind() == ref.Kind.GroupKind() {
			ref.Kind = source.Kind
			break
		}
	}
	return ref
}

// Watches reports whether an object's kind, namespace and name are among those that the rule watches.
// A world's Parent need not know of any other.
func (r *Runner) Watches(ref object.Ref) bool {
	return slices.ContainsFunc(r.rule.Watch, func(source *rules.Source) bool {
		return source.Kind.GroupKind() == ref.Kind.GroupKind() &&
			(source.Namespaces == nil || slices.Contains(source.Namespaces, ref.Namespace)) &&
			(source.Names == nil || slices.Contains(source.Names, ref.Name))
	})
}

// HasFinalizer reports whether an object has a finalizer of the rule.
func (r *Runner) HasFinalizer(o *object.Object) bool {
	return o != nil && slices.ContainsFunc(o.Finalizers, r.isFinalizer)
}

func (r *Runner) isFinalizer(name string) bool { return slices.Contains(r.finalizers, name) }

// claims reports whether a claim names this instance and rule.
func (r *Runner) claims(claim marks.Claim) bool {
	return claim.Instance == r.signer.Instance() && slices.Contains(r.names, claim.Rule)
}

func (r *Runner) childManager() string { return marks.ChildManager(r.signer.Instance()) }

func (r *Runner) patchManager() string { return marks.PatchManager(r.signer.Instance(), r.rule.Name) }
