package pass

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/jsonvalue"
)

// eachTarget runs an action that changes existing objects. render prepares, for one item, what to do to each of its targets.
func (p *pass) eachTarget(s *step, render func(*env) (func(*object.Object) error, error)) {
	var tasks []task
	s.each(func(e *env) error {
		targets, err := p.targetsOf(s, e)
		if err != nil || len(targets) == 0 {
			return err
		}
		change, err := render(e)
		if err != nil {
			return err
		}
		for _, target := range targets {
			tasks = append(tasks, task{target.Ref, func() error {
				if target = p.newest(target); target == nil {
					return nil
				}
				return change(target)
			}})
		}
		return nil
	})
	p.perform(tasks, &s.faults)
}

// targetsOf evaluates target. It admits only objects that the pass has read, as it read them.
func (p *pass) targetsOf(s *step, e *env) ([]*object.Object, error) {
	value, err := s.Target.Eval(e)
	if err != nil {
		return nil, prefix("target", err)
	}
	cluster, err := p.cluster(s.Cluster, e)
	if err != nil {
		return nil, err
	}
	var targets []*object.Object
	for _, item := range asList(value) {
		target := p.viewed(item)
		switch {
		case target == nil:
			return nil, errors.New("the target must be object, or objects from related or actions, as they were read")
		case s.Cluster != nil && target.Cluster != cluster:
			return nil, fmt.Errorf("the target %s is not in cluster %s", target.Ref, cluster)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (p *pass) viewed(value any) *object.Object {
	views := p.views[types.UID(object.TextAt(value, "metadata", "uid"))]
	for i := len(views) - 1; i >= 0; i-- {
		if jsonvalue.Equal(views[i].value, value) {
			return views[i].object
		}
	}
	return nil
}
