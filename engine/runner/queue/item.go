package queue

import (
	"time"
	"unique"

	"windvane.dev/windvane/engine/object"
)

// compactRef holds an object.Ref in less than half the space, by interning the parts that many objects share.
type compactRef struct {
	clusterAndKind  unique.Handle[object.Ref]
	namespace, name string
}

func compact(ref object.Ref) compactRef {
	return compactRef{
		clusterAndKind: unique.Make(object.Ref{Cluster: ref.Cluster, Kind: ref.Kind}),
		namespace:      ref.Namespace,
		name:           ref.Name,
	}
}

func (c compactRef) ref() object.Ref {
	ref := c.clusterAndKind.Value()
	ref.Namespace, ref.Name = c.namespace, c.name
	return ref
}

// item is the state of a key that is queued, is being processed or has a timer.
type item struct {
	compactRef
	rule *ruleQueue
	// previous and next link the item into an itemList while it is queued and not being processed.
	previous, next *item
	// fireAt is when the item's timer fires, and timerPosition is its position in Queue.timers.
	fireAt        time.Time
	timerPosition int32
	priority      Priority
	// queued and processing are the "dirty" and "processing" sets of client-go's workqueue. An item that is in both
	// is processed again once its worker has finished.
	queued, processing bool
	// worker is the kind of worker on which the item was started, and advice is what Advise has said since.
	worker workerKind
	advice Advice
}

// itemList is a first-in, first-out list. It is linked through its items, so adding one allocates nothing.
type itemList struct{ head, tail *item }

func (l *itemList) push(it *item) {
	it.previous = l.tail
	if l.tail != nil {
		l.tail.next = it
	} else {
		l.head = it
	}
	l.tail = it
}

func (l *itemList) remove(it *item) {
	if it.previous != nil {
		it.previous.next = it.next
	} else {
		l.head = it.next
	}
	if it.next != nil {
		it.next.previous = it.previous
	} else {
		l.tail = it.previous
	}
	it.previous, it.next = nil, nil
}
