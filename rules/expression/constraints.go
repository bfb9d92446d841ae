package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Constraint says that the value at a path is one of some scalars, or with Negated that it is none of them. A nil
// among the values stands for a missing field.
type Constraint struct {
	Path    fields.Path
	Values  []any
	Negated bool
}

// Constraints returns what must hold of a variable, such as object, for the expression to be true. The expression may
// be nil. A value that breaks a constraint makes it false, or makes one of its earlier terms fail with an error.
func (e *Expression) Constraints(variable string) []Constraint {
	return e.constraints(constraintFinder{root: Root{Variable: variable}})
}

// LeadingConstraints is Constraints without those that follow a term which can fail, such as a function call. A value
// that breaks one of them makes the expression false.
func (e *Expression) LeadingConstraints(variable string) []Constraint {
	return e.constraints(constraintFinder{root: Root{Variable: variable}, leadingOnly: true})
}

func (e *Expression) constraints(f constraintFinder) []Constraint {
	if e == nil {
		return nil
	}
	found, _ := f.find(e.tree, true)
	return found
}

// EitherOf returns the constraints that hold whenever all of a or all of b do.
func EitherOf(a, b []Constraint) (common []Constraint) {
	for _, left := range a {
		for _, right := range b {
			if !slices.Equal(left.Path, right.Path) || left.Negated != right.Negated {
				continue
			}
			inRight := func(v any) bool { return slices.Contains(right.Values, v) }
			merged := left
			if left.Negated {
				merged.Values = slices.DeleteFunc(slices.Clone(left.Values), func(v any) bool { return !inRight(v) })
			} else {
				merged.Values = append(slices.DeleteFunc(slices.Clone(left.Values), inRight), right.Values...)
			}
			if len(merged.Values) > 0 {
				common = append(common, merged)
				break // One for each of a keeps a long chain of || from growing.
			}
		}
	}
	return common
}

// constraintFinder finds the comparisons of one variable's fields with constants.
type constraintFinder struct {
	root        Root
	leadingOnly bool
}

// find returns the constraints that hold if a condition has an outcome. onlyCompares is true if the condition consists
// of nothing but such comparisons.
func (f constraintFinder) find(n *node, outcome bool) (found []Constraint, onlyCompares bool) {
	switch {
	case n.op == opAnd || n.op == opOr:
		left, leftCompares := f.find(n.args[0], outcome)
		right, rightCompares := f.find(n.args[1], outcome)
		if f.leadingOnly && !leftCompares {
			right = nil
		}
		if needsBoth := (n.op == opAnd) == outcome; needsBoth {
			return append(left, right...), leftCompares && rightCompares
		}
		return EitherOf(left, right), leftCompares && rightCompares
	case n.function == negation:
		return f.find(n.args[0], !outcome)
	}
	c, ok := f.comparison(n)
	if !ok {
		return nil, false
	}
	if !outcome {
		c.Negated = !c.Negated
	}
	return []Constraint{c}, true
}

// comparison returns the constraint that is the same as a node, if there is one.
func (f constraintFinder) comparison(n *node) (c Constraint, ok bool) {
	if path := f.path(n); path != nil {
		return Constraint{Path: path, Values: []any{true}}, true
	}
	switch n.function {
	case operators["=="], operators["!="]:
		for i := range 2 {
			path := f.path(n.args[i])
			if value, known := n.args[1-i].knownValue(); path != nil && known && kindOf(value).scalar() {
				return Constraint{Path: path, Values: []any{value}, Negated: n.function == operators["!="]}, true
			}
		}
	case operators["in"]:
		return f.membership(n.args[0], n.args[1])
	}
	return c, false
}

// membership is comparison for the operator in: a field in a constant list, or a constant key in the labels.
func (f constraintFinder) membership(item, collection *node) (c Constraint, ok bool) {
	if key, isText := item.value.(string); isText && slices.Equal(f.path(collection), labelsPath) {
		return Constraint{Path: append(slices.Clone(labelsPath), key), Values: []any{nil}, Negated: true}, true
	}
	value, _ := collection.knownValue()
	list, isList := value.([]any)
	c = Constraint{Path: f.path(item), Values: list}
	isComposite := func(v any) bool { return !kindOf(v).scalar() }
	return c, isList && len(list) > 0 && c.Path != nil && !slices.ContainsFunc(list, isComposite)
}

// path returns the field of the variable that a node reads, or nil if the node is anything else.
func (f constraintFinder) path(n *node) (path fields.Path) {
	if base := n.base(); base.op != opRoot || base.root != f.root {
		return nil
	}
	for ; n.op == opField; n = n.args[0] {
		path = append(path, n.key)
	}
	slices.Reverse(path)
	return path
}

// knownValue returns the value of a node that is known at compile time.
func (n *node) knownValue() (value any, known bool) {
	if n.op == opConstant {
		return n.value, true
	}
	if constant := n.base().constant; constant != nil {
		value, err := n.follow(constant.Value)
		return value, err == nil
	}
	return nil, false
}
