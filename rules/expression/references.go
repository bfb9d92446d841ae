package expression

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Reference is a field path that an expression reads, such as related.pods[].spec.nodeName. Package lint checks
// references against OpenAPI schemas.
type Reference struct {
	Root
	Steps []Step
}

// Step is one element of the path of a Reference.
type Step struct {
	Key string
	// Item is set, instead of Key, for any item of a list or for a map entry with a computed key.
	Item bool
	// Offset is the position of the step in the source, in bytes.
	Offset int
}

// resultSource declares which part of its arguments a function returns.
type resultSource uint8

const (
	fromComputation   resultSource = iota // The result is a new value.
	fromSublist                           // The result lists some items of the first argument.
	fromConcatenation                     // The result lists the items of all arguments.
	fromItem                              // The result is one item of the first argument.
	fromCondition                         // The result is one status condition of the first argument.
)

// References returns the paths that the expression reads, as far as they are known statically, including those in loop
// bodies. For (a ?? b).c it returns a and b but not a.c or b.c, because the field need not exist in both.
func (e *Expression) References() []Reference {
	r := &referenceFinder{bound: map[*binding]sources{}}
	r.record(r.visit(e.tree))
	return r.references
}

// Results returns the paths whose value the expression may return. A filtered or sorted list counts as the path of that
// list. complete is true if the only other possible results are nil, an empty list and an empty map.
func (e *Expression) Results() (paths []Reference, complete bool) {
	s := (&referenceFinder{bound: map[*binding]sources{}}).visit(e.tree)
	return s.paths, !s.computed
}

// Comparison is a comparison between a field and a literal string, number or boolean.
type Comparison struct {
	// Paths lists the fields that the other operand may be.
	Paths   []Reference
	Literal any
	// Offset is the position of the literal in the source, in bytes.
	Offset int
}

// Comparisons returns the comparisons with a literal in which the other operand is a field and not a computed value.
func (e *Expression) Comparisons() []Comparison {
	r := &referenceFinder{bound: map[*binding]sources{}}
	r.visit(e.tree)
	return r.comparisons
}

// sources lists the paths that the value of a node may come from.
type sources struct {
	paths []Reference
	// computed is set if the value may also be something other than one of the paths.
	computed bool
}

// extend returns the sources with steps appended to every path.
func (s sources) extend(steps ...Step) sources {
	paths := make([]Reference, len(s.paths))
	for i, path := range s.paths {
		paths[i] = Reference{Root: path.Root, Steps: slices.Concat(path.Steps, steps)}
	}
	return sources{paths: paths, computed: s.computed}
}

// referenceFinder walks a tree and collects its references and comparisons.
type referenceFinder struct {
	// bound holds the sources of each let and loop binding.
	bound       map[*binding]sources
	references  []Reference
	comparisons []Comparison
}

// record adds paths that cannot be followed any further to the references, and returns the sources of a computed value.
func (r *referenceFinder) record(s sources) sources {
	r.references = append(r.references, s.paths...)
	return sources{computed: true}
}

// visitAlternatives returns the sources of a value that may come from any of the nodes.
func (r *referenceFinder) visitAlternatives(nodes []*node) sources {
	const maxPaths = 64 // Without a limit, each let could double the number of paths.
	var all sources
	for _, n := range nodes {
		s := r.visit(n)
		all = sources{paths: append(all.paths, s.paths...), computed: all.computed || s.computed}
	}
	if len(all.paths) > maxPaths {
		return r.record(all)
	}
	return all
}

// field extends a path by steps if the value is known to come from only that path. Otherwise the paths end here.
func (r *referenceFinder) field(s sources, steps ...Step) sources {
	if len(s.paths) > 1 || s.computed {
		return r.record(s)
	}
	return s.extend(steps...)
}

func (r *referenceFinder) visit(n *node) sources {
	switch n.op {
	case opConstant:
		empty := n.value == nil || jsonvalue.Equal(n.value, []any{}) || jsonvalue.Equal(n.value, map[string]any{})
		return sources{computed: !empty}
	case opRoot:
		return sources{paths: []Reference{{Root: n.root}}}
	case opField:
		return r.field(r.visit(n.args[0]), Step{Key: n.key, Offset: n.offset})
	case opLocal, opElement:
		return r.bound[n.binding]
	case opLet:
		r.bound[n.binding] = r.visit(n.args[0])
		r.record(r.bound[n.binding])
		return r.visit(n.args[1])
	case opDefault:
		return r.visitAlternatives(n.args)
	case opIf:
		r.record(r.visit(n.args[0]))
		return r.visitAlternatives(n.args[1:])
	case opInvoke:
		return r.visitInvoke(n)
	case opCall:
		if len(n.args) > 0 {
			return r.visitCall(n)
		}
	}
	return r.record(r.visitAlternatives(n.args))
}

// comparedSides returns the two operands if n compares something with a literal scalar. Otherwise both are nil.
func comparedSides(n *node) (literal, other *node) {
	isOperator := func(name string) bool { return n.function == operators[name] }
	if !slices.ContainsFunc([]string{"==", "!=", "<", "<=", ">", ">="}, isOperator) {
		return nil, nil
	}
	for i, side := range n.args {
		if side.op == opConstant && side.value != nil && side.kind.scalar() {
			return side, n.args[1-i]
		}
	}
	return nil, nil
}

func (r *referenceFinder) visitCall(n *node) sources {
	if n.function.resultFrom == fromConcatenation {
		return r.visitAlternatives(n.args)
	}
	if literal, other := comparedSides(n); literal != nil {
		s := r.visit(other)
		if !s.computed {
			r.comparisons = append(r.comparisons, Comparison{Paths: s.paths, Literal: literal.value, Offset: literal.offset})
		}
		return r.record(s)
	}
	first := r.visit(n.args[0])
	item := Step{Item: true, Offset: n.offset}
	if n.binding != nil {
		r.bound[n.binding] = first.extend(item)
	}
	for _, arg := range n.args[1:] {
		r.record(r.visit(arg))
		if path, ok := arg.converted.(fields.Path); ok && n.function.detectsChange {
			r.references = append(r.references, Reference{Root: Root{Variable: "object"}, Steps: keySteps(arg.offset, path...)})
		}
	}
	switch n.function.resultFrom {
	case fromSublist:
		return first
	case fromItem:
		return first.extend(item)
	case fromCondition:
		return r.field(first, append(keySteps(n.offset, conditionsPath...), item)...)
	}
	return r.record(first)
}

func keySteps(offset int, keys ...string) []Step {
	steps := make([]Step, len(keys))
	for i, key := range keys {
		steps[i] = Step{Key: key, Offset: offset}
	}
	return steps
}
