package impact

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

// SharedLosses takes what the dry runs of all of a rule's parents say about shared children. For each of them it
// returns the children that it is the holder of, and that no parent renders.
func (e *Edit) SharedLosses(uses []pass.SharedUse) []Losses {
	rendered := sets.New[object.Ref]()
	for _, use := range uses {
		for ref := range use.Rendered {
			rendered.Insert(ref)
		}
	}
	risk := ""
	if slices.ContainsFunc(uses, func(use pass.SharedUse) bool { return !use.Complete }) {
		risk = "no parent renders it, and it goes once all have completed a pass"
	}
	lost := make([]Losses, len(uses))
	for i, use := range uses {
		for _, child := range use.Unrendered {
			unchanged := !e.changesSelection() && !e.changesChildSet(child.Action)
			if rendered.Has(child.Ref.Unversioned()) || risk != "" && unchanged {
				continue
			}
			if lost[i] == nil {
				lost[i] = Losses{}
			}
			lost[i][child.Ref.Unversioned()] = Loss{Ref: child.Shown, Action: child.Action, Risk: risk}
		}
	}
	return lost
}
