package pass

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// delete deletes or evicts the targets of an action. The server refuses if one has changed since the pass read it.
func (pt *patcher) delete(run *actionRun) {
	var targets []*object.Object
	var items []*env
	run.each(func(e *env) error {
		ofItem, err := pt.targetsOf(run.Action, e)
		for _, target := range ofItem {
			targets, items = append(targets, target), append(items, e)
		}
		return err
	})
	refused, err := pt.guard.checkTargets(run.Action, targets)
	run.errs.add(err)
	deleteTarget := func(o *object.Object) error { return pt.deleteTarget(run.Action, o) }
	var tasks []task
	for i, target := range targets {
		if !refused.Has(target.UID) {
			tasks = append(tasks, pt.taskFor(run, items[i], target, deleteTarget))
		}
	}
	pt.writer.runTasks(tasks, &run.errs)
}

func (pt *patcher) deleteTarget(action *rules.Action, target *object.Object) error {
	if isTerminating(target) {
		return nil
	}
	change := Change{Effect: Deleted, Action: action.Name}
	if action.Delete.Evict {
		if target.Kind.GroupKind() != (schema.GroupKind{Kind: "Pod"}) {
			return fmt.Errorf("%s cannot be evicted: it is no Pod", target.Ref)
		}
		change.Effect = Evicted
	}
	after, err := pt.writer.delete(change, target)
	if action.Delete.Evict && apierrors.IsTooManyRequests(err) {
		// A PodDisruptionBudget forbids the eviction for now.
		return transientStop(Waiting, err, 0)
	}
	if err == nil {
		pt.inventory.noteTargetChanged(target, after)
	}
	return err
}
