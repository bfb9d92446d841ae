// Package checkpoint describes how far the hooks and ticks of an instance's rules have come, so that the next leader
// can go on from there. An older checkpoint is always safe: it repeats hooks, and loses none.
package checkpoint

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Rule is the checkpoint of one rule.
type Rule struct {
	Events Events `json:"events,omitempty"`
	Ticks  *Ticks `json:"ticks,omitempty"`
}

// IsZero reports whether there is nothing to go on from.
func (r Rule) IsZero() bool { return len(r.Events) == 0 && r.Ticks == nil }

// HasShapeOf reports whether two checkpoints are of the same watches and the same rhythm.
func (r Rule) HasShapeOf(other Rule) bool {
	sameWatches := maps.EqualFunc(r.Events, other.Events, func(Cursor, Cursor) bool { return true })
	if r.Ticks == nil || other.Ticks == nil {
		return sameWatches && r.Ticks == other.Ticks
	}
	return sameWatches && r.Ticks.Rhythm == other.Ticks.Rhythm
}

// Position is a point in the events of a watch, or in a rule's ticks.
type Position struct {
	// Version is a resourceVersion. It is empty for ticks.
	Version string `json:"version,omitempty"`
	// Time is when the position was reached, in milliseconds since 1970.
	Time int64 `json:"time"`
}

// At returns the position of a resourceVersion that was reached at a time.
func At(version string, at time.Time) Position {
	return Position{Version: version, Time: at.UnixMilli()}
}

func (p Position) compare(other Position) int {
	switch {
	case object.IsNewer(p.Version, other.Version):
		return 1
	case object.IsNewer(other.Version, p.Version):
		return -1
	}
	return cmp.Compare(p.Time, other.Time)
}

// Cursor is a position up to which all hooks have finished, except for those of some objects. Naming these keeps one
// hook that is stuck from making a restart repeat all the others since.
type Cursor struct {
	Position
	// Waiting holds the earlier position of each object that is behind.
	Waiting map[string]Position `json:"waiting,omitempty"`
}

// Of returns the position of one object.
func (c Cursor) Of(name string) Position {
	if position, waits := c.Waiting[name]; waits {
		return position
	}
	return c.Position
}

// Wait notes that an object has come no further than a position.
func (c *Cursor) Wait(name string, at Position) {
	if at.compare(c.Of(name)) < 0 {
		if c.Waiting == nil {
			c.Waiting = map[string]Position{}
		}
		c.Waiting[name] = at
	}
}

// naming returns a cursor that names no more than a number of objects. It moves back to cover the others.
func (c Cursor) naming(most int) Cursor {
	if len(c.Waiting) <= most {
		return c
	}
	positions := slices.SortedFunc(maps.Values(c.Waiting), Position.compare)
	shorter := Cursor{Position: positions[most]}
	for _, position := range positions[most:] {
		shorter.Time = min(shorter.Time, position.Time)
	}
	for name, position := range c.Waiting {
		if position.compare(positions[most]) < 0 {
			shorter.Wait(name, position)
		}
	}
	return shorter
}

// Ticks is the cursor of a rule's every and schedule. It names objects as object.Ref prints them.
type Ticks struct {
	// Rhythm stands for the times of the ticks, and Since is when the rule began to run with them.
	Rhythm string `json:"rhythm"`
	Since  int64  `json:"since"`
	Cursor
}

// Events holds a cursor for each watch, under KIND.GROUP/NAMESPACE. The cursors name objects as NAMESPACE/NAME.
type Events map[string]Cursor

// Put sets the cursor of a watch. The namespace is empty if the watch covers all.
func (e Events) Put(kind, namespace string, cursor Cursor) { e[kind+"/"+namespace] = cursor }

// Clone returns a copy, which is not nil.
func (e Events) Clone() Events {
	clone := Events{}
	maps.Copy(clone, e)
	return clone
}

// KeepKinds removes the cursors of all other kinds.
func (e Events) KeepKinds(kinds map[string]bool) {
	maps.DeleteFunc(e, func(key string, _ Cursor) bool {
		kind, _, _ := strings.Cut(key, "/")
		return !kinds[kind]
	})
}

// Find returns the cursor of a watch. If an edit has narrowed or widened the watch, it combines those that overlap it.
func (e Events) Find(kind, namespace string) (cursor Cursor, found bool) {
	if exact, found := e[kind+"/"+namespace]; found {
		return exact, object.IsOrdered(exact.Version)
	}
	var overlapping []Cursor
	for key, other := range e {
		otherKind, otherNamespace, _ := strings.Cut(key, "/")
		if otherKind == kind && (namespace == "" || otherNamespace == "") && object.IsOrdered(other.Version) {
			overlapping = append(overlapping, other)
		}
	}
	if len(overlapping) == 0 {
		return Cursor{}, false
	}
	cursor.Position = slices.MinFunc(overlapping, func(a, b Cursor) int { return a.compare(b.Position) }).Position
	for _, other := range overlapping {
		for name, position := range other.Waiting {
			cursor.Wait(name, position)
		}
	}
	return cursor, true
}

// ParseName parses the name of an object in a cursor of Events.
func ParseName(key string) types.NamespacedName {
	namespace, name, _ := strings.Cut(key, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}
