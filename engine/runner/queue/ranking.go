package queue

import "container/heap"

// ranking is a heap whose members know their place in it, so that any of them
// can move or leave in O(log n).
type ranking[T any] struct {
	members []T
	before  func(a, b T) bool
	// place gives where a member keeps its index plus one. Zero is outside.
	place func(T) *int32
}

// first gives the member that comes before all others, or the zero value.
func (r *ranking[T]) first() (member T) {
	if len(r.members) > 0 {
		member = r.members[0]
	}
	return member
}

// set puts a member in its right place, or takes it out.
func (r *ranking[T]) set(member T, inside bool) {
	switch index := int(*r.place(member)) - 1; {
	case inside && index < 0:
		heap.Push(r, member)
	case inside:
		heap.Fix(r, index)
	case index >= 0:
		heap.Remove(r, index)
	}
}

func (r *ranking[T]) Len() int { return len(r.members) }

func (r *ranking[T]) Less(i, j int) bool { return r.before(r.members[i], r.members[j]) }

func (r *ranking[T]) Swap(i, j int) {
	r.members[i], r.members[j] = r.members[j], r.members[i]
	*r.place(r.members[i]), *r.place(r.members[j]) = int32(i+1), int32(j+1)
}

func (r *ranking[T]) Push(value any) {
	member := value.(T)
	r.members = append(r.members, member)
	*r.place(member) = int32(len(r.members))
}

func (r *ranking[T]) Pop() any {
	last := len(r.members) - 1
	member := r.members[last]
	clear(r.members[last:])
	r.members = r.members[:last]
	*r.place(member) = 0
	return member
}
