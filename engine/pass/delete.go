package pass

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

// delete deletes or evicts the targets, each only if it is as the pass saw it.
func (p *pass) delete(s *step) {
	p.eachTarget(s, func(*env) (func(*object.Object) error, error) {
		return func(target *object.Object) error { return p.deleteTarget(s, target) }, nil
	})
}

func (p *pass) deleteTarget(s *step, target *object.Object) error {
	if !target.Deleting.IsZero() {
		return nil
	}
	change := Change{Effect: Deleted, Action: s.Name}
	if s.Delete.Evict {
		if change.Effect = Evicted; target.Kind.GroupKind() != (schema.GroupKind{Kind: "Pod"}) {
			return fmt.Errorf("%s cannot be evicted: it is no Pod", target.Ref)
		}
	}
	after, err := p.remove(change, target, s.Delete.Evict)
	if s.Delete.Evict && apierrors.IsTooManyRequests(err) {
		return &stop{Waiting, err, retry{wanted: true, transient: true}}
	}
	if err == nil {
		p.childChanged(target, after)
	}
	return err
}
