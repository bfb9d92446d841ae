package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Fact is the value of one operand. A secret one has no Value.
type Fact struct {
	Source string
	Value  any
	Secret bool
}

// Explain evaluates the expression and returns the operands that decided it, as far as it got.
func (e *Expression) Explain(env Env) []Fact {
	program, err := emit(e.tree, true)
	if err != nil {
		return nil
	}
	x := &explanation{expression: e, env: env, values: map[*node]any{}, seen: map[*node]bool{}}
	_, _ = run(program, e.tree, env, x.values) // Eval reports the error
	x.visit(e.tree)
	return x.facts
}

type explanation struct {
	expression *Expression
	env        Env
	values     map[*node]any
	seen       map[*node]bool
	facts      []Fact
}

func (x *explanation) visit(n *node) {
	if x.seen[n] {
		return
	}
	x.seen[n] = true
	value, evaluated := x.values[n]
	operands := n.args
	switch {
	case n.op == opLocal && evaluated:
		operands = []*node{n.binding.value}
	case !evaluated:
	case n.op == opLet, n.op == opAnd && value == false && x.values[n.args[0]] == true, n.op == opOr && value == true && x.values[n.args[0]] != true:
		operands = n.args[1:]
	case isPath(n):
		x.add(n, value, x.mayBeSecret(n))
		return
	case n.op == opCall && n.function.conceals:
		x.add(n, nil, true)
		return
	case n.op == opCall && n.function.Name != "" && showsNothing(n):
		x.add(n, value, false)
		operands = slices.DeleteFunc(slices.Clone(operands), func(arg *node) bool {
			v, known := x.values[arg]
			return !known || !kindOf(v).scalar()
		})
	}
	for _, operand := range operands {
		x.visit(operand)
	}
}

// isPath reports whether n is a root followed only by fields and indexes.
func isPath(n *node) bool {
	for n.op == opField || n.function == operators["index"] {
		n = n.args[0]
	}
	return n.op == opRoot
}

// showsNothing reports whether a call only judges its arguments, so that its value is safe to show.
func showsNothing(n *node) bool {
	a := &analysis{}
	for i := range n.args {
		if _, shows := n.function.parameter(i).flow(use{a, n, i, fields.All()}); shows != nil {
			return false
		}
	}
	return true
}

// mayBeSecret reports whether a path leads into the data of an object that is not known to be something else than a
// Secret. A var or an item that holds such data has been through Env.MarkSecret.
func (x *explanation) mayBeSecret(n *node) bool {
	for root, shows := range x.expression.analyse(n, fields.All(), true) {
		if shows.Overlaps(fields.Path{"data"}) || shows.Overlaps(fields.Path{"stringData"}) {
			if v, err := root.read(x.env); err != nil || mayHoldSecret(v) {
				return true
			}
		}
	}
	return false
}

func mayHoldSecret(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, mayHoldSecret)
	case map[string]any:
		return (v["kind"] == nil || v["kind"] == "Secret") && (v["data"] != nil || v["stringData"] != nil)
	}
	return false
}

func (x *explanation) add(n *node, value any, secret bool) {
	fact := Fact{Source: n.String(), Value: value}
	if secret || x.expression.hidden {
		fact.Value, fact.Secret = nil, true
	}
	if !slices.ContainsFunc(x.facts, func(f Fact) bool { return f.Source == fact.Source }) {
		x.facts = append(x.facts, fact)
	}
}
