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

// emitter converts lowered nodes to the syntax tree that expr compiles. It uses expr only for control flow (branches,
// variables and loops). Every operator becomes a call into this package, because expr's own operators treat nil and
// integer overflow differently and have no cost limit.
type emitter struct {
	// traced makes the program record the value of each node outside loop bodies, for Explain.
	traced bool
}

func emit(tree *node, traced bool) (*vm.Program, error) {
	return compiler.Compile(&parser.Tree{Node: emitter{traced: traced}.value(tree)}, &conf.Config{ShortCircuit: true})
}

// callMachine emits a call of f. expr's VM allocates a slice for each variadic call, so the arguments are instead
// pushed one by one onto the stack of the machine, which the program reaches as $env.
func callMachine(f implementation, args ...ast.Node) ast.Node {
	var env ast.Node = &ast.IdentifierNode{Value: "$env"}
	for _, arg := range args {
		env = callDirectly(func(env, v any) any { return env.(*machine).push(v) }, env, arg)
	}
	count := len(args)
	return callDirectly(func(env any) any { return env.(*machine).callWithStack(f, count) }, env)
}

// callDirectly emits a call with one of the signatures that the VM can call without reflection.
func callDirectly[F func(any) any | func(any, any) any](f F, args ...ast.Node) ast.Node {
	callee := &ast.ConstantNode{Value: f}
	callee.SetType(reflect.TypeFor[F]())
	return &ast.CallNode{Callee: callee, Arguments: args}
}

// nonPointer tells expr's compiler that a node's value is not a pointer. Otherwise the VM would use reflection to
// dereference it on every evaluation. The type itself does not matter.
func nonPointer(n ast.Node) ast.Node {
	n.SetType(reflect.TypeFor[bool]())
	return n
}

func variable(prefix string, id int) *ast.IdentifierNode {
	return &ast.IdentifierNode{Value: prefix + strconv.Itoa(id)}
}

func declare(name *ast.IdentifierNode, value, body ast.Node) ast.Node {
	return &ast.VariableDeclaratorNode{Name: name.Value, Value: value, Expr: body}
}

// value emits the code that computes a node.
func (e emitter) value(n *node) ast.Node {
	emitted := e.untraced(n)
	if !e.traced {
		return emitted
	}
	return callMachine(func(m *machine, a arguments) (any, error) {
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
		// expr's own ?? operator treats a nil slice as nil, but here a nil slice is an empty list.
		left := variable("left", 0)
		present := callMachine(func(_ *machine, a arguments) (any, error) { return a[0] != nil, nil }, left)
		choice := &ast.ConditionalNode{Cond: nonPointer(present), Exp1: left, Exp2: e.value(n.args[1])}
		return declare(left, e.value(n.args[0]), choice)
	case opLet:
		return declare(variable("value", n.binding.id), e.value(n.args[0]), e.value(n.args[1]))
	case opLocal:
		return variable("value", n.binding.id)
	case opElement:
		return &ast.PointerNode{}
	case opAccumulator:
		return &ast.PointerNode{Name: "acc"}
	case opIndex:
		toInt64 := func(_ *machine, a arguments) (any, error) { return int64(a[0].(int)), nil }
		return callMachine(toInt64, &ast.PointerNode{Name: "index"})
	case opInvoke:
		args := make([]ast.Node, len(n.args))
		for i, arg := range n.args {
			args[i] = e.value(arg)
		}
		return callMachine(func(m *machine, a arguments) (any, error) { return m.invoke(n, a) }, args...)
	case opIdentity:
		return callMachine(elementIdentity, variable("value", n.binding.id), variable("index", n.binding.id))
	}
	if n.function.loop != nil {
		return e.loop(n)
	}
	return callMachine(func(m *machine, a arguments) (any, error) { return m.call(n, 0, a) }, e.arguments(n.args)...)
}

// arguments emits the arguments of a call. A constant is emitted in the converted form that lowering computed.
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

// path emits a chain of field accesses, such as object.spec.replicas, as a single call.
func (e emitter) path(n *node) ast.Node {
	base := n.base()
	if base.op != opRoot {
		return callMachine(func(_ *machine, a arguments) (any, error) { return n.follow(a[0]) }, e.value(base))
	}
	if base.constant != nil {
		return callMachine(func(*machine, arguments) (any, error) { return n.follow(base.constant.Value) })
	}
	return callMachine(func(m *machine, _ arguments) (any, error) {
		v, err := m.read(base.root)
		if err != nil {
			return nil, err
		}
		return n.follow(v)
	})
}

// condition emits a node whose value must be a boolean. Unless that is known statically, it adds a run-time check.
func (e emitter) condition(n *node) ast.Node {
	if n.kind == kindBool {
		return nonPointer(e.value(n))
	}
	return nonPointer(callMachine(func(_ *machine, a arguments) (any, error) {
		holds, err := truth(a[0])
		if err != nil {
			return nil, fmt.Errorf("%s %w", n, err)
		}
		return holds, nil
	}, e.value(n)))
}

// loop names the expr builtin that does the iteration for a loop function. The function's implementation then receives
// the list as its first argument and the builtin's result as its second.
type loop struct {
	builtin string
	// negated makes the builtin search for an element whose predicate is false.
	negated bool
}

var (
	// allResults produces a list with the value of the body for each element.
	allResults = &loop{builtin: "map"}
	// firstTrue, firstFalse and lastTrue produce the index of the element that they find, or nil.
	firstTrue  = &loop{builtin: "findIndex"}
	firstFalse = &loop{builtin: "findIndex", negated: true}
	lastTrue   = &loop{builtin: "findLastIndex"}
	// accumulate produces the final value of #acc.
	accumulate = &loop{builtin: "reduce"}
)

func (e emitter) loop(n *node) ast.Node {
	list := nonPointer(variable("value", n.binding.id)).(*ast.IdentifierNode)
	walk := &ast.BuiltinNode{Name: n.function.loop.builtin, Arguments: []ast.Node{list, loopBody(n)}}
	args := []ast.Node{list, walk}
	if n.function.loop == accumulate {
		walk.Arguments = append(walk.Arguments, e.arguments(n.args[2:])...)
	} else {
		args = append(args, e.arguments(n.args[2:])...)
	}
	toList := func(m *machine, a arguments) (any, error) { return m.convert(n, 0, a[0]) }
	elements := callMachine(toList, e.value(n.args[0]))
	result := callMachine(func(m *machine, a arguments) (any, error) { return m.call(n, 2, a) }, args...)
	return declare(list, elements, result)
}

// loopBody emits the code that runs for each element. Every iteration is charged for all the nodes of the body.
func loopBody(n *node) ast.Node {
	cost := n.args[1].size() + 1
	body := callMachine(func(m *machine, a arguments) (any, error) {
		m.charge(cost)
		v, err := m.convert(n, 1, a[0])
		if n.function.loop.negated {
			return v == false, err
		}
		return v, err
	}, emitter{}.value(n.args[1]))
	if n.binding.needsIdentity {
		body = declare(variable("index", n.binding.id), &ast.PointerNode{Name: "index"}, body)
	}
	return &ast.PredicateNode{Node: body}
}
