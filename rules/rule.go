// Package rules parses, validates and compiles rule files. It never contacts a cluster.
//
// Load parses files with package yamlnode, and decodes each rule into the structs of spec.go. The compiler in
// compile.go turns each section into part of a Rule, and then runs the analyses that need the whole rule:
// restrictions, targets, hashes, field reads and Secret data. Each verb is one file verb_NAME.go and one entry in the
// table in verb.go.
//
// A Library document is checked on its own (library.go). The parts that a rule uses are then compiled into that rule
// (link.go), and its groups are flattened (group_declare.go), so the analyses and the engine see one ordinary rule.
package rules

import (
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// Rule is a compiled rule. It is immutable, and safe for concurrent use. An expression or template that the rule does
// not set is nil.
type Rule struct {
	Name string
	// Revision is a hash of the parsed spec and of what it uses of libraries. Comments and formatting do not change it.
	Revision string
	// Selection is a hash of watch and match, with the vars and look-ups that match reads.
	Selection string
	// Staged is a hash of the parts of the spec that a rollout gives to one object at a time.
	Staged string
	// Approved is the revision that the annotation windvane.dev/approve names.
	Approved string
	// Text is YAML that compiles to this rule on its own: its document, and then copies of what it uses of libraries.
	Text     string
	Position Position

	Watch      []*Source
	Match      *expression.Expression
	Related    map[string]*Lookup
	Vars       map[string]*Var
	Actions    []*Action
	Status     *template.Template
	Conditions []*Condition
	Finalizer  *Finalizer
	Hooks      map[Event][]*Action
	// Named holds the actions of spec.actions, the finalizer and the hooks, by name.
	Named map[string]*Action
	// Groups holds the groups of all those actions, by name.
	Groups map[string]*ActionGroup

	// Every is zero and Schedule is nil unless the rule sets them.
	Every    time.Duration
	Schedule cron.Schedule

	// Definition is the CustomResourceDefinition that define describes.
	Definition map[string]any
	// defined is the schema in Definition.
	defined        *openapi.Schema
	ServiceAccount types.NamespacedName
	Flow           Flow
	DeleteLimit    DeleteLimit
	Rollout        *Rollout
	Pausable       bool
	Suspend        bool
	Formerly       string

	Reads Reads
	// StatusReadsActions is Action.ReadsActions for the expressions of status and conditions.
	StatusReadsActions []string
	// Sites lists every expression that is written in the rule.
	Sites []Site

	// spec is the YAML that the rule was compiled from.
	spec *yamlnode.Node
	// mounts holds the YAML at the paths that spec does not have, such as those of included actions.
	mounts map[string]*yamlnode.Node
	// document and uses are what the rule was compiled from.
	document Document
	uses     uses
	// lists records which vars always evaluate to a list.
	lists map[expression.Root]bool
}

// Reads holds the fields of the watched object that a rule depends on. Each set contains the next.
type Reads struct {
	// Object holds every field that a pass, a trigger or a hook needs.
	Object *fields.Set
	// Pass holds the fields that a pass needs. A change to any other field does not enqueue the object.
	Pass *fields.Set
	// Expressions holds the fields that the expressions of a pass read. It leaves out those that the engine only
	// compares before writing status.
	Expressions *fields.Set
}

// Event is the type of event that a trigger filters or a hook handles.
type Event string

// These are the events of triggers and hooks. Only hooks have Errored.
const (
	Added    Event = "added"
	Modified Event = "modified"
	Deleted  Event = "deleted"
	Generic  Event = "generic"
	Errored  Event = "errored"
)

var hookEvents = [...]Event{Added, Modified, Deleted, Generic, Errored}

// Triggers holds a predicate for each event type, like controller-runtime's predicate.Funcs. An event type without one
// always passes.
type Triggers map[Event]*expression.Expression

// Source is one entry of watch. A filter that is not set is nil.
type Source struct {
	Kind              schema.GroupVersionKind
	Names             []string
	Namespaces        []string
	NamespaceSelector labels.Selector
	Selector          labels.Selector
	Fields            []FieldValue
	// OnlyNew is true for existing: false.
	OnlyNew  bool
	Triggers Triggers
}

// FieldValue selects the objects that have a scalar value at a path.
type FieldValue struct {
	Path  fields.Path
	Value any
}

// Lookup is one entry of related. Its filter templates are strict: if any part evaluates to nil, rendering returns
// template.ErrNil, so that a missing value never widens the selection.
type Lookup struct {
	Name string
	Kind schema.GroupVersionKind
	// Single is true if the look-up returns one object rather than a list, as it does with name or ownerOf.
	Single   bool
	Optional bool
	// Names renders one name or a list.
	Names *template.Template
	// Namespaces renders one namespace or a list.
	Namespaces *template.Template
	// AllNamespaces is set by a literal "*", and by a namespaceSelector with no namespace.
	AllNamespaces     bool
	NamespaceSelector *template.Template
	Selector          *template.Template
	Fields            []FieldTemplate
	OwnedBy           *expression.Expression
	OwnerOf           *expression.Expression
	Where             *expression.Expression
	Cluster           *template.Template
	Triggers          Triggers
	// Reads holds the fields that the rule needs of the objects found.
	Reads *fields.Set

	// owned lists where the object that OwnerOf returns may come from.
	owned []expression.Root
}

// FixedName returns the look-up's name if it is a single literal, and otherwise "". The engine requests such an object
// by name, so an RBAC rule with resourceNames is enough.
func (l *Lookup) FixedName() string {
	value, _ := l.Names.Literal()
	name, _ := value.(string)
	return name
}

// FieldTemplate selects the objects whose value at a path equals the scalar that a template renders.
type FieldTemplate struct {
	Path  fields.Path
	Value *template.Template
}

// Var is one entry of vars. A var of a library is one too, with a name such as "workload.registry", and so is an
// argument of a group, such as "net.with.port".
type Var struct {
	Template *template.Template
	// Fresh is true if the var reads actions, directly or through other vars. Its value can then change during a pass,
	// so it is not cached.
	Fresh bool
	// Loop is set for an argument that has a value for each item of that group.
	Loop *ActionGroup
}

// Condition is one entry of conditions. Reason and Message may be nil.
type Condition struct {
	Type    string
	Status  *template.Template
	Reason  *template.Template
	Message *template.Template
}

// Finalizer is the finalizer section. Name and Timeout are zero unless the rule sets them.
type Finalizer struct {
	Name    string
	Actions []*Action
	Timeout time.Duration
}

// Flow holds a rule's share of the workers and its rate limit.
type Flow struct {
	Shares int
	// Rate is how many passes may write in each period Per. Zero means unlimited.
	Rate int
	Per  time.Duration
	// Serial is true if the rule makes one pass at a time.
	Serial bool
}

// DefaultMaxDeletes is the default of --max-deletes, which applies to a rule without a deleteLimit.
const DefaultMaxDeletes = 25

// DeleteLimit is the rule's deleteLimit. The zero value leaves the engine's default in force.
type DeleteLimit struct {
	// Count is how many deletes of one action a changed input may cause in ten minutes, or nil.
	Count *int
	// None turns the delete guard off.
	None bool
}
