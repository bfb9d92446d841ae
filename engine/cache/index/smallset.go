package index

import "iter"

// SmallSet is a set of pointers that allocates nothing while it has one item, as most index entries do.
// The zero value is an empty set.
type SmallSet[T any] struct {
	one  *T
	more map[*T]struct{}
}

// Has reports whether the item is in the set.
func (s *SmallSet[T]) Has(item *T) bool {
	_, found := s.more[item]
	return found || s.one == item
}

// Insert adds the item, unless it is in the set already.
func (s *SmallSet[T]) Insert(item *T) {
	switch {
	case s.Has(item):
	case s.one == nil:
		s.one = item
	case s.more == nil:
		s.more = map[*T]struct{}{item: {}}
	default:
		s.more[item] = struct{}{}
	}
}

// Delete removes the item, if it is in the set.
func (s *SmallSet[T]) Delete(item *T) {
	if s.one == item {
		s.one = nil
	}
	delete(s.more, item)
	if len(s.more) == 0 {
		s.more = nil
	}
}

// Len returns the number of items.
func (s SmallSet[T]) Len() int {
	if s.one == nil {
		return len(s.more)
	}
	return len(s.more) + 1
}

// All yields the items in no particular order.
func (s SmallSet[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if s.one != nil && !yield(s.one) {
			return
		}
		for item := range s.more {
			if !yield(item) {
				return
			}
		}
	}
}

// setsByTerm maps each term to the items that are indexed under it. It never holds an empty set.
type setsByTerm[T any] map[term]SmallSet[T]

func (m setsByTerm[T]) insert(t term, item *T) {
	set := m[t]
	set.Insert(item)
	m[t] = set
}

func (m setsByTerm[T]) delete(t term, item *T) {
	set := m[t]
	set.Delete(item)
	if set.Len() == 0 {
		delete(m, t)
	} else {
		m[t] = set
	}
}
