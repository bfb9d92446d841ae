package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Effect is what would happen to an object.
type Effect string

// The effects. Send is an HTTP request. AtRisk is an object that may be lost, because the dry run could not show
// that it survives. Undecided is a change that the engine may or may not make, and that the plan cannot tell.
const (
	Create   Effect = "create"
	Update   Effect = "update"
	Adopt    Effect = "adopt"
	Patch    Effect = "patch"
	Revert   Effect = "revert"
	Status   Effect = "status"
	Replace  Effect = "replace"
	Delete   Effect = "delete"
	Evict    Effect = "evict"
	Finalize Effect = "finalize"
	Send     Effect = "send"
	AtRisk   Effect = "at risk"

	Undecided Effect = "unknown"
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

// Destroys reports whether an object that has this effect is lost.
func (e Effect) Destroys() bool { return e == Replace || e == Delete || e == Evict || e == Finalize }

// Name identifies an object in a report.
type Name struct {
	Cluster    string `json:"cluster,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func nameOf(ref object.Ref) Name {
	apiVersion, kind := ref.Kind.ToAPIVersionAndKind()
	return Name{Cluster: ref.Cluster, APIVersion: apiVersion, Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
}

// String formats the name as object.Ref does.
func (n Name) String() string {
	ref := object.Ref{Cluster: n.Cluster, Namespace: n.Namespace, Name: n.Name}
	ref.Kind.Kind = n.Kind
	return ref.String()
}

// Change is one thing that a pass would do. It holds no Secret value.
type Change struct {
	Effect Effect `json:"effect"`
	Object Name   `json:"object"`
	// Parent is the watched object whose pass makes the change.
	Parent Name    `json:"parent,omitzero"`
	Action string  `json:"action,omitempty"`
	Detail string  `json:"detail,omitempty"`
	Diff   []Field `json:"diff,omitempty"`
	// Held is true if the delete guard keeps the change waiting until someone approves it.
	Held bool `json:"held,omitempty"`
	// Untried is true if a server-side dry run was asked for, and the API server cannot judge this change.
	Untried bool `json:"untried,omitempty"`

	// ref is the unversioned and unredacted reference of Object, by which changes are counted.
	ref object.Ref
	// uid is that of the object before the change, if the change destroys it.
	uid types.UID
}

// Notes returns what there is to say about a change besides its effect and its diff.
func (c Change) Notes() (notes []string) {
	if c.Detail != "" {
		notes = append(notes, c.Detail)
	}
	if c.Held {
		notes = append(notes, "held by the delete guard")
	}
	if c.Untried {
		notes = append(notes, "not tried on the API server")
	}
	return notes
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
