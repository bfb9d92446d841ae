package expression

import (
	"cmp"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// Reads returns what the expression needs of each root to give that part of its result. On inputs projected to it,
// the expression gives the same part, or the same error. A nil demand needs nothing.
func (e *Expression) Reads(demand *fields.Set) map[Root]*fields.Set {
	return e.analyse(e.tree, demand, false)
}

// Discloses returns the part of each root whose content can reach that part of the result. What is only hashed,
// counted or compared is not disclosed.
func (e *Expression) Discloses(demand *fields.Set) map[Root]*fields.Set {
	return e.analyse(e.tree, demand, true)
}

// Origins returns the roots of which the result may be a whole object, or a list of them, sorted.
func (e *Expression) Origins() []Root {
	if e.tree.kind.scalar() {
		return nil
	}
	// An object is whole if its identity comes along.
	identity := fields.Of(fields.Path{"metadata", "uid"})
	roots := e.Discloses(identity)
	maps.DeleteFunc(roots, func(_ Root, s *fields.Set) bool { return !s.Covers(identity) })
	return slices.SortedFunc(maps.Keys(roots), func(a, b Root) int { return cmp.Compare(a.String(), b.String()) })
}

// IsList reports whether the result is known to be a list or nil.
func (e *Expression) IsList() bool { return (&analysis{rootIsList: e.isList}).isList(e.tree) }

// analysis carries a demand from the result of an expression back to its roots.
type analysis struct {
	// disclosing follows only content; otherwise it follows all that evaluation depends on.
	disclosing bool
	rootIsList func(Root) bool
	roots      map[Root][]*fields.Set
	locals     map[*binding][]*fields.Set
}

func (e *Expression) analyse(n *node, demand *fields.Set, disclosing bool) map[Root]*fields.Set {
	a := &analysis{disclosing, e.isList, map[Root][]*fields.Set{}, map[*binding][]*fields.Set{}}
	if demand != nil {
		a.visit(n, demand)
	}
	roots := make(map[Root]*fields.Set, len(a.roots))
	for root, sets := range a.roots {
		roots[root] = fields.Union(sets...)
	}
	return roots
}

func (a *analysis) visit(n *node, demand *fields.Set) {
	if demand == nil {
		if a.disclosing {
			return
		}
		// A value that is thrown away is still computed, and may fail.
		demand = shape
	}
	switch n.op {
	case opRoot:
		a.roots[n.root] = append(a.roots[n.root], demand)
	case opLocal, opElement:
		a.locals[n.binding] = append(a.locals[n.binding], demand)
	case opIdentity:
		a.locals[n.binding] = append(a.locals[n.binding], identifying)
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
	}
}

// visitCall goes backwards, so that a loop's list comes after the body that says what it needs of the elements.
func (a *analysis) visitCall(n *node, demand *fields.Set) {
	for i, arg := range slices.Backward(n.args) {
		needs, shows := n.function.parameter(i).flow(use{a, n, i, demand})
		if !a.disclosing {
			shows = fields.Union(needs, shows)
		}
		if i == 0 && n.binding != nil {
			shows = fields.Union(append(a.locals[n.binding], shows)...)
		}
		a.visit(arg, shows)
	}
}

func (a *analysis) isList(n *node) bool {
	switch n.op {
	case opRoot:
		return a.rootIsList != nil && a.rootIsList(n.root)
	case opLocal:
		// One hop only: following every name could take exponential time.
		return n.kind == kindList || n.binding.value.op == opRoot && a.isList(n.binding.value)
	case opDefault, opIf:
		return a.isList(n.args[len(n.args)-2]) && a.isList(n.args[len(n.args)-1])
	}
	return n.kind == kindList
}

// use is one argument of one call, of whose result a part is wanted.
type use struct {
	*analysis
	call   *node
	index  int
	demand *fields.Set
}

// flow says what a function needs of an argument to decide its result, and what of it can show in that result.
// The argument's shape is always read.
type flow func(use) (needs, shows *fields.Set)

// shape holds whether a value is there, a scalar's value and a list's length.
var shape = fields.Of()

// judged is an argument whose shape decides the result, but is no part of it.
func judged(use) (needs, shows *fields.Set) { return nil, nil }

// inspected is an argument of which anything may decide the result, but is no part of it.
func inspected(use) (needs, shows *fields.Set) { return fields.All(), nil }

// shown is a scalar, or a list of them, that the result is made of.
func shown(use) (needs, shows *fields.Set) { return nil, shape }

// copied is an argument of which anything may turn up anywhere in the result.
func copied(use) (needs, shows *fields.Set) { return nil, fields.All() }

// passed is an argument whose fields keep their paths in the result.
func passed(u use) (needs, shows *fields.Set) { return nil, u.demand }

// needing is an argument of which these fields decide the result.
func needing(s *fields.Set) flow {
	return func(use) (needs, shows *fields.Set) { return s, nil }
}

// constantKeys returns the keys that the arguments from i on name, if they are all constants.
func (u use) constantKeys(i int) (keys []string, ok bool) {
	for _, arg := range u.call.args[i:] {
		if arg.op != opConstant {
			return nil, false
		}
		listed, isList := arg.value.([]any)
		if !isList {
			listed = []any{arg.value}
		}
		for _, key := range listed {
			if key, isText := key.(string); isText {
				keys = append(keys, key)
			}
		}
	}
	return keys, true
}

// under returns the set that holds each key below a path whole.
func under(path fields.Path, keys []string) *fields.Set {
	paths := make([]fields.Path, len(keys))
	for i, key := range keys {
		paths[i] = fields.Path{key}
	}
	return fields.Under(path, fields.Of(paths...))
}
