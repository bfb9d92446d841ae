// Package rules says what a rule is: it parses, validates and compiles rule
// files. It knows no cluster.
package rules

import (
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// Rule is a compiled rule. It is immutable, and safe for concurrent use.
// An expression or template that the rule does not state is nil.
type Rule struct {
	Name string
	// Revision is a hash of the value of spec: comments and layout do not count.
	Revision string
	// Selection is a hash of watch and match, with the vars and look-ups that match reads.
	Selection string
	// Approved is the revision that the annotation windvane.dev/approve names.
	Approved string
	// Text is a document that loads to this rule by itself.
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
	// Named holds the actions of all those sections by name.
	Named map[string]*Action

	// Every is zero, and Schedule nil, unless the rule states them.
	Every    time.Duration
	Schedule cron.Schedule

	// Definition is the CustomResourceDefinition that define describes.
	Definition     map[string]any
	ServiceAccount types.NamespacedName
	Flow           Flow
	Pausable       bool
	Suspend        bool
	Formerly       string

	Reads Reads
	// StatusReadsActions is Action.ReadsActions for the expressions of status and conditions.
	StatusReadsActions []string
	// Sites lists every expression that the rule's text holds.
	Sites []Site

	// spec is the YAML that the rule was compiled from.
	spec *node
	// lists holds the vars that are always lists.
	lists map[expression.Root]bool
}

// Reads says which fields of the watched object a rule depends on.
type Reads struct {
	// Object is all that a pass, a trigger or a hook needs.
	Object *fields.Set
	// Pass is the part that passes need: a change elsewhere starts none.
	Pass *fields.Set
	// Expressions is the part that the expressions of a pass read, without
	// what the engine only compares before it writes status.
	Expressions *fields.Set
}

// Event is what can happen to an object.
type Event string

// The events of triggers and hooks. Errored is for hooks only.
const (
	Added    Event = "added"
	Modified Event = "modified"
	Deleted  Event = "deleted"
	Generic  Event = "generic"
	Errored  Event = "errored"
)

var hookEvents = [...]Event{Added, Modified, Deleted, Generic, Errored}

// Triggers holds the predicates that are stated. A missing one admits every event.
type Triggers map[Event]*expression.Expression

// Source is one entry of watch. A filter that is not stated is nil.
type Source struct {
	Kind              schema.GroupVersionKind
	Names             []string
	Namespaces        []string
	NamespaceSelector labels.Selector
	Selector          labels.Selector
	Fields            []FieldValue
	Triggers          Triggers
}

// FieldValue demands that a path holds a scalar.
type FieldValue struct {
	Path  fields.Path
	Value any
}

// Lookup is one entry of related. Its filter templates are strict: one that
// loses anything to nil renders template.ErrNil.
type Lookup struct {
	Name string
	Kind schema.GroupVersionKind
	// Single is set by name and by ownerOf.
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
	// Reads is all that the rule needs of the objects found.
	Reads *fields.Set

	// owned lists the roots whose objects OwnerOf may give.
	owned []expression.Root
}

// FixedName gives the one name that the rule's text fixes, or "". The engine asks
// the server for such an object by name, so a right to that object is enough.
func (l *Lookup) FixedName() string {
	value, _ := l.Names.Literal()
	name, _ := value.(string)
	return name
}

// FieldTemplate demands that a path holds the scalar that a template renders.
type FieldTemplate struct {
	Path  fields.Path
	Value *template.Template
}

// Var is one entry of vars.
type Var struct {
	Template *template.Template
	// Fresh says that it reads actions, directly or not, so its value is not kept.
	Fresh bool
}

// Condition is one entry of conditions. Reason and Message may be nil.
type Condition struct {
	Type    string
	Status  *template.Template
	Reason  *template.Template
	Message *template.Template
}

// Finalizer is the finalizer section. Name and Timeout are zero unless stated.
type Finalizer struct {
	Name    string
	Actions []*Action
	Timeout time.Duration
}

// Flow is a rule's share of the workers, and its limit of passes that write.
type Flow struct {
	Shares int
	// Rate passes may write in each Per. Zero is unlimited.
	Rate int
	Per  time.Duration
}
