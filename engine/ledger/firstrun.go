package ledger

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// FirstRuns holds when a rule first watched a kind with existing: false, by the API server's clock. Its keys have the
// form KIND.GROUP. It is never changed in place.
type FirstRuns map[string]object.Timestamp

// With returns the first runs with a time for each such kind of some revisions, and whether it had to add any.
func (f FirstRuns) With(at object.Timestamp, revisions ...*rules.Rule) (_ FirstRuns, added bool) {
	more := FirstRuns{}
	for _, rule := range revisions {
		for _, source := range rule.Watch {
			if source.OnlyNew {
				more[source.Kind.GroupKind().String()] = at
			}
		}
	}
	all := f.union(more)
	return all, len(all) > len(f)
}

// union adds the kinds that only other has.
func (f FirstRuns) union(other FirstRuns) FirstRuns {
	if len(other) == 0 {
		return f
	}
	all := maps.Clone(other)
	maps.Copy(all, f)
	return all
}

// WrittenAt returns when a rule's entry was last written, by the API server's clock.
func (l *Ledger) WrittenAt(name string) object.Timestamp { return l.store.get(name).writtenAt }

func lastWrite(metadata metav1.ObjectMeta) object.Timestamp {
	last := object.TimestampOf(metadata.CreationTimestamp.Time)
	for _, entry := range metadata.ManagedFields {
		if entry.Time != nil {
			last = max(last, object.TimestampOf(entry.Time.Time))
		}
	}
	return last
}
