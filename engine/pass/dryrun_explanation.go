package pass

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// Explanation says why a dry run did what it did.
type Explanation struct {
	// Object is the watched object as the pass found it, or nil.
	Object *object.Object
	// Source is the query of the entry of watch that selects the object, or nil.
	Source *object.Query
	// Unselected names the filters of watch that the object fails, if no entry selects it.
	Unselected string
	// Match holds the values that decided the rule's match.
	Match   []expression.Fact
	Lookups []LookupResult
	Actions []ActionResult
	// Decided is true if the pass found out whether the object matches.
	Decided bool
	// Finalizing is true if the pass ran the rule's finalizer.
	Finalizing bool
	// Unknown is true if the pass stopped at something that its world could not tell it.
	Unknown bool
	// Transient is true if the pass stopped for a cause outside the rule and its inputs.
	Transient bool
	// Unrendered lists the existing children that the pass did not render before it stopped.
	// Children with reclaim: keep are left out, as the engine never deletes them.
	Unrendered []UnrenderedChild
	// SimulateRemaining runs the actions that the pass did not reach. It may be called once.
	SimulateRemaining func() Remaining
	// Shared returns what the pass says about shared children, with what SimulateRemaining has rendered.
	Shared func() SharedUse
	// Redact removes from a text the Secret values that the pass met.
	Redact func(string) string
}

// UnrenderedChild is an existing child that a pass did not render.
type UnrenderedChild struct {
	Ref    object.Ref
	Action string
	// Shown is Ref without a Secret value. It is set only for a shared child.
	Shown object.Ref
	// Prunable is true if the child is deleted as soon as a complete pass does not render it.
	Prunable bool
}

// LookupResult is the outcome of one look-up.
type LookupResult struct {
	Name string
	// Query is nil if one of the look-up's filters was nil or empty, so that it found nothing.
	Query *object.Query
	Found []object.Ref
}

// NotReached is the outcome of an action that comes after the one at which the pass stopped.
const NotReached = "not reached"

// ActionResult is the outcome of one action.
type ActionResult struct {
	Action *rules.Action
	// Outcome is "done", "skipped", "withheld", "waiting", "failed" or NotReached.
	Outcome string
	Message string
	// Facts holds the values that decided the action's when or wait.
	Facts []expression.Fact
	// HeldBack is true if an item of the action's group has stopped before it.
	HeldBack bool
}

// Selecting returns the entry of watch that selects the object of an explanation, or nil.
func (r *Reconciler) Selecting(x *Explanation) *rules.Source {
	for i := range r.sources {
		if x.Source == &r.sources[i] {
			return r.rule.Watch[i]
		}
	}
	return nil
}

// explainer fills in an Explanation as the pass goes. Without one, its methods do nothing.
type explainer struct {
	*passContext
	explanation *Explanation
	// withheld lists the children that the running action leaves out of date, because its update is false.
	withheld []object.Ref
	// madeBefore counts the once children that the running action does not make again.
	madeBefore int
	// changesShared is true if the running action changes a shared child that exists.
	changesShared bool
}

func (x *explainer) isExplaining() bool { return x.explanation != nil }

func (x *explainer) noteWithheld(child object.Ref) { x.withheld = append(x.withheld, child) }

func (x *explainer) describeWithheld() string {
	text := "the update of " + slices.MinFunc(x.withheld, object.Ref.Compare).String()
	if len(x.withheld) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(x.withheld)-1)
	}
	return x.secrets.Text(text + " is withheld, because update is false")
}

// noteSource records the entry of watch that selects the object, or why none does.
func (x *explainer) noteSource(source *rules.Source, e *env) {
	if x.explanation == nil {
		return
	}
	if source != nil {
		x.explanation.Source = &x.sources[slices.Index(x.rule.Watch, source)]
		if x.options.Explain && x.rule.Match != nil {
			x.explanation.Match = x.rule.Match.Explain(e)
		}
		return
	}
	var refusals []string
	for _, query := range x.sources {
		if query.Kind.GroupKind() == x.Ref.Kind.GroupKind() {
			refusals = append(refusals, query.ExplainMismatch(x.parent, namespaceLabels(x.ctx, x.World, new(error))))
		}
	}
	x.explanation.Unselected = cmp.Or(strings.Join(refusals, "; "), "the rule does not watch "+x.Ref.Kind.Kind)
}

func (x *explainer) noteLookup(lookup *rules.Lookup, query *object.Query, found []*object.Object) {
	if x.explanation == nil {
		return
	}
	result := LookupResult{Name: lookup.Name, Query: query}
	for _, o := range found {
		result.Found = append(result.Found, o.Ref)
	}
	isEarlier := func(l LookupResult) bool { return l.Name == lookup.Name }
	x.explanation.Lookups = append(slices.DeleteFunc(x.explanation.Lookups, isEarlier), result)
}

func (x *explainer) noteAction(run *actionRun, err error, e *env) {
	if x.explanation == nil {
		return
	}
	result := ActionResult{Action: run.Action, Outcome: "done", HeldBack: run.heldBack}
	switch reason, _ := classify(err); {
	case reason == Waiting:
		result.Outcome, result.Message = "waiting", x.message(err)
	case err != nil:
		result.Outcome, result.Message = "failed", x.message(err)
	case len(run.items) == 0 && run.heldBack:
		result.Outcome = NotReached
	case run.skippedBy != nil:
		result.Outcome, result.Message = "skipped", fmt.Sprintf("%s.when: %s", run.skippedBy.Name, run.skippedBy.When)
	case len(run.items) == 0:
		result.Outcome = "skipped"
	case x.madeBefore > 0:
		result.Message = fmt.Sprintf("once: %d made before and deleted since, and not made again", x.madeBefore)
	case len(x.withheld) > 0:
		result.Outcome, result.Message = "withheld", x.describeWithheld()
	case x.changesShared:
		result.Message = "shared: the child changes only if no other parent renders it as it is; windvane plan shows that"
	}
	x.withheld, x.madeBefore, x.changesShared = nil, 0, false
	switch {
	case !x.options.Explain:
	case run.skippedBy != nil:
		result.Facts = run.skippedBy.When.Explain(e)
	case run.Repeats():
	case run.Wait != nil && len(run.items) > 0:
		result.Facts = run.Wait.Until.Explain(e)
	case run.When != nil:
		result.Facts = run.When.Explain(e)
	}
	x.explanation.Actions = append(x.explanation.Actions, result)
}

// noteUnreached records the actions that the pass did not reach, and the children that it did not render.
func (x *explainer) noteUnreached(inv *inventory) {
	actions := x.rule.Actions
	if x.finalizing {
		actions = x.finalizerActions()
	}
	for _, action := range actions {
		if !slices.ContainsFunc(x.explanation.Actions, func(r ActionResult) bool { return r.Action == action }) {
			x.explanation.Actions = append(x.explanation.Actions, ActionResult{Action: action, Outcome: NotReached})
		}
	}
	for _, c := range inv.sorted() {
		if inv.isUnwanted(c) && !isTerminating(c.Object) {
			unrendered := UnrenderedChild{Ref: c.Ref, Action: c.mark.Action, Prunable: c.mark.Reclaim == marks.Delete}
			x.explanation.Unrendered = append(x.explanation.Unrendered, unrendered)
		}
	}
}
