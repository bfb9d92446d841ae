package expression

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// emitter builds the tree that expr compiles. Of expr's own semantics it uses only jumps, variables and loops.
type emitter struct {
	// traced makes the program record the value of each node outside loops.
	traced bool
}

func emit(tree *node, traced bool) (*vm.Program, error) {
	return compiler.Compile(&parser.Tree{Node: emitter{traced}.value(tree)}, &conf.Config{ShortCircuit: true})
}

// invoke emits a call of f. The VM would allocate for a list of arguments, so they go one by one onto the stack of
// the machine, which is the VM's environment.
func invoke(f implementation, args ...ast.Node) ast.Node {
	var env ast.Node = &ast.IdentifierNode{Value: "$env"}
	for _, arg := range args {
		env = callDirectly(func(env, v any) any { return env.(*machine).push(v) }, env, arg)
	}
	count := len(args)
	return callDirectly(func(env any) any { return env.(*machine).popInto(f, count) }, env)
}

// callDirectly emits a call of a type that the VM makes without reflection.
func callDirectly[F func(any) any | func(any, any) any](f F, args ...ast.Node) ast.Node {
	callee := &ast.ConstantNode{Value: f}
	callee.SetType(reflect.TypeFor[F]())
	return &ast.CallNode{Callee: callee, Arguments: args}
}

// concrete tells the compiler that a node is no pointer, which spares a check by reflection each time it runs.
func concrete(n ast.Node) ast.Node {
	n.SetType(reflect.TypeFor[bool]())
	return n
}

func variable(prefix string, id int) *ast.IdentifierNode {
	return &ast.IdentifierNode{Value: prefix + strconv.Itoa(id)}
}

func declare(name *ast.IdentifierNode, value, body ast.Node) ast.Node {
	return &ast.VariableDeclaratorNode{Name: name.Value, Value: value, Expr: body}
}

func (e emitter) value(n *node) ast.Node {
	emitted := e.untraced(n)
	if !e.traced {
		return emitted
	}
	return invoke(func(m *machine, a arguments) (any, error) {
		m.trace[n] = a[0]
		return a[0], nil
	}, emitted)
}

func (e emitter) untraced(n *node) ast.Node {
	switch n.op {
	case opConstant:
		return &ast.ConstantNode{Value: n.value}
	case opRoot, opField:
		return e.path(n)
	case opAnd:
		return &ast.BinaryNode{Operator: "&&", Left: e.condition(n.args[0]), Right: e.condition(n.args[1])}
	case opOr:
		return &ast.BinaryNode{Operator: "||", Left: e.condition(n.args[0]), Right: e.condition(n.args[1])}
	case opIf:
		return &ast.ConditionalNode{Cond: e.condition(n.args[0]), Exp1: e.value(n.args[1]), Exp2: e.value(n.args[2])}
	case opDefault:
		// The VM's own ?? takes an empty list for nil if it is a nil slice.
		left := variable("left", 0)
		present := invoke(func(_ *machine, a arguments) (any, error) { return a[0] != nil, nil }, left)
		return declare(left, e.value(n.args[0]), &ast.ConditionalNode{Cond: concrete(present), Exp1: left, Exp2: e.value(n.args[1])})
	case opLet:
		return declare(variable("value", n.binding.id), e.value(n.args[0]), e.value(n.args[1]))
	case opLocal:
		return variable("value", n.binding.id)
	case opElement:
		return &ast.PointerNode{}
	case opTotal:
		return &ast.PointerNode{Name: "acc"}
	case opIndex:
		return invoke(func(_ *machine, a arguments) (any, error) { return int64(a[0].(int)), nil }, &ast.PointerNode{Name: "index"})
	case opIdentity:
		return invoke(identify, variable("value", n.binding.id), variable("index", n.binding.id))
	}
	if n.function.loop != nil {
		return e.loop(n)
	}
	return invoke(func(m *machine, a arguments) (any, error) { return m.call(n, 0, a) }, e.arguments(n.args)...)
}

func (e emitter) arguments(args []*node) []ast.Node {
	emitted := make([]ast.Node, len(args))
	for i, arg := range args {
		if arg.op == opConstant {
			emitted[i] = &ast.ConstantNode{Value: arg.converted}
		} else {
			emitted[i] = e.value(arg)
		}
	}
	return emitted
}

// path emits a whole chain of fields as one call.
func (e emitter) path(n *node) ast.Node {
	base := n.base()
	if base.op != opRoot {
		return invoke(func(_ *machine, a arguments) (any, error) { return n.follow(a[0]) }, e.value(base))
	}
	return invoke(func(m *machine, _ arguments) (any, error) {
		v, err := m.read(base.root)
		if err != nil {
			return nil, err
		}
		return n.follow(v)
	})
}

func (e emitter) condition(n *node) ast.Node {
	if n.kind == kindBool {
		return concrete(e.value(n))
	}
	return concrete(invoke(func(_ *machine, a arguments) (any, error) {
		holds, err := Truth(a[0])
		if err != nil {
			return nil, fmt.Errorf("%s %w", n, err)
		}
		return holds, nil
	}, e.value(n)))
}

// loop is how one of expr's loops serves a function. The function gets the list, and then what the loop gave.
type loop struct {
	builtin string
	// negated makes the loop look for a false predicate.
	negated bool
}

var (
	everyResult = &loop{builtin: "map"}
	firstTrue   = &loop{builtin: "findIndex"}
	firstFalse  = &loop{builtin: "findIndex", negated: true}
	lastTrue    = &loop{builtin: "findLastIndex"}
	folding     = &loop{builtin: "reduce"}
)

func (e emitter) loop(n *node) ast.Node {
	list := concrete(variable("value", n.binding.id)).(*ast.IdentifierNode)
	walk := &ast.BuiltinNode{Name: n.function.loop.builtin, Arguments: []ast.Node{list, loopBody(n)}}
	args := []ast.Node{list, walk}
	if n.function.loop == folding {
		walk.Arguments = append(walk.Arguments, e.arguments(n.args[2:])...)
	} else {
		args = append(args, e.arguments(n.args[2:])...)
	}
	elements := invoke(func(m *machine, a arguments) (any, error) { return m.convert(n, 0, a[0]) }, e.value(n.args[0]))
	return declare(list, elements, invoke(func(m *machine, a arguments) (any, error) { return m.call(n, 2, a) }, args...))
}

func loopBody(n *node) ast.Node {
	cost, negated := n.args[1].size()+1, n.function.loop.negated
	body := invoke(func(m *machine, a arguments) (any, error) {
		m.spend(cost)
		v, err := m.convert(n, 1, a[0])
		if negated {
			return v == false, err
		}
		return v, err
	}, emitter{}.value(n.args[1]))
	if n.binding.identified {
		body = declare(variable("index", n.binding.id), &ast.PointerNode{Name: "index"}, body)
	}
	return &ast.PredicateNode{Node: body}
}
