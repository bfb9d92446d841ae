package queue

import "container/heap"

// indexedHeap is a min-heap whose members store their own position in it, so that any member can be reordered or
// removed in O(log n). Its exported methods implement heap.Interface.
type indexedHeap[T any] struct {
	members []T
	less    func(a, b T) bool
	// position returns the field in which a member stores its index plus one. Zero means that it is not in the heap.
	position func(T) *int32
}

// peek returns the least member, or the zero value if the heap is empty.
func (h *indexedHeap[T]) peek() (member T) {
	if len(h.members) > 0 {
		member = h.members[0]
	}
	return member
}

// update inserts or reorders a member if it belongs in the heap, and otherwise removes it.
func (h *indexedHeap[T]) update(member T, belongs bool) {
	switch index := int(*h.position(member)) - 1; {
	case belongs && index < 0:
		heap.Push(h, member)
	case belongs:
		heap.Fix(h, index)
	case index >= 0:
		heap.Remove(h, index)
	}
}

func (h *indexedHeap[T]) Len() int { return len(h.members) }

func (h *indexedHeap[T]) Less(i, j int) bool { return h.less(h.members[i], h.members[j]) }

func (h *indexedHeap[T]) Swap(i, j int) {
	h.members[i], h.members[j] = h.members[j], h.members[i]
	*h.position(h.members[i]), *h.position(h.members[j]) = int32(i+1), int32(j+1)
}

func (h *indexedHeap[T]) Push(value any) {
	member := value.(T)
	h.members = append(h.members, member)
	*h.position(member) = int32(len(h.members))
}

func (h *indexedHeap[T]) Pop() any {
	last := len(h.members) - 1
	member := h.members[last]
	clear(h.members[last:])
	h.members = h.members[:last]
	*h.position(member) = 0
	return member
}
