package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/suggest"
)

// Call is one use of a function.
type Call struct {
	Name   string
	Offset int
}

// Calls returns the functions that the expression itself uses.
func (e *Expression) Calls() []Call { return slices.Clone(e.calls) }

func (l *lowering) call(at ast.Node, name string, written []ast.Node) *node {
	if why, refused := l.scope.Refused[name]; refused {
		return l.fail(at, why, "")
	}
	f := functionNamed(name)
	if f == nil {
		return l.fail(at, fmt.Sprintf("unknown function %q", name), suggestFunction(name))
	}
	if !f.takes(len(written)) {
		return l.fail(at, "wrong number of arguments to "+name, "write "+f.Signature())
	}
	l.calls = append(l.calls, Call{name, l.offset(at.Location())})
	if f.loop != nil {
		return l.loop(at, f, written)
	}
	var args []*node
	if f.supplied != nil {
		args = f.supplied(l, at)
	}
	return l.apply(at, f, append(args, l.all(written...)...)...)
}

func suggestFunction(name string) string {
	if hint := foreignFunctions[name]; hint != "" {
		return hint
	}
	names := make([]string, len(Functions))
	for i, f := range Functions {
		names[i] = f.Name
	}
	return suggest.DidYouMean(suggest.Nearest(name, names))
}

// apply makes a call, and converts its constant arguments now so that a bad one is a load error.
func (l *lowering) apply(at ast.Node, f *Function, args ...*node) *node {
	for i, arg := range args {
		if arg.op != opConstant || f.loop != nil && i == 1 {
			continue
		}
		var err error
		if arg.converted, err = f.parameter(i).accepts.convert(arg.value); err != nil {
			return l.fail(arg.source, fmt.Sprintf("%s %v", arg, err), "")
		}
		if _, empty := arg.converted.(emptySelector); empty {
			return l.fail(arg.source, labelselector.ErrEmpty.Error(), "")
		}
	}
	n := l.node(at, opCall, f.gives, args...)
	n.function = f
	return n
}

// loop lowers a function whose second argument is evaluated for each element of its first.
func (l *lowering) loop(at ast.Node, f *Function, written []ast.Node) *node {
	b := l.bind("", l.lower(written[0]))
	b.folds = f.loop == folding
	args := []*node{b.value, l.local(&ast.PointerNode{}, opElement, kindAny, b)}
	if len(written) > 1 {
		l.loops = append(l.loops, b)
		args[1] = l.lower(written[1].(*ast.PredicateNode).Node)
		l.loops = l.loops[:len(l.loops)-1]
		args = append(args, l.all(written[2:]...)...)
	}
	n := l.apply(at, f, args...)
	n.binding = b
	return n
}
