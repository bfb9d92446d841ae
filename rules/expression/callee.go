package expression

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Arguments is the Variable of the roots through which the body of a Callee reads its arguments.
const Arguments = "args"

// Callee is a function that a library defines. The analyses look through a call into its body, and the body's work
// counts against the budget of the expression that calls it.
type Callee struct {
	// Name is the library's name and the function's, as in workload.labels.
	Name string
	Args []string
	Body Body

	// terms is the size of the body's expressions, which each call is charged for.
	terms int
	// calls names the built-in functions that the body calls, directly or not.
	calls     []string
	makesKeys bool
}

// Body is the template that gives the value of a Callee. Package template implements it.
type Body interface {
	RenderInput(env Env) (any, error)
	// Demands calls visit for each expression with the fields that are needed of its result, which may be nil, if
	// some fields are needed of the body's.
	Demands(demand *fields.Set, visit func(*Expression, *fields.Set))
	IsList() bool
}

// NewCallee returns a function with a compiled body. computesKeys says whether a key of a map in the body holds an
// expression.
func NewCallee(name string, args []string, body Body, computesKeys bool) *Callee {
	c := &Callee{Name: name, Args: args, Body: body, terms: 1, makesKeys: computesKeys}
	body.Demands(fields.All(), func(e *Expression, _ *fields.Set) {
		c.terms += e.tree.size()
		c.makesKeys = c.makesKeys || e.tree.makesKeys()
		for _, call := range e.calls {
			if !slices.Contains(c.calls, call.Name) {
				c.calls = append(c.calls, call.Name)
			}
		}
	})
	return c
}

func (c *Callee) signature(name string) string { return name + "(" + strings.Join(c.Args, ", ") + ")" }

// invocation lowers a call whose callee is not a plain name.
func (l *lowering) invocation(n *ast.CallNode) *node {
	var symbol *Symbol
	if l.mayNameLibrary(n.Callee) {
		_, symbol = l.operand(n.Callee)
	}
	switch {
	case symbol == nil:
		return l.fail(n, "values have no methods", suggestMethod(n.Callee))
	case symbol.Refused != "":
		return l.fail(n.Callee, symbol.Refused, "")
	case symbol.Callee == nil:
		return l.fail(n.Callee, n.Callee.String()+" is not a function", "leave out the parentheses")
	case len(n.Arguments) != len(symbol.Callee.Args):
		name := n.Callee.String()
		return l.fail(n.Callee, "wrong number of arguments to "+name, "write "+symbol.Callee.signature(name))
	}
	call := l.node(n, opInvoke, kindAny, l.lowerAll(n.Arguments...)...)
	call.callee = symbol.Callee
	call.offset = l.offset(n.Callee.Location())
	l.callees = append(l.callees, call.callee)
	for _, name := range call.callee.calls {
		l.calls = append(l.calls, Call{Name: name, Offset: call.offset, Through: call.callee})
	}
	if slices.Contains(call.callee.calls, "sustained") {
		call.args = append(call.args, callSiteArgs(l, n)...)
	}
	return call
}

// mayNameLibrary reports whether a callee has the form name.function, where name is not that of a value.
func (l *lowering) mayNameLibrary(callee ast.Node) bool {
	member, ok := callee.(*ast.MemberNode)
	if !ok {
		return false
	}
	name, ok := member.Node.(*ast.IdentifierNode)
	return ok && (l.scope.Symbols[name.Value].Member != nil || !slices.Contains(l.names(), name.Value))
}

// Callees returns the functions of libraries that the expression calls directly.
func (e *Expression) Callees() []*Callee { return slices.Clone(e.callees) }

// Callee returns the function of a library if the expression is nothing but a call of it, and otherwise nil.
func (e *Expression) Callee() *Callee { return e.tree.callee }

// invoke evaluates the body of a call node's function.
func (m *machine) invoke(n *node, args arguments) (any, error) {
	m.charge(n.callee.terms)
	v, err := n.callee.Body.RenderInput(&callEnv{Wrapper: Wrapper{Env: m.env}, caller: m, call: n, args: args})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.callee.Name, err)
	}
	return v, nil
}

// callEnv is the Env of a function's body during one call.
type callEnv struct {
	Wrapper
	caller *machine
	call   *node
	// args holds the arguments. If the body calls sustained(), a list that identifies the call follows them.
	args arguments
}

func (c *callEnv) Member(root, name string) (any, error) {
	if root == Arguments {
		return c.args[slices.Index(c.call.callee.Args, name)], nil
	}
	return c.caller.read(Root{Variable: root, Member: name})
}

// Allocate charges the caller for what the body builds outside its expressions, such as long texts.
func (c *callEnv) Allocate(bytes int) error {
	if !c.caller.chargeCallee(bytes / bytesWrittenPerStep) {
		return errSteps
	}
	return c.Wrapper.Allocate(bytes)
}

// Sustained gives each call of the function timers of its own.
func (c *callEnv) Sustained(site string, holds bool) time.Time {
	return c.Env.Sustained(jsonvalue.Hash(c.args[len(c.args)-1])+site, holds)
}

// chargeCallee deducts steps whose memory is accounted for already, and reports whether the budget has them.
func (b *budget) chargeCallee(steps int) bool {
	affordable := min(steps, maxSteps-b.steps)
	b.steps += affordable
	b.readSteps += affordable
	return affordable == steps
}

// Invocation is a call of a library's function whose result can appear in that of an expression.
type Invocation struct {
	Callee *Callee
	// Demand holds the fields of the function's result that can appear.
	Demand *fields.Set
	args   []*node
	isList func(Root) bool
}

// Argument returns the expression that the call passes for a name. It can be analysed, but not evaluated.
func (i Invocation) Argument(name string) *Expression {
	return &Expression{tree: i.args[slices.Index(i.Callee.Args, name)], isList: i.isList}
}

// Sources is like Discloses, but does not look into the calls of libraries' functions. It returns those instead.
func (e *Expression) Sources(demand *fields.Set) (roots map[Root]*fields.Set, calls []Invocation) {
	a := newAnalysis(true, e.isList)
	a.onInvoke = func(n *node, demand *fields.Set) {
		calls = append(calls, Invocation{Callee: n.callee, Demand: demand, args: n.args, isList: e.isList})
	}
	a.visit(e.tree, demand)
	return fields.UnionEach(a.roots), calls
}

// visitInvoke passes a demand through a function's body, to the roots that it reads and to the call's arguments.
func (a *analysis) visitInvoke(n *node, demand *fields.Set) {
	if a.onInvoke != nil {
		a.onInvoke(n, demand)
		return
	}
	argument := func(root Root) int { return slices.Index(n.callee.Args, root.Member) }
	body := newAnalysis(a.disclosing, func(root Root) bool {
		if root.Variable == Arguments {
			return a.isList(n.args[argument(root)])
		}
		return a.rootIsList != nil && a.rootIsList(root)
	})
	n.callee.Body.Demands(demand, func(e *Expression, demand *fields.Set) { body.visit(e.tree, demand) })
	onArguments := make([]*fields.Set, len(n.args))
	for root, demand := range fields.UnionEach(body.roots) {
		if root.Variable == Arguments {
			onArguments[argument(root)] = demand
		} else {
			a.roots[root] = append(a.roots[root], demand)
		}
	}
	for i, arg := range n.args {
		a.visit(arg, onArguments[i])
	}
}

// visitInvoke records the fields that a function's body reads of the call's arguments, at the position of the call.
func (r *referenceFinder) visitInvoke(n *node) sources {
	args := make([]sources, len(n.args))
	for i, arg := range n.args {
		args[i] = r.visit(arg)
		r.record(args[i])
	}
	n.callee.Body.Demands(fields.All(), func(e *Expression, _ *fields.Set) {
		for _, reference := range e.References() {
			if reference.Variable != Arguments || len(reference.Steps) == 0 {
				continue
			}
			steps := slices.Clone(reference.Steps)
			for i := range steps {
				steps[i].Offset = n.offset
			}
			r.record(r.field(args[slices.Index(n.callee.Args, reference.Member)], steps...))
		}
	})
	return sources{computed: true}
}

// shareBudget makes an evaluation in a function's body go on with the steps of its caller. The function that it
// returns charges the caller for those that were used.
func (m *machine) shareBudget(caller *machine) (chargeCaller func()) {
	start, callerReadSteps := caller.steps, caller.readSteps
	m.steps, m.readSteps = start, start
	return func() {
		m.steps -= start
		caller.steps, caller.readSteps = start, callerReadSteps
		caller.chargeCallee(m.steps)
	}
}

// Outside returns the Env of the outermost caller if env is that of a function's body, and otherwise nil.
func Outside(env Env) (outer Env) {
	for call, ok := env.(*callEnv); ok; call, ok = outer.(*callEnv) {
		outer = call.Env
	}
	return outer
}
