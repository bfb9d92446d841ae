package cache

import "windvane.dev/windvane/engine/object"

// Progress says how far each of the subscription's watches has come. It does not wait for a handler that is running.
func (s *Subscription) Progress() (all []object.Progress) {
	for _, sub := range s.subscribers {
		inf := sub.informer
		progress := object.Progress{Resource: inf.resource, Namespace: inf.namespace, Name: inf.name, Filtered: s.filtered}
		inf.mu.Lock()
		if sub.synced {
			progress.Changed, progress.Delivered, progress.Relisted = inf.changed, inf.delivered, inf.relisted
		}
		inf.mu.Unlock()
		all = append(all, progress)
	}
	return all
}

// noteChange records an update of the store, unless it was only a bookmark. The caller holds inf.mu.
func (inf *informer) noteChange(position object.Position, hasEvents, isList bool) {
	if hasEvents || isList {
		inf.changed = position.Version
	}
	if isList && position.After != "" && position.After != position.Version {
		inf.relisted = position.Version
	}
}
