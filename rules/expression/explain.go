package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Fact is the source and the value of one operand. If Secret is set, the value is withheld and Value is nil.
type Fact struct {
	Source string
	Value  any
	Secret bool
}

// Explain evaluates the expression and returns the operands that determined its result. If the evaluation fails, it
// returns those that were evaluated before the error.
func (e *Expression) Explain(env Env) []Fact {
	program, err := emit(e.tree, true)
	if err != nil {
		return nil
	}
	x := &explanation{expression: e, env: env, values: map[*node]any{}, seen: map[*node]bool{}}
	_, _ = run(program, e.tree, env, x.values) // The caller gets the error from Eval.
	x.visit(e.tree)
	return x.facts
}

// explanation collects Facts by walking the tree with the values that a traced evaluation recorded.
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
		// The node was skipped or failed, but some of its operands may have values.
	case x.onlySecondOperandMatters(n):
		operands = n.args[1:]
	case isPath(n), n.op == opInvoke:
		x.add(n, value, x.mayBeSecret(n))
		return
	case n.op == opCall && n.function.returnsSecret:
		x.add(n, nil, true)
		return
	case n.op == opCall && n.function.Name != "" && disclosesNothing(n):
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

// onlySecondOperandMatters reports whether n is a let, or an && or || whose result was decided by its right side.
func (x *explanation) onlySecondOperandMatters(n *node) bool {
	switch n.op {
	case opAnd:
		return x.values[n] == false && x.values[n.args[0]] == true
	case opOr:
		return x.values[n] == true && x.values[n.args[0]] != true
	}
	return n.op == opLet
}

// isPath reports whether n is a root followed only by fields and indexes.
func isPath(n *node) bool {
	for n.op == opField || n.function == operators["index"] {
		n = n.args[0]
	}
	return n.op == opRoot
}

// disclosesNothing reports whether the result of a call contains nothing from its arguments, as with ready() or len().
// Such a result is safe to show even if an argument is a Secret.
func disclosesNothing(n *node) bool {
	a := &analysis{}
	for i := range n.args {
		use := argumentUse{analysis: a, call: n, index: i, demand: fields.All()}
		if _, discloses := n.function.parameter(i).flow(use); discloses != nil {
			return false
		}
	}
	return true
}

// mayBeSecret reports whether a path reaches the data or stringData of an object that may be a Secret. It need not
// trace Secret data through vars and items, because those were reported to Env.MarkSecret when they were computed.
func (x *explanation) mayBeSecret(n *node) bool {
	for root, discloses := range x.expression.analyse(n, fields.All(), true) {
		if discloses.Overlaps(fields.Path{"data"}) || discloses.Overlaps(fields.Path{"stringData"}) {
			if v, err := root.read(x.env); err != nil || mayHoldSecret(v) {
				return true
			}
		}
	}
	return false
}

// mayHoldSecret reports whether v is, or is a list that contains, an object with data whose kind is Secret or unknown.
func mayHoldSecret(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, mayHoldSecret)
	case map[string]any:
		return (v["kind"] == nil || v["kind"] == "Secret") && (v["data"] != nil || v["stringData"] != nil)
	}
	return false
}

// add records the value of a node, unless the same source text has been recorded already.
func (x *explanation) add(n *node, value any, secret bool) {
	fact := Fact{Source: n.String(), Value: value}
	if secret || x.expression.hidden {
		fact.Value, fact.Secret = nil, true
	}
	if !slices.ContainsFunc(x.facts, func(f Fact) bool { return f.Source == fact.Source }) {
		x.facts = append(x.facts, fact)
	}
}
