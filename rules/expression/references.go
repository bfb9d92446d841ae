package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Reference is a path that an expression reads from a root.
type Reference struct {
	Root
	Steps []Step
}

// Step goes to a key, or else to an item: a list's, or a map's under a computed key.
type Step struct {
	Key    string
	Item   bool
	Offset int
}

// holding is how the result of a function is made of its first argument.
type holding uint8

const (
	holdsOther     holding = iota
	holdsItems             // a list of some of its items
	holdsItem              // one of its items
	holdsCondition         // one of its status conditions
)

// References returns the longest paths that can be told from the source, also inside loops. A value that may come
// from several places is not followed further, because a field need not exist in all of them.
func (e *Expression) References() []Reference {
	r := &referrer{bound: map[*binding]*Reference{}}
	r.finish(r.visit(e.tree))
	return r.found
}

type referrer struct {
	bound map[*binding]*Reference
	found []Reference
}

func (r *referrer) finish(ref *Reference) {
	if ref != nil {
		r.found = append(r.found, *ref)
	}
}

func extend(ref *Reference, steps ...Step) *Reference {
	if ref == nil {
		return nil
	}
	return &Reference{ref.Root, slices.Concat(ref.Steps, steps)}
}

// visit returns the path that the value of n comes from, if there is just one.
func (r *referrer) visit(n *node) *Reference {
	switch n.op {
	case opRoot:
		return &Reference{Root: n.root}
	case opField:
		return extend(r.visit(n.args[0]), Step{Key: n.key, Offset: n.offset})
	case opLocal, opElement:
		return r.bound[n.binding]
	case opLet:
		r.bound[n.binding] = r.visit(n.args[0])
		r.finish(r.bound[n.binding])
		return r.visit(n.args[1])
	case opCall:
		if len(n.args) > 0 {
			return r.visitCall(n)
		}
	}
	for _, arg := range n.args {
		r.finish(r.visit(arg))
	}
	return nil
}

func (r *referrer) visitCall(n *node) *Reference {
	first, item := r.visit(n.args[0]), Step{Item: true, Offset: n.offset}
	if n.binding != nil {
		r.bound[n.binding] = extend(first, item)
	}
	for _, arg := range n.args[1:] {
		r.finish(r.visit(arg))
		if path, ok := arg.converted.(fields.Path); ok {
			r.finish(extend(&Reference{Root: Root{Variable: "object"}}, keySteps(arg.offset, path...)...))
		}
	}
	switch n.function.holds {
	case holdsItems:
		return first
	case holdsItem:
		return extend(first, item)
	case holdsCondition:
		return extend(first, append(keySteps(n.offset, "status", "conditions"), item)...)
	}
	r.finish(first)
	return nil
}

func keySteps(offset int, keys ...string) []Step {
	steps := make([]Step, len(keys))
	for i, key := range keys {
		steps[i] = Step{Key: key, Offset: offset}
	}
	return steps
}
