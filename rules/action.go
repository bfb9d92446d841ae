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

// Verb is the YAML key that says what an action does, such as apply. Use it only in messages: code that runs or
// analyses an action looks at its effect (Child, Patch and so on) instead.
type Verb string

// Action is one step of actions, of the finalizer or of a hook.
type Action struct {
	// Name is unique in the rule. An action without a name is named after its path, as in "actions[2]" or
	// "hooks.added[0]".
	Name string
	Verb Verb
	// Group is the innermost group around the action, or nil. Its name then begins that of the action.
	Group *ActionGroup
	When  *expression.Expression
	// ForEach renders a list, a map or nil.
	ForEach *template.Template
	Cluster *template.Template
	// Shape is a hash of everything that decides which objects the action manages: its last name, when, forEach and
	// cluster, those of its groups, and the kind, namespace and name in its manifest.
	Shape string
	// Follows is true if an expression covered by Shape reads actions.NAME, so that editing another action can change
	// which objects this one manages.
	Follows bool
	// Digest is a hash of the whole action, with the vars and look-ups that it reads.
	Digest string
	// ReadsActions names the actions whose results (actions.NAME) the expressions of this action can read, directly
	// or through vars and look-ups. The names are in the order of Rule.AllActions.
	ReadsActions []string
	// SecretPaths lists the paths, relative to Path, of the values that may contain Secret data.
	SecretPaths [][]string
	// Path is the action's path under spec, such as ["hooks", "added", "0"].
	Path     []string
	Position Position

	// Exactly one of the following fields is set. It is the action's effect.
	Child    *Child
	Patch    *Patch
	Delete   *Delete
	HTTP     *HTTP
	Announce *Announce
	Wait     *Wait
	// Fail is the message with which the pass fails.
	Fail *template.Template

	// Target evaluates to the objects that a Patch or a Delete acts on.
	Target *expression.Expression
	// Reaches lists where the objects that Target returns may come from: the watched object, look-ups or children.
	Reaches []expression.Root
}

// Child is the effect of apply and create. It manages one child object for each item of the action.
type Child struct {
	// IsCreate is true for create: the child is never updated.
	IsCreate bool
	// Once is true if the child is not made again after it has been deleted. Outcome then says how the item has ended.
	Once    bool
	Outcome *expression.Expression
	// Shared is true if several parents may render the same child.
	Shared   bool
	Manifest *template.Template
	// Kinds holds the manifest's literal kind, or the kinds listed in the kinds option. It is empty if AnyKind is set.
	Kinds   []schema.GroupVersionKind
	AnyKind bool
	// AnyNamespace is true if the child may be outside its parent's namespace, either because the option is set or
	// because the manifest sets metadata.namespace.
	AnyNamespace bool
	// ComputedKind is true if the manifest's apiVersion or kind comes from an expression.
	ComputedKind bool
	// Random is true if the manifest calls random(), so that a child which is created again has other values.
	Random bool
	// Adopt is true for either form of the adopt option. AdoptManagers and AdoptOwner come from the long form: the
	// field managers whose fields are taken over, and the kind of controller owner that the object may have.
	Adopt         bool
	AdoptManagers []string
	AdoptOwner    schema.GroupKind
	// CreateOnly lists the fields that are set only when the child is created. A path passes through lists.
	CreateOnly []fields.Path
	Recreate   bool
	Reclaim    *template.Template
	Update     *expression.Expression
	Key        *template.Template
	// Reads holds the fields of the live child that the rule's expressions read.
	Reads *fields.Set

	orderedLists []orderedList
}

// Patch is the effect of patch and jsonPatch. It changes the objects that Action.Target returns.
type Patch struct {
	// Body renders a partial object or, if Operations is true, a list of JSON Patch (RFC 6902) operations.
	Body        *template.Template
	Operations  bool
	Subresource string
	Revert      bool
	// FixedEnds lists the last segment of each JSON pointer that an operation removes or moves from, if that segment
	// is literal.
	FixedEnds []string
}

// Delete deletes or evicts the targets.
type Delete struct {
	Evict bool
}

// Announce records an Event on the object, or writes a line of the log.
type Announce struct {
	Log bool
	// Type may be nil, which means Normal. Reason is nil if Log is true.
	Type, Reason, Message *template.Template
}

// Wait ends the pass as Waiting while Until is false. Message may be nil.
type Wait struct {
	Until   *expression.Expression
	Message *template.Template
	// Timeout is how long the wait may last before the result is Stalled. Zero means for ever.
	Timeout time.Duration
}

// HTTP is the effect of http. It sends a request.
type HTTP struct {
	// Method is in upper case.
	Method  string
	URL     *template.Template
	Headers *template.Template
	JSON    *template.Template
	Body    *template.Template
	Form    *template.Template
	Timeout time.Duration
	// Expect lists the status codes that count as success. If it is empty, any 2xx does.
	Expect []int
	Save   *expression.Expression
	Key    *template.Template
	// AllowedHosts holds names, name:port pairs and *.suffix patterns.
	AllowedHosts []string
	CA           *template.Template
	// At most one of Basic and OAuth2 is set.
	Basic      *BasicAuth
	OAuth2     *OAuth2
	ClientCert *ClientCert
	Pages      *Pages
	// Decides is true if the saved value has a say in which children exist, or in what a patch with revert sets.
	Decides bool
}

// ResponseFields lists the fields of response.
func ResponseFields() []string { return []string{"body", "headers", "json", "status"} }

// IsRead reports whether the request is a GET or a HEAD, for which no receipt is recorded. It is false for a nil
// receiver.
func (h *HTTP) IsRead() bool {
	return h != nil && (h.Method == http.MethodGet || h.Method == http.MethodHead)
}

// KeepsReceipts reports whether a pass may record a receipt on the watched object.
func (r *Rule) KeepsReceipts() bool { return r.SendsWrites() || r.HasOnce() }

// SendsWrites reports whether a pass may send an HTTP request that is no GET or HEAD.
func (r *Rule) SendsWrites() bool {
	return slices.ContainsFunc(r.Actions, func(action *Action) bool { return action.HTTP != nil && !action.HTTP.IsRead() })
}

// AllActions returns the actions of spec.actions, then those of the finalizer, then those of the hooks.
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
