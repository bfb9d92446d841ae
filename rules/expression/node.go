package expression

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/jsonvalue"
)

// op is the operation of a node. The comment on each shows the syntax that it stands for, in terms of the node's
// fields.
type op uint8

const (
	opConstant    op = iota // a literal, held in value
	opRoot                  // a variable or a member, held in root
	opField                 // args[0].key
	opCall                  // function(args...); operators and literals are functions too
	opInvoke                // callee(args...), a function of a library
	opAnd                   // args[0] && args[1]
	opOr                    // args[0] || args[1]
	opDefault               // args[0] ?? args[1]
	opIf                    // args[0] ? args[1] : args[2]
	opLet                   // let binding = args[0]; args[1]
	opLocal                 // a use of the name that a let binds
	opElement               // #
	opIndex                 // #index
	opAccumulator           // #acc
	opIdentity              // no syntax: the stable identity of the current loop element, for sustained()
)

// kind is the static type of a node. A value of any kind except kindBool may also be nil at run time.
type kind uint8

const (
	kindAny kind = iota
	kindList
	kindMap
	// kindScalar is any value except a list or a map. The kinds after it are specific scalars.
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

// node is one node of a lowered expression.
type node struct {
	op   op
	kind kind
	args []*node
	// source is the syntax that the node came from, and offset is its position in bytes. Both are used in errors.
	source ast.Node
	offset int

	// value is the value of a constant. If the constant is an argument, converted is the result of the parameter's
	// argType, such as a compiled pattern.
	value, converted any
	root             Root
	key              string
	function         *Function
	callee           *Callee
	// constant is the value of a root that is known at compile time.
	constant *Constant
	// binding is the binding that a let or a loop introduces, or the one that a local name refers to.
	binding *binding
}

// binding is a local variable: the name that a let declares, or the current element of a loop.
type binding struct {
	id   int
	name string
	// value is the expression that the let names, or the list that the loop iterates over.
	value *node
	// hasAccumulator is set for reduce, whose body may use #acc. needsIdentity is set if an opIdentity refers to the loop.
	hasAccumulator, needsIdentity bool
}

// String returns the source of the node, truncated for use in a message.
func (n *node) String() string {
	const longest = 120
	text := n.source.String()
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

// base returns the node at which a chain of field accesses starts: for object.spec.replicas, that is object.
func (n *node) base() *node {
	for n.op == opField {
		n = n.args[0]
	}
	return n
}

// size counts the nodes in the subtree. The body of a nested loop counts once, because it charges for its own
// iterations.
func (n *node) size() int {
	size := 1
	for _, arg := range n.args {
		size += arg.size()
	}
	return size
}

// read evaluates a chain of field accesses that starts at a root, without the virtual machine.
func (n *node) read(env Env) (any, error) {
	base := n.base()
	if base.constant != nil {
		return n.follow(base.constant.Value)
	}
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

// follow evaluates a chain of field accesses, given the value of its base. A field of nil is nil.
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
