package fields

import (
	"maps"
	"slices"
	"strings"
)

// Set is an immutable set of fields, stored as a tree. A nil *Set selects nothing, and is valid for every method.
//
// Paths have no list indexes: a set that is applied to a list applies to each of its items. A set is whole if it
// selects a value with everything in it. Any other non-nil set selects its children and the shape of the value: whether
// it exists, its type, the value of a scalar and the length of a list.
type Set struct {
	whole    bool
	children map[string]*Set
}

// All returns the set that selects a whole value.
func All() *Set { return &Set{whole: true} }

// Of returns the set that selects the whole value at each path. With no paths, it selects only the shape.
func Of(paths ...Path) *Set {
	sets := []*Set{{}}
	for _, p := range paths {
		sets = append(sets, Under(p, All()))
	}
	return Union(sets...)
}

// Under returns the set that applies s to the value at p. It returns nil if s is nil.
func Under(p Path, s *Set) *Set {
	if s == nil {
		return nil
	}
	for _, key := range slices.Backward(p) {
		s = &Set{children: map[string]*Set{key: s}}
	}
	return s
}

// Union returns the set that selects everything that any of the sets selects. It returns nil if they are all nil.
func Union(sets ...*Set) *Set {
	// Most calls have only one distinct set, which can be returned without allocating.
	var last *Set
	several := false
	for _, s := range sets {
		if s.Whole() {
			return s
		}
		if s != nil {
			several = several || last != nil && last != s
			last = s
		}
	}
	if !several {
		return last
	}
	byKey := map[string][]*Set{}
	for _, s := range sets {
		if s == nil {
			continue
		}
		for key, child := range s.children {
			byKey[key] = append(byKey[key], child)
		}
	}
	return &Set{children: UnionEach(byKey)}
}

// UnionEach returns, for each key, the union of the sets that are listed under it.
func UnionEach[K comparable](byKey map[K][]*Set) map[K]*Set {
	unions := make(map[K]*Set, len(byKey))
	for key, sets := range byKey {
		unions[key] = Union(sets...)
	}
	return unions
}

// Whole reports whether the set selects the value with everything in it.
func (s *Set) Whole() bool { return s != nil && s.whole }

// Child returns the set that applies to the value under a key, or nil. Every child of a whole set is whole.
func (s *Set) Child(key string) *Set {
	if s == nil || s.whole {
		return s
	}
	return s.children[key]
}

// AnyChild returns the union of all children. It is the set that applies to a value whose key is not known statically.
func (s *Set) AnyChild() *Set {
	if s == nil || s.whole {
		return s
	}
	return Union(slices.Collect(maps.Values(s.children))...)
}

// Keys returns the sorted keys of the set's children. It returns none for a whole set.
func (s *Set) Keys() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.children))
}

// Covers reports whether s selects everything that other selects.
func (s *Set) Covers(other *Set) bool {
	if other == nil || s == other || s.Whole() {
		return true
	}
	if s == nil || other.whole {
		return false
	}
	for key, child := range other.children {
		if !s.children[key].Covers(child) {
			return false
		}
	}
	return true
}

// Overlaps reports whether the set selects p, a field inside p, or the whole of an ancestor of p.
func (s *Set) Overlaps(p Path) bool {
	if len(p) == 0 {
		return s != nil && (s.whole || len(s.children) > 0)
	}
	for _, key := range p {
		s = s.Child(key)
	}
	return s != nil
}

// Paths returns the sorted paths of the set's leaves, including those that select only a shape. For All() that is one
// empty path, and for Of() there is none.
func (s *Set) Paths() []Path {
	var paths []Path
	s.leaves(Path{}, func(p Path, _ *Set) { paths = append(paths, slices.Clone(p)) })
	return paths
}

func (s *Set) leaves(at Path, visit func(Path, *Set)) {
	isShapeLeaf := s != nil && len(s.children) == 0 && len(at) > 0
	if s.Whole() || isShapeLeaf {
		visit(at, s)
	}
	for _, key := range s.Keys() {
		s.children[key].leaves(append(at, key), visit)
	}
}

// Project returns the part of v that the set selects. Maps keep only the selected keys, lists keep their length, and
// scalars are unchanged. It does not modify v, but the result shares the values that are selected whole with it.
func (s *Set) Project(v any) any {
	if s == nil {
		return nil
	}
	if s.whole {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		kept := make(map[string]any, min(len(v), len(s.children)))
		for key, child := range s.children {
			if value, ok := v[key]; ok {
				kept[key] = child.Project(value)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(v))
		for i, item := range v {
			kept[i] = s.Project(item)
		}
		return kept
	}
	return v
}

// String lists the paths of the set, with {} after each that selects only a shape. Two sets have the same string only
// if they are equal, so it can be used as a map key.
func (s *Set) String() string {
	switch {
	case s == nil:
		return "(nothing)"
	case s.whole:
		return "*"
	case len(s.children) == 0:
		return "{}"
	}
	var parts []string
	s.leaves(nil, func(p Path, leaf *Set) {
		text := p.String()
		if !leaf.whole {
			text += "{}"
		}
		parts = append(parts, text)
	})
	return strings.Join(parts, ", ")
}
