package expression

import (
	"cmp"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Reads returns the fields of each root that are needed to compute the demanded fields of the result. The cache keeps
// only these fields: on inputs projected to them, the expression returns the same demanded fields, or the same error. A
// nil demand reads nothing.
func (e *Expression) Reads(demand *fields.Set) map[Root]*fields.Set {
	return e.analyse(e.tree, demand, false)
}

// Discloses returns the fields of each root whose content can appear in the demanded fields of the result. It is used
// to track data from Secrets. A field that is only hashed, counted or compared is not disclosed.
func (e *Expression) Discloses(demand *fields.Set) map[Root]*fields.Set {
	return e.analyse(e.tree, demand, true)
}

// Origins returns, sorted, the roots whose objects the result may be or may list. For filter(related.pods, ...) that is
// related.pods, and for object.spec there is none.
func (e *Expression) Origins() []Root {
	if e.tree.kind.scalar() {
		return nil
	}
	// The result counts as one of a root's objects if its metadata.uid comes from that root.
	identity := fields.Of(fields.Path{"metadata", "uid"})
	roots := e.Discloses(identity)
	maps.DeleteFunc(roots, func(_ Root, s *fields.Set) bool { return !s.Covers(identity) })
	return slices.SortedFunc(maps.Keys(roots), func(a, b Root) int { return cmp.Compare(a.String(), b.String()) })
}

// IsList reports whether the result is known to be a list or nil.
func (e *Expression) IsList() bool { return (&analysis{rootIsList: e.isList}).isList(e.tree) }

// analysis propagates a demand (the set of fields that the caller wants) from the result of an expression down to its
// roots.
type analysis struct {
	// disclosing selects the analysis of Discloses instead of that of Reads.
	disclosing bool
	rootIsList func(Root) bool
	// roots and locals collect the demands on each root and on each let or loop binding.
	roots  map[Root][]*fields.Set
	locals map[*binding][]*fields.Set
	// onInvoke, if set, receives each call of a library's function, which is then not followed.
	onInvoke func(*node, *fields.Set)
}

func newAnalysis(disclosing bool, rootIsList func(Root) bool) *analysis {
	return &analysis{
		disclosing: disclosing,
		rootIsList: rootIsList,
		roots:      map[Root][]*fields.Set{},
		locals:     map[*binding][]*fields.Set{},
	}
}

func (e *Expression) analyse(n *node, demand *fields.Set, disclosing bool) map[Root]*fields.Set {
	a := newAnalysis(disclosing, e.isList)
	if demand != nil {
		a.visit(n, demand)
	}
	return fields.UnionEach(a.roots)
}

func (a *analysis) visit(n *node, demand *fields.Set) {
	if demand == nil {
		if a.disclosing {
			return
		}
		// A value that does not reach the result is still evaluated, and its type can cause an error.
		demand = shape
	}
	switch n.op {
	case opRoot:
		a.roots[n.root] = append(a.roots[n.root], demand)
	case opLocal, opElement:
		a.locals[n.binding] = append(a.locals[n.binding], demand)
	case opIdentity:
		a.locals[n.binding] = append(a.locals[n.binding], identityFields)
	case opField:
		a.visit(n.args[0], fields.Under(fields.Path{n.key}, demand))
	case opAnd, opOr:
		a.visit(n.args[0], nil)
		a.visit(n.args[1], nil)
	case opDefault:
		a.visit(n.args[0], demand)
		a.visit(n.args[1], demand)
	case opIf:
		a.visit(n.args[0], nil)
		a.visit(n.args[1], demand)
		a.visit(n.args[2], demand)
	case opLet:
		a.visit(n.args[1], demand)
		a.visit(n.args[0], fields.Union(a.locals[n.binding]...))
	case opCall:
		a.visitCall(n, demand)
	case opInvoke:
		a.visitInvoke(n, demand)
	}
}

// visitCall visits the arguments in reverse, so that the demand of a loop's body on the element is known by the time
// the list is visited.
func (a *analysis) visitCall(n *node, demand *fields.Set) {
	for i, arg := range slices.Backward(n.args) {
		reads, discloses := n.function.parameter(i).flow(argumentUse{analysis: a, call: n, index: i, demand: demand})
		if !a.disclosing {
			discloses = fields.Union(reads, discloses)
		}
		if i == 0 && n.binding != nil {
			discloses = fields.Union(append(a.locals[n.binding], discloses)...)
		}
		a.visit(arg, discloses)
	}
}

func (a *analysis) isList(n *node) bool {
	switch n.op {
	case opRoot:
		return a.rootIsList != nil && a.rootIsList(n.root)
	case opLocal:
		// Follow only a binding that names a root directly. Following chains of bindings could take exponential time.
		return n.kind == kindList || n.binding.value.op == opRoot && a.isList(n.binding.value)
	case opInvoke:
		return n.callee.Body.IsList()
	case opDefault, opIf:
		return a.isList(n.args[len(n.args)-2]) && a.isList(n.args[len(n.args)-1])
	}
	return n.kind == kindList
}
