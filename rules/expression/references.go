package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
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

// holding is how the result of a function is made of its arguments.
type holding uint8

const (
	holdsOther     holding = iota
	holdsItems             // a list of some items of the first
	holdsAllItems          // a list of the items of them all
	holdsItem              // one item of the first
	holdsCondition         // one status condition of the first
)

// References returns the longest paths that can be told from the source, also inside loops. It does not follow the
// fields of a value that may come from several places, because a field need not exist in all of them.
func (e *Expression) References() []Reference {
	r := &referrer{bound: map[*binding]sources{}}
	r.finish(r.visit(e.tree))
	return r.found
}

// Results returns the paths that the result may be, and whether it can be nothing else but nil or empty.
// A list of some of the items at a path counts as that path.
func (e *Expression) Results() (paths []Reference, complete bool) {
	s := (&referrer{bound: map[*binding]sources{}}).visit(e.tree)
	return s.paths, !s.computed
}

// Comparison is a literal text, number or boolean, and the paths that what it is compared with may be.
type Comparison struct {
	Paths   []Reference
	Literal any
	// Offset is that of the literal.
	Offset int
}

// Comparisons returns those whose other side can be nothing but a path or nil.
func (e *Expression) Comparisons() []Comparison {
	r := &referrer{bound: map[*binding]sources{}}
	r.visit(e.tree)
	return r.compared
}

// sources is where a value may come from.
type sources struct {
	paths []Reference
	// computed is set if it may also be something else.
	computed bool
}

func (s sources) extend(steps ...Step) sources {
	paths := make([]Reference, len(s.paths))
	for i, path := range s.paths {
		paths[i] = Reference{path.Root, slices.Concat(path.Steps, steps)}
	}
	return sources{paths, s.computed}
}

type referrer struct {
	bound    map[*binding]sources
	found    []Reference
	compared []Comparison
}

func (r *referrer) finish(s sources) sources {
	r.found = append(r.found, s.paths...)
	return sources{computed: true}
}

func (r *referrer) either(nodes []*node) sources {
	const most = 64 // names can double the number at each let
	var all sources
	for _, n := range nodes {
		s := r.visit(n)
		all = sources{append(all.paths, s.paths...), all.computed || s.computed}
	}
	if len(all.paths) > most {
		return r.finish(all)
	}
	return all
}

func (r *referrer) field(s sources, steps ...Step) sources {
	if len(s.paths) > 1 || s.computed {
		return r.finish(s)
	}
	return s.extend(steps...)
}

func (r *referrer) visit(n *node) sources {
	switch n.op {
	case opConstant:
		return sources{computed: n.value != nil && !jsonvalue.Equal(n.value, []any{}) && !jsonvalue.Equal(n.value, map[string]any{})}
	case opRoot:
		return sources{paths: []Reference{{Root: n.root}}}
	case opField:
		return r.field(r.visit(n.args[0]), Step{Key: n.key, Offset: n.offset})
	case opLocal, opElement:
		return r.bound[n.binding]
	case opLet:
		r.bound[n.binding] = r.visit(n.args[0])
		r.finish(r.bound[n.binding])
		return r.visit(n.args[1])
	case opDefault:
		return r.either(n.args)
	case opIf:
		r.finish(r.visit(n.args[0]))
		return r.either(n.args[1:])
	case opCall:
		if n.function.holds == holdsAllItems {
			return r.either(n.args)
		} else if literal, other := comparedSides(n); literal != nil {
			s := r.visit(other)
			if !s.computed {
				r.compared = append(r.compared, Comparison{s.paths, literal.value, literal.offset})
			}
			return r.finish(s)
		} else if len(n.args) > 0 {
			return r.visitCall(n)
		}
	}
	return r.finish(r.either(n.args))
}

// comparedSides returns the operands of a comparison with a literal scalar, or nil.
func comparedSides(n *node) (literal, other *node) {
	if !slices.ContainsFunc([]string{"==", "!=", "<", "<=", ">", ">="}, func(name string) bool { return n.function == operators[name] }) {
		return nil, nil
	}
	for i, side := range n.args {
		if side.op == opConstant && side.value != nil && side.kind.scalar() {
			return side, n.args[1-i]
		}
	}
	return nil, nil
}

func (r *referrer) visitCall(n *node) sources {
	first, item := r.visit(n.args[0]), Step{Item: true, Offset: n.offset}
	if n.binding != nil {
		r.bound[n.binding] = first.extend(item)
	}
	for _, arg := range n.args[1:] {
		r.finish(r.visit(arg))
		if path, ok := arg.converted.(fields.Path); ok && n.function.compares {
			r.found = append(r.found, Reference{Root{Variable: "object"}, keySteps(arg.offset, path...)})
		}
	}
	switch n.function.holds {
	case holdsItems:
		return first
	case holdsItem:
		return first.extend(item)
	case holdsCondition:
		return r.field(first, append(keySteps(n.offset, conditionsPath...), item)...)
	}
	return r.finish(first)
}

func keySteps(offset int, keys ...string) []Step {
	steps := make([]Step, len(keys))
	for i, key := range keys {
		steps[i] = Step{Key: key, Offset: offset}
	}
	return steps
}
