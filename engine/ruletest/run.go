package ruletest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/trial"
)

// stage is where a test plays: clusters, an engine over them, and a clock.
type stage interface {
	hasStatus(ctx context.Context, ref object.Ref) (bool, error)
	// get gives an object as expressions see it, or nil.
	get(ctx context.Context, ref object.Ref) (map[string]any, error)
	create(ctx context.Context, ref object.Ref, body map[string]any) error
	patch(ctx context.Context, ref object.Ref, subresource string, body map[string]any) error
	delete(ctx context.Context, ref object.Ref) error

	start(ctx context.Context) error
	stop() error
	// settle returns when the engine has nothing more to do at this time.
	settle(ctx context.Context) error
	// advance moves the clock, and settles at each timer on the way.
	advance(ctx context.Context, by time.Duration) error
	now() time.Time
	// patience is how long an expectation may take to come true after the engine has settled.
	patience() time.Duration
}

// run is one playing of a test.
type run struct {
	stage   stage
	journal *journal
}

// play runs the steps up to the first that fails.
func (t *Test) play(ctx context.Context, on stage, journal *journal) []Failure {
	r := run{on, journal}
	if err := r.start(ctx); err != nil {
		return []Failure{failureAt(t.Position, "the rules do not start: %v", err)}
	}
	for i, s := range t.steps {
		if failures := r.step(ctx, s); len(failures) > 0 {
			for j := range failures {
				failures[j].Step, failures[j].StepName = i+1, s.name
			}
			return failures
		}
	}
	return nil
}

func (r run) start(ctx context.Context) error {
	if err := r.stage.start(ctx); err != nil {
		return err
	}
	return r.stage.settle(ctx)
}

func (r run) step(ctx context.Context, s *step) []Failure {
	before := map[object.Ref]map[string]any{}
	for _, e := range s.expect {
		var err error
		if before[e.ref], err = r.stage.get(ctx, e.ref); err != nil {
			return []Failure{failureAt(e.at, "%v", err)}
		}
	}
	r.journal.begin(s.stubs)
	if failures := r.change(ctx, s); failures != nil {
		return failures
	}
	for deadline := time.Now().Add(r.stage.patience()); ; {
		if failures := r.journal.unexpected(s); len(failures) > 0 {
			return failures
		}
		failures := r.check(ctx, s, before)
		if len(failures) == 0 || !time.Now().Before(deadline) {
			return failures
		}
		if err := r.stage.settle(ctx); err != nil {
			return []Failure{failureAt(s.at, "%v", err)}
		}
	}
}

// change makes a step's moves. After restart, the engine is down for the rest of them.
func (r run) change(ctx context.Context, s *step) []Failure {
	for _, m := range s.moves {
		if err := r.move(ctx, s, m); err != nil {
			return []Failure{failureAt(m.at, "%v", err)}
		}
	}
	if slices.ContainsFunc(s.moves, func(m move) bool { return m.restart }) {
		if err := r.start(ctx); err != nil {
			return []Failure{failureAt(s.at, "the rules do not start again: %v", err)}
		}
	}
	return nil
}

func (r run) move(ctx context.Context, s *step, m move) error {
	switch {
	case m.restart:
		return r.stage.stop()
	case m.advance > 0:
		return r.stage.advance(ctx, m.advance)
	case m.delete:
		if err := r.stage.delete(ctx, m.ref); err != nil {
			return fmt.Errorf("cannot delete %s: %w", m.ref, err)
		}
		return r.stage.settle(ctx)
	}
	body, err := r.render(ctx, s, m.give)
	if err != nil {
		return err
	}
	if err := r.give(ctx, m.ref, body.(map[string]any)); err != nil {
		return fmt.Errorf("cannot give %s: %w", m.ref, err)
	}
	return nil
}

// give makes an object, with its namespace, or merges into the one that is there.
// The engine settles after each write, so that every run sees the same states.
func (r run) give(ctx context.Context, ref object.Ref, body map[string]any) error {
	if err := r.needNamespace(ctx, ref); err != nil {
		return err
	}
	existing, err := r.stage.get(ctx, ref)
	if err != nil {
		return err
	}
	hasStatus, err := r.stage.hasStatus(ctx, ref)
	if err != nil {
		return err
	}
	status, stated := body["status"]
	if stated = stated && hasStatus; stated {
		delete(body, "status")
	}
	switch {
	case existing == nil:
		err = r.create(ctx, ref, body)
	case len(body) > 0 || !stated:
		err = r.stage.patch(ctx, ref, "", body)
	}
	if err == nil {
		err = r.stage.settle(ctx)
	}
	if err != nil || !stated {
		return err
	}
	if err := r.stage.patch(ctx, ref, "status", map[string]any{"status": status}); err != nil {
		return err
	}
	return r.stage.settle(ctx)
}

func (r run) needNamespace(ctx context.Context, of object.Ref) error {
	if of.Namespace == "" {
		return nil
	}
	ref := coreRef("Namespace", of.Cluster, "", of.Namespace)
	if existing, err := r.stage.get(ctx, ref); err != nil || existing != nil {
		return err
	}
	return r.give(ctx, ref, map[string]any{})
}

// create gives a new namespace the account without which a server admits no Pod, unless its controller is first.
func (r run) create(ctx context.Context, ref object.Ref, body map[string]any) error {
	if err := r.stage.create(ctx, ref, body); err != nil || ref.Kind != coreRef("Namespace", "", "", "").Kind {
		return err
	}
	err := r.stage.create(ctx, coreRef("ServiceAccount", ref.Cluster, ref.Name, "default"), map[string]any{})
	if apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

func coreRef(kind, cluster, namespace, name string) object.Ref {
	return object.Ref{Cluster: cluster, Kind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: namespace, Name: name}
}

// env gives a step's expressions the objects as they are now.
func (r run) env(ctx context.Context, s *step) (expression.Env, error) {
	objects, statusless := map[string]any{}, map[schema.GroupVersionKind]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.reads)) {
		ref := s.reads[name]
		value, err := r.stage.get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		hasStatus, err := r.stage.hasStatus(ctx, ref)
		if err != nil {
			return nil, err
		}
		objects[name], statusless[ref.Kind] = value, !hasStatus
	}
	return trial.Env(expression.Values{objectsVariable: objects}, r.stage.now(), statusless), nil
}

func (r run) render(ctx context.Context, s *step, value any) (any, error) {
	env, err := r.env(ctx, s)
	if err != nil {
		return nil, err
	}
	return render(value, env)
}
