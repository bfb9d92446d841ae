package cache

import "iter"

// bag is a set of pointers that allocates nothing while it has one item, as most have.
type bag[T any] struct {
	one  *T
	more map[*T]struct{}
}

func (b *bag[T]) has(item *T) bool {
	_, found := b.more[item]
	return found || b.one == item
}

func (b *bag[T]) add(item *T) {
	switch {
	case b.has(item):
	case b.one == nil:
		b.one = item
	case b.more == nil:
		b.more = map[*T]struct{}{item: {}}
	default:
		b.more[item] = struct{}{}
	}
}

func (b *bag[T]) remove(item *T) {
	if b.one == item {
		b.one = nil
	}
	if delete(b.more, item); len(b.more) == 0 {
		b.more = nil
	}
}

func (b bag[T]) size() int {
	if b.one == nil {
		return len(b.more)
	}
	return len(b.more) + 1
}

func (b bag[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if b.one != nil && !yield(b.one) {
			return
		}
		for item := range b.more {
			if !yield(item) {
				return
			}
		}
	}
}

// bags files items under keys, and holds no empty bag.
type bags[K comparable, T any] map[K]bag[T]

func (m bags[K, T]) add(key K, item *T) {
	b := m[key]
	b.add(item)
	m[key] = b
}

func (m bags[K, T]) remove(key K, item *T) {
	b := m[key]
	if b.remove(item); b.size() == 0 {
		delete(m, key)
	} else {
		m[key] = b
	}
}
