package expression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/suggest"
)

// Call is a call of a named function, with its position in the source in bytes.
type Call struct {
	Name   string
	Offset int
	// Through is the function of a library that makes the call, if any. Offset is then where that is called.
	Through *Callee
}

// Calls returns the function calls in the expression. It does not include those in the vars that the expression reads.
func (e *Expression) Calls() []Call { return slices.Clone(e.calls) }

// call lowers a call of a named function with the arguments that the user wrote.
func (l *lowering) call(at ast.Node, name string, written []ast.Node) *node {
	if why, refused := l.scope.Refused[name]; refused {
		return l.fail(at, why, "")
	}
	f := functionNamed(name)
	if f == nil {
		return l.fail(at, fmt.Sprintf("unknown function %q", name), suggestFunction(name))
	}
	if !f.acceptsCount(len(written)) {
		return l.fail(at, "wrong number of arguments to "+name, "write "+f.Signature())
	}
	l.calls = append(l.calls, Call{Name: name, Offset: l.offset(at.Location())})
	if f.loop != nil {
		return l.loop(at, f, written)
	}
	var args []*node
	if f.implicitArgs != nil {
		args = f.implicitArgs(l, at)
	}
	return l.apply(at, f, append(args, l.lowerAll(written...)...)...)
}

// suggestFunction returns a hint for an unknown function name, or "" if it has none.
func suggestFunction(name string) string {
	if hint := functionHints[name]; hint != "" {
		return hint
	}
	names := make([]string, len(Functions))
	for i, f := range Functions {
		names[i] = f.Name
	}
	return suggest.Hint(name, names)
}

// apply builds the node for a call of a function or an operator. It converts constant arguments at compile time, so
// that an invalid regular expression or selector is reported when the rule is loaded.
func (l *lowering) apply(at ast.Node, f *Function, args ...*node) *node {
	for i, arg := range args {
		if f.parameter(i).literal && arg.op != opConstant {
			name := strings.TrimSuffix(f.parameter(i).name, "?")
			return l.fail(arg.source, fmt.Sprintf("the %s of %s must be a literal", name, f.Name), "")
		}
		isLoopBody := f.loop != nil && i == 1
		if arg.op != opConstant || isLoopBody {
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
	n := l.node(at, opCall, f.returns, args...)
	n.function = f
	return n
}

// loop lowers a call such as map(list, body), whose second argument is evaluated for each element of the first. If the
// body is omitted, as in sum(list), it is the element itself.
func (l *lowering) loop(at ast.Node, f *Function, written []ast.Node) *node {
	b := l.bind("", l.lower(written[0]))
	b.hasAccumulator = f.loop == accumulate
	args := []*node{b.value, l.local(&ast.PointerNode{}, opElement, kindAny, b)}
	if len(written) > 1 {
		l.loops = append(l.loops, b)
		args[1] = l.lower(written[1].(*ast.PredicateNode).Node)
		l.loops = l.loops[:len(l.loops)-1]
		args = append(args, l.lowerAll(written[2:]...)...)
	}
	n := l.apply(at, f, args...)
	n.binding = b
	return n
}
