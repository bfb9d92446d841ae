package rules

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// Verb is what an action does.
type Verb string

// The verbs.
const (
	VerbApply     Verb = "apply"
	VerbCreate    Verb = "create"
	VerbPatch     Verb = "patch"
	VerbJSONPatch Verb = "jsonPatch"
	VerbDelete    Verb = "delete"
	VerbWait      Verb = "wait"
	VerbFail      Verb = "fail"
	VerbHTTP      Verb = "http"
	VerbEvent     Verb = "event"
	VerbLog       Verb = "log"
)

// Action is one step of actions, of the finalizer or of a hook. Of the fields
// after Position, only those of its verb are set.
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
	// SecretPaths lists the keys under Path of the values that may hold the data of a Secret.
	SecretPaths [][]string
	// Path is the action's keys under spec, as in hooks, added, 0.
	Path     []string
	Position Position

	// Child is set for apply and create.
	Child *Child
	// Patch is set for patch and jsonPatch.
	Patch *Patch
	// Target is set for delete, and for patch and jsonPatch, where it defaults to object.
	Target *expression.Expression
	// Reaches lists the roots whose objects Target may give: object, look-ups and children.
	Reaches []expression.Root
	Evict   bool
	Wait    *expression.Expression
	// Message is the text of wait (where it may be nil), fail, log and event.
	Message *template.Template
	// EventType may be nil, for Normal.
	EventType   *template.Template
	EventReason *template.Template
	HTTP        *HTTP
}

// Child holds the manifest and options of apply and create.
type Child struct {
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

// Patch holds the body and options of patch and jsonPatch.
type Patch struct {
	// Body renders a partial object, or a list of operations.
	Body        *template.Template
	Subresource string
	Revert      bool
}

// HTTP holds the fields of an http action.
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

// AllActions lists the actions, then those of the finalizer, then those of the hooks.
func (r *Rule) AllActions() []*Action {
	all := append([]*Action(nil), r.Actions...)
	if r.Finalizer != nil {
		all = append(all, r.Finalizer.Actions...)
	}
	for _, event := range []Event{Added, Modified, Deleted, Generic, Errored} {
		all = append(all, r.Hooks[event]...)
	}
	return all
}
