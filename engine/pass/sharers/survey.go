package sharers

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

// survey is the part of a Registry that finds out whether all parents have had their say.
// It compares the parents that have had a pass with those in the cache, because their events may still be on the way.
type survey struct {
	// due holds the children without a sharer that have not been released, and deferred the parents that got Later.
	due      sets.Set[*child]
	deferred sets.Set[object.Ref]
	// outdated is true if a new survey may release a child, or let a deferred parent go on.
	outdated bool
	// hasSeenAll is true once a survey has found that every parent has had a pass.
	hasSeenAll bool
	// unseen holds the parents that had no pass at the last survey. incomplete holds, by namespace, those that had no
	// complete one. Both are without API versions.
	unseen     sets.Set[object.Ref]
	incomplete map[string]sets.Set[object.Ref]
}

func (s *survey) noteFirstPass(parent object.Ref) {
	if s.unseen.Has(parent) && len(s.unseen.Delete(parent)) == 0 {
		s.outdated = true
	}
}

func (s *survey) noteCompletion(parent object.Ref) {
	if others := s.incomplete[parent.Namespace]; others.Has(parent) && len(others.Delete(parent)) == 0 {
		s.outdated = true
	}
}

// Rule is what Advance needs to know about the rule.
type Rule struct {
	// Busy is true while the passes of a burst are outstanding.
	Busy bool
	// Confined is true if a parent that has a namespace can render shared children in no other.
	Confined bool
	// Parents lists the objects that the rule's watch selects. It fails unless it knows them all.
	Parents func() ([]object.Ref, error)
}

// Work is the parents that need a pass. Those of Together must be one burst for the delete guard.
type Work struct{ Alone, Together []object.Ref }

// HasWork reports whether Advance may have something to do.
func (r *Registry) HasWork() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outdated || len(r.wake) > 0
}

// Advance is called after each work item. It releases the children that no parent can want, and returns the parents
// that can now get further. After an error it must be called again, even if there is no further work item.
func (r *Registry) Advance(rule Rule) (work Work, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outdated && !rule.Busy {
		work.Together, err = r.takeSurvey(rule)
	}
	if len(r.wake) > 0 {
		work.Alone, r.wake = r.wake.UnsortedList(), sets.New[object.Ref]()
	}
	return work, err
}

// takeSurvey returns the parents that have had no pass, and the holders of the children that it has released.
func (r *Registry) takeSurvey(rule Rule) (enqueue []object.Ref, err error) {
	r.outdated = false
	due := r.due.UnsortedList()
	if len(due)+len(r.deferred) == 0 {
		return nil, nil
	}
	var parents []object.Ref
	if r.IsActive() {
		// The lock is given up, because the cache's event handlers call the registry.
		r.mu.Unlock()
		parents, err = rule.Parents()
		r.mu.Lock()
		if err != nil {
			r.outdated = true
			return nil, err
		}
	}
	enqueue = r.findIncomplete(parents)
	if r.hasSeenAll = r.hasSeenAll || len(r.unseen) == 0; r.hasSeenAll {
		r.wake, r.deferred = r.wake.Union(r.deferred), sets.New[object.Ref]()
	}
	for _, c := range due {
		if r.due.Has(c) && !r.mayBeWanted(c, rule.Confined) {
			r.due.Delete(c)
			c.released = true
			enqueue = append(enqueue, c.holder)
		}
	}
	return enqueue, nil
}

// findIncomplete fills unseen and incomplete, and returns those of some parents that have had no pass.
func (r *Registry) findIncomplete(parents []object.Ref) (unseen []object.Ref) {
	r.unseen, r.incomplete = sets.New[object.Ref](), map[string]sets.Set[object.Ref]{}
	add := func(key object.Ref) {
		if r.incomplete[key.Namespace] == nil {
			r.incomplete[key.Namespace] = sets.New[object.Ref]()
		}
		r.incomplete[key.Namespace].Insert(key)
	}
	for _, ref := range parents {
		if key := ref.Unversioned(); r.parents[key] == nil {
			unseen = append(unseen, ref)
			r.unseen.Insert(key)
			add(key)
		}
	}
	for key, p := range r.parents {
		if !p.complete {
			add(key)
		}
	}
	return unseen
}

// mayBeWanted reports whether a parent that has not completed a pass may turn out to render a child.
func (s *survey) mayBeWanted(c *child, confined bool) bool {
	if !confined || c.ref.Namespace == "" {
		return len(s.incomplete) > 0
	}
	return len(s.incomplete[""])+len(s.incomplete[c.ref.Namespace]) > 0
}
