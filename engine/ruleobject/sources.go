package ruleobject

import "windvane.dev/windvane/engine/source"

// Sources holds the sources of Rule and Library objects of one engine. It is empty without --rule-objects.
type Sources []*Source

// Publish sets the status of an object. It does nothing if none of the sources has that origin.
func (sources Sources) Publish(origin string, holder source.Holder, status Status) {
	for _, s := range sources {
		if s.origin == origin {
			s.Statuses.Publish(holder, status)
		}
	}
}
