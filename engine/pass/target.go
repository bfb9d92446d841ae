package pass

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// patcher runs the actions that have a target: patch, jsonPatch and delete.
// A target is an existing object that the pass has read, and need not be a child.
type patcher struct {
	*passContext
	eval      *evaluator
	writer    *writer
	inventory *inventory
	guard     *guardClient
	// lookupReads is the fields that the rule reads or patches of any looked-up object. It is nil until it is needed.
	lookupReads *fields.Set
}

// isTarget reports whether a patch or a delete may act on the children of an action, which
// it may also find by a look-up.
func (r *Reconciler) isTarget(action *rules.Action) bool {
	mayHoldChild := func(root expression.Root) bool {
		if root.Variable != "related" {
			return root.Variable == "actions" && root.Member == action.Name
		}
		kind := r.rule.Related[root.Member].Kind.GroupKind()
		return action.Child.AnyKind ||
			slices.ContainsFunc(action.Child.Kinds, func(k schema.GroupVersionKind) bool { return k.GroupKind() == kind })
	}
	for _, other := range r.actions {
		if slices.ContainsFunc(other.Reaches, mayHoldChild) {
			return true
		}
	}
	return false
}

// readsAfterPatch returns the fields that the pass needs of a target that it has patched, or nil for all of them.
// The pass holds each response until it ends, and a bulk patch of one label must not keep every object whole.
func (pt *patcher) readsAfterPatch(target *object.Object) *fields.Set {
	if pt.isParentUID(target.UID) || target.Annotations.Has(marks.ChildAnnotation) {
		return nil
	}
	if pt.lookupReads == nil {
		pt.lookupReads = fields.Of()
		for _, lookup := range pt.rule.Related {
			pt.lookupReads = fields.Union(pt.lookupReads, lookup.Reads)
		}
	}
	return pt.lookupReads
}

// targetFunc changes one target.
type targetFunc func(target *object.Object) error

// eachTarget calls render for each item of an action that has targets, and then the function
// it returns for each of them.
func (pt *patcher) eachTarget(run *actionRun, render func(*env) (targetFunc, error)) {
	var tasks []task
	run.each(func(e *env) error {
		targets, err := pt.targetsOf(run.Action, e)
		if err != nil || len(targets) == 0 {
			return err
		}
		change, err := render(e)
		if err != nil {
			return err
		}
		for _, target := range targets {
			tasks = append(tasks, pt.taskFor(run, e, target, change))
		}
		return nil
	})
	pt.writer.runTasks(tasks, &run.errs)
}

// taskFor returns the task that changes a target as the pass last wrote it, unless the pass has deleted it.
func (pt *patcher) taskFor(run *actionRun, e *env, target *object.Object, change targetFunc) task {
	return task{ref: target.Ref, do: func() error {
		if newest := pt.writer.newest(target); newest != nil {
			return run.blame(e, change(newest))
		}
		return nil
	}}
}

// targetsOf evaluates an action's target. It accepts only objects exactly as the pass read them,
// so that an expression cannot make up a reference to an object that the rule has not looked at.
func (pt *patcher) targetsOf(action *rules.Action, e *env) (targets []*object.Object, _ error) {
	value, err := action.Target.Eval(e)
	if err != nil {
		return nil, prefix("target", err)
	}
	cluster, err := pt.eval.cluster(action.Cluster, e)
	if err != nil {
		return nil, err
	}
	items := merge.AsList(value)
	if err := pt.memory.Allocate(len(items) * bytesPerItem); err != nil {
		return nil, err
	}
	for _, item := range items {
		target := pt.eval.objectOf(item)
		switch {
		case target == nil && expression.IsStandIn(item):
			continue
		case target == nil:
			return nil, errors.New("the target must be object, or objects from related or actions, as they were read")
		case action.Cluster != nil && target.Cluster != cluster:
			return nil, fmt.Errorf("the target %s is not in cluster %s", target.Ref, cluster)
		}
		targets = append(targets, target)
	}
	return targets, nil
}
