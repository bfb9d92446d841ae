package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/jsonvalue"
)

type op uint8

const (
	opConstant op = iota // value
	opRoot               // root
	opField              // args[0].key
	opCall               // function(args...); operators and literals are functions too
	opAnd                // args[0] && args[1]
	opOr                 // args[0] || args[1]
	opDefault            // args[0] ?? args[1]
	opIf                 // args[0] ? args[1] : args[2]
	opLet                // let binding = args[0]; args[1]
	opLocal              // the name that a let binds
	opElement            // #
	opIndex              // #index
	opTotal              // #acc
	opIdentity           // what tells the current element of a loop from the others
)

// kind is what is known of a value before it is computed. Any kind may turn out to be nil, but for kindBool.
type kind uint8

const (
	kindAny kind = iota
	kindList
	kindMap
	kindScalar
	kindBool
	kindNumber
	kindText
)

func (k kind) scalar() bool { return k >= kindScalar }

func kindOf(v any) kind {
	switch v.(type) {
	case bool:
		return kindBool
	case int64, float64:
		return kindNumber
	case string:
		return kindText
	case []any:
		return kindList
	case map[string]any:
		return kindMap
	}
	return kindScalar
}

type node struct {
	op     op
	kind   kind
	args   []*node
	source ast.Node
	offset int

	// value is a constant's value, and converted is that value as the function that takes it wants it.
	value, converted any
	root             Root
	key              string
	function         *Function
	// binding is what a let or a loop binds, or what a local name refers to.
	binding *binding
}

// binding is the name of a let, or the element of a loop.
type binding struct {
	id   int
	name string
	// value is what the let names, or the list that the loop walks.
	value *node
	// folds is set where #acc exists, and identified where an opIdentity refers to the loop.
	folds, identified bool
}

// String returns the source of the node, cut to a length that suits a message.
func (n *node) String() string {
	const longest = 120
	text := n.source.String()
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

// base returns what a chain of fields starts from.
func (n *node) base() *node {
	for n.op == opField {
		n = n.args[0]
	}
	return n
}

// size counts the nodes that one evaluation may visit, without the repeats of inner loops.
func (n *node) size() int {
	size := 1
	for _, arg := range n.args {
		size += arg.size()
	}
	return size
}

// read evaluates a chain of fields that starts from a root.
func (n *node) read(env Env) (any, error) {
	base := n.base()
	v, err := base.root.read(env)
	if err != nil {
		return nil, err
	}
	return n.follow(v)
}

func (r Root) read(env Env) (any, error) {
	if r.Member == "" {
		return env.Variable(r.Variable), nil
	}
	return env.Member(r.Variable, r.Member)
}

// follow evaluates a chain of fields, given the value that it starts from.
func (n *node) follow(base any) (any, error) {
	if n.op != opField {
		return base, nil
	}
	v, err := n.args[0].follow(base)
	if m, ok := v.(map[string]any); ok {
		return m[n.key], nil
	}
	if v == nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s is %s, so it has no field %q", n.args[0], jsonvalue.TypeName(v), n.key)
}

// explainError places an error at the node, and drops the part of it that may show a value.
func (n *node) explainError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", n, withoutValue(err))
}

// invalidError says that a text does not parse. Its cause may quote the text.
type invalidError struct {
	want  string
	cause error
}

func invalid(want string, cause error) error { return &invalidError{want, cause} }

func (e *invalidError) Error() string {
	if e.cause == nil {
		return "is not " + e.want
	}
	return "is not " + e.want + ": " + e.cause.Error()
}

func withoutValue(err error) error {
	if e, ok := errors.AsType[*invalidError](err); ok {
		return invalid(e.want, nil)
	}
	return err
}
