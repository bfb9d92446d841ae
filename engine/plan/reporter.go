package plan

import (
	"slices"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// effects maps what a pass did to how a report shows it. Events and log lines are not shown.
var effects = map[pass.Effect]Effect{
	pass.Created:       Create,
	pass.Updated:       Update,
	pass.Recorded:      Update,
	pass.Released:      Update,
	pass.Adopted:       Adopt,
	pass.Patched:       Patch,
	pass.Reverted:      Revert,
	pass.StatusWritten: Status,
	pass.Replaced:      Replace,
	pass.Pruned:        Delete,
	pass.Deleted:       Delete,
	pass.Evicted:       Evict,
	pass.Sent:          Send,
	pass.MayReplace:    Undecided,
	pass.MayUpdate:     Undecided,
	pass.MaySend:       Undecided,
}

// reporter turns the dry runs of one rule into the parts of a report.
type reporter struct {
	rule   *rules.Rule
	signer *marks.Signer
	// secretWriters holds the actions that use a Secret value. It includes those of the running revisions, because a
	// diff also shows what they wrote.
	secretWriters []*rules.Action
	// hideBefore is true if the previous revision has used Secret values, and it is not known where it put them.
	hideBefore bool
}

// newReporter returns the reporter of a rule. running holds the revisions of it that run now.
func newReporter(rule *rules.Rule, running []*rules.Rule, signer *marks.Signer) *reporter {
	actions := rule.AllActions()
	for _, revision := range running {
		actions = append(actions, revision.AllActions()...)
	}
	actions = slices.DeleteFunc(actions, func(a *rules.Action) bool { return a.SecretPaths == nil })
	return &reporter{rule: rule, signer: signer, secretWriters: actions}
}

// changes lists what the dry run of a parent did. A child that is deleted and created again is one Replace.
func (r *reporter) changes(parent object.Ref, result pass.Result, recorder *impact.Recorder) (changes []Change) {
	replaced := map[object.Ref]int{}
	for _, done := range result.Changes {
		change, shown := r.change(done, result.Explanation, recorder.WriteOf(done.After))
		if !shown {
			continue
		}
		if i, wasReplaced := replaced[done.Ref]; wasReplaced && change.Effect == Create {
			changes[i].Diff = change.Diff
			continue
		}
		if change.Effect == Replace {
			replaced[done.Ref] = len(changes)
		}
		if change.Effect.Destroys() {
			change.uid = recorder.UIDOf(done.Ref)
		}
		change.Parent = nameOf(parent)
		changes = append(changes, change)
	}
	return changes
}

// change describes one change of a pass, and reports whether to show it. write is nil unless the change is a creation
// or an update that the recorder has kept.
func (r *reporter) change(done pass.Change, run *pass.Explanation, write *impact.Write) (Change, bool) {
	effect, known := effects[done.Effect]
	absorbed := done.After != nil && write == nil
	if !known || absorbed {
		return Change{}, false
	}
	c := Change{
		Effect: effect,
		Object: nameOf(redact.Ref(done.Ref, run.Redact)),
		Action: done.Action,
		ref:    done.Ref.Unversioned(),
	}
	if write != nil {
		mask := r.mask(write.Ref, r.appliers(write, done.Action), run.Redact)
		c.Diff = diff(write.Before, write.After, run.Object, mask)
		c.Untried = write.Untried
		if r.hideBefore {
			hideBefore(c.Diff)
		}
	}
	switch {
	case effect == Undecided:
		c.Detail = done.Detail
	case write != nil && write.Undecided:
		c.Effect, c.Detail = Undecided, "this changes only if its manifest has; the API server may have set these fields"
	case effect == Send:
		c.Detail = done.Detail
		return c, !r.rule.Named[done.Action].HTTP.IsRead()
	case effect == Status:
		// When the dry run stops at something that it cannot know, the status would only report that.
		return c, !run.Unknown
	case done.Effect == pass.Recorded:
		// Receipts and revert records are hidden annotations, so writing only those leaves no diff.
		return c, c.Diff != nil
	case done.Effect == pass.Released && run.Finalizing:
		c.Effect = Finalize
	case effect == Update && c.Diff == nil:
		c.Detail = "only the engine's own marks"
	}
	return c, true
}

// appliers names the actions whose manifests an object may reflect: the one that makes a write, and the one in the
// object's mark. It returns nil if an existing object has no valid mark, in which case any action may have applied it.
func (r *reporter) appliers(write *impact.Write, action string) []string {
	if write.Old == nil {
		return []string{action}
	}
	if mark, _ := r.signer.ReadChild(write.Old); mark != nil {
		return []string{action, mark.Action}
	}
	return nil
}

// mask returns the mask for the diff of an object. It covers every patch action, because a patch may target any
// object, and the actions that may have applied the object.
func (r *reporter) mask(ref object.Ref, appliers []string, text func(string) string) redact.Mask {
	var writers []*rules.Action
	for _, action := range r.secretWriters {
		named := appliers == nil || slices.Contains(appliers, action.Name)
		if action.Patch != nil || named && pass.MayWrite(action, world.ChildScope{Cluster: ref.Cluster, Kind: ref.Kind}) {
			writers = append(writers, action)
		}
	}
	return redact.ObjectMask(ref.Kind, writers, text)
}
