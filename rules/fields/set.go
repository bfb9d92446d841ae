package fields

import (
	"maps"
	"slices"
	"strings"
)

// Set is an immutable tree of paths. The nil *Set is nothing, and every method accepts it.
//
// Lists are transparent: a set applies to every item. A set that is not whole still holds the shape of its value:
// whether it is there, a scalar's value, and a list's length.
type Set struct {
	whole    bool
	children map[string]*Set
}

// All returns the set that holds a whole value.
func All() *Set { return &Set{whole: true} }

// Of returns the set that holds each path whole. Of() holds no fields, but is not nil.
func Of(paths ...Path) *Set {
	sets := []*Set{{}}
	for _, p := range paths {
		sets = append(sets, Under(p, All()))
	}
	return Union(sets...)
}

// Under returns s moved down to p. It is nil if s is.
func Under(p Path, s *Set) *Set {
	if s == nil {
		return nil
	}
	for _, key := range slices.Backward(p) {
		s = &Set{children: map[string]*Set{key: s}}
	}
	return s
}

// Union returns the set that holds what any of the sets holds. It is nil if they all are.
func Union(sets ...*Set) *Set {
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
	union := &Set{children: make(map[string]*Set, len(byKey))}
	for key, children := range byKey {
		union.children[key] = Union(children...)
	}
	return union
}

// Whole reports whether the set holds the value and everything below it.
func (s *Set) Whole() bool { return s != nil && s.whole }

// Child returns what the set holds under a key, or nil. A whole set's child is whole.
func (s *Set) Child(key string) *Set {
	if s == nil || s.whole {
		return s
	}
	return s.children[key]
}

// AnyChild returns what the set holds under one key or another: what it wants of a value whose key is not known.
func (s *Set) AnyChild() *Set {
	if s == nil || s.whole {
		return s
	}
	return Union(slices.Collect(maps.Values(s.children))...)
}

// Keys returns the keys that the set names, sorted. A whole set names none.
func (s *Set) Keys() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.children))
}

// Covers reports whether s holds everything that other holds.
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

// Overlaps reports whether the set holds p, something below it, or all of something above it.
func (s *Set) Overlaps(p Path) bool {
	if len(p) == 0 {
		return s != nil && (s.whole || len(s.children) > 0)
	}
	for _, key := range p {
		s = s.Child(key)
	}
	return s != nil
}

// Paths returns the path of each leaf, sorted, whether the leaf is whole or only a shape.
// All has one, the empty path, and Of() has none.
func (s *Set) Paths() []Path {
	var paths []Path
	s.leaves(Path{}, func(p Path, _ *Set) { paths = append(paths, slices.Clone(p)) })
	return paths
}

func (s *Set) leaves(at Path, visit func(Path, *Set)) {
	if s.Whole() || s != nil && len(s.children) == 0 && len(at) > 0 {
		visit(at, s)
	}
	for _, key := range s.Keys() {
		s.children[key].leaves(append(at, key), visit)
	}
}

// Project returns the part of v that the set holds. It shares whole subtrees with v, and does not change v.
// Maps lose the keys that the set does not name, lists keep their length, and scalars stay.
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

// String lists the paths. Equal sets, and no others, give equal text. A leaf that is only a shape ends in {}.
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
