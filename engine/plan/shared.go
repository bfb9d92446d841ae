package plan

import (
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

// resolveShared corrects the dry runs of all parents for the children that they share. Each dry run has acted as if its
// parent were the only one, and none has pruned such a child.
func (p *rulePlanner) resolveShared(parents []parentPlan) {
	writers := writersOfShared(parents)
	uses := make([]pass.SharedUse, len(parents))
	for i := range parents {
		uses[i] = parents[i].shared
		parents[i].dropSharedChanges(writers)
	}
	if p.rule.Suspend {
		return
	}
	for i, lost := range p.edit.SharedLosses(uses) {
		parents[i].changes = append(parents[i].changes, parents[i].changesOf(lost, Delete)...)
		if p.plan.Edit != Unchanged && parents[i].lost != nil {
			maps.Copy(parents[i].lost, lost)
		}
	}
}

// writersOfShared returns, for each shared child, the parent whose rendering it gets: one that renders it as it is, or
// else the first.
func writersOfShared(parents []parentPlan) map[object.Ref]*parentPlan {
	writers, settled := map[object.Ref]*parentPlan{}, map[object.Ref]bool{}
	for i := range parents {
		changed := map[object.Ref]bool{}
		for _, c := range parents[i].changes {
			changed[c.ref] = true
		}
		for ref := range parents[i].shared.Rendered {
			if writers[ref] == nil || !settled[ref] && !changed[ref] && parents[i].shared.Complete {
				writers[ref], settled[ref] = &parents[i], !changed[ref] && parents[i].shared.Complete
			}
		}
	}
	return writers
}

// dropSharedChanges drops the parent's changes to the shared children that another one writes. If it renders one
// differently, its pass stops with a conflict.
func (p *parentPlan) dropSharedChanges(writers map[object.Ref]*parentPlan) {
	p.changes = slices.DeleteFunc(p.changes, func(c Change) bool {
		own, renders := p.shared.Rendered[c.ref]
		writer := writers[c.ref]
		if !renders || writer == p {
			return false
		}
		if own.Digest != writer.shared.Rendered[c.ref].Digest {
			message := fmt.Sprintf("%s: %s is shared with %s, which renders it differently", c.Action, c.Object, writer.ref)
			p.stop = &Stop{Parent: c.Parent, Reason: string(pass.Conflict), Message: message}
			delete(p.lost, c.ref)
		}
		return true
	})
}
