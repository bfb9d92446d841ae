package rules

import (
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// Verb is the key by which an action says what it does. It is for messages: what
// runs an action, or judges it, goes by the effect into which its verb compiles.
type Verb string

// Action is one step of actions, of the finalizer or of a hook.
type Action struct {
	// Name is unique in the rule. An action that states none is named by its
	// place, as in "actions[2]" or "hooks.added[0]".
	Name string
	Verb Verb
	When *expression.Expression
	// ForEach renders a list, a map or nil.
	ForEach *template.Template
	Cluster *template.Template
	// Shape is a hash of what decides which objects the action yields: its name,
	// when, forEach and cluster, and the kind, namespace and name of its manifest.
	Shape string
	// Follows says that what Shape hashes reads actions, so that other actions have a say.
	Follows bool
	// Digest is a hash of the whole action, with the vars and look-ups that it reads.
	Digest string
	// ReadsActions names the actions whose results (actions.NAME) the expressions of this action can read, directly
	// or through vars and look-ups. The names are in the order of Rule.AllActions.
	ReadsActions []string
	// SecretPaths lists the keys under Path of the values that may hold the data of a Secret.
	SecretPaths [][]string
	// Path is the action's keys under spec, as in hooks, added, 0.
	Path     []string
	Position Position

	// Exactly one of these is set. It is the action's effect.
	Child    *Child
	Patch    *Patch
	Delete   *Delete
	HTTP     *HTTP
	Announce *Announce
	Wait     *Wait
	// Fail is the message with which the pass fails.
	Fail *template.Template

	// Target gives the objects of a Patch or a Delete.
	Target *expression.Expression
	// Reaches lists the roots whose objects Target may give: object, look-ups and children.
	Reaches []expression.Root
}

// Child keeps a child for each item.
type Child struct {
	// Once says that the child is made whenever it is absent, and never updated.
	Once     bool
	Manifest *template.Template
	// Kinds is the literal kind, or the kinds option. It is empty under AnyKind.
	Kinds   []schema.GroupVersionKind
	AnyKind bool
	// AnyNamespace says that the child may lie outside a namespaced parent's
	// namespace: the option is set, or the rule itself writes metadata.namespace.
	AnyNamespace bool
	// ComputedKind says that the rule's own text does not fix the kind.
	ComputedKind bool
	Adopt        bool
	Recreate     bool
	Reclaim      *template.Template
	Update       *expression.Expression
	Key          *template.Template
	// Reads is what the rule needs of the live child.
	Reads *fields.Set
}

// Patch changes the targets.
type Patch struct {
	// Body renders a partial object or, under Operations, a list of RFC 6902 operations.
	Body        *template.Template
	Operations  bool
	Subresource string
	Revert      bool
	// FixedEnds lists the last keys of the pointers at which an operation removes, where the rule's text fixes them.
	FixedEnds []string
}

// Delete deletes or evicts the targets.
type Delete struct {
	Evict bool
}

// Announce records an Event on the object, or writes a line of the log.
type Announce struct {
	Log bool
	// Type may be nil, for Normal. Reason is nil under Log.
	Type, Reason, Message *template.Template
}

// Wait ends the pass until something holds. Message may be nil.
type Wait struct {
	Until   *expression.Expression
	Message *template.Template
}

// HTTP sends a request.
type HTTP struct {
	// Method is in upper case.
	Method  string
	URL     *template.Template
	Headers *template.Template
	JSON    *template.Template
	Body    *template.Template
	Timeout time.Duration
	// Expect is empty for any 2xx.
	Expect []int
	Save   *expression.Expression
	Key    *template.Template
	// AllowedHosts holds names, name:port pairs and *.suffix patterns.
	AllowedHosts []string
	CA           *template.Template
}

// IsRead reports whether the request is a GET or a HEAD, which has no receipt. It is false for nil.
func (h *HTTP) IsRead() bool {
	return h != nil && (h.Method == http.MethodGet || h.Method == http.MethodHead)
}

// KeepsReceipts reports whether a pass may record a request on the watched object.
func (r *Rule) KeepsReceipts() bool {
	return slices.ContainsFunc(r.Actions, func(action *Action) bool { return action.HTTP != nil && !action.HTTP.IsRead() })
}

// AllActions lists the actions, then those of the finalizer, then those of the hooks.
func (r *Rule) AllActions() []*Action {
	all := append([]*Action(nil), r.Actions...)
	if r.Finalizer != nil {
		all = append(all, r.Finalizer.Actions...)
	}
	for _, event := range hookEvents {
		all = append(all, r.Hooks[event]...)
	}
	return all
}
