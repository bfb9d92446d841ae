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
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/trial"
)

// environment is what a test runs against: clusters, an engine and a clock. Like controller-runtime's envtest and fake
// client, one implementation uses real API servers and the other none.
type environment interface {
	hasStatus(ctx context.Context, ref object.Ref) (bool, error)
	// get returns an object as expressions see it, or nil if it does not exist.
	get(ctx context.Context, ref object.Ref) (map[string]any, error)
	create(ctx context.Context, ref object.Ref, body map[string]any) error
	patch(ctx context.Context, ref object.Ref, subresource string, body map[string]any) error
	delete(ctx context.Context, ref object.Ref) error

	// SetRules replaces the rules in the engine's source.
	SetRules(desired []*rules.Rule)
	// rollout returns the stored progress of a rule's rollout, or nil.
	rollout(ctx context.Context, rule string) (*progress.Rollout, error)
	command(ctx context.Context, rule string, command progress.Command) error

	start(ctx context.Context) error
	stop() error
	// Settle returns when the engine has no more work at the current time.
	Settle(ctx context.Context) error
	// Advance moves the clock forward, and settles at each timer on the way.
	Advance(ctx context.Context, by time.Duration) error
	Now() time.Time
	// patience is how long to keep rechecking an expectation after the engine has settled.
	patience() time.Duration
}

// run is one execution of a test.
type run struct {
	environment environment
	journal     *journal
}

// play runs the steps, and stops at the first that fails.
func (t *Test) play(ctx context.Context, on environment, journal *journal) []Failure {
	r := run{environment: on, journal: journal}
	if !t.givesExistingObjects() {
		if err := r.start(ctx); err != nil {
			return []Failure{failureAt(t.Position, "the rules do not start: %v", err)}
		}
	}
	for i, s := range t.steps {
		if failures := r.step(ctx, s); len(failures) > 0 {
			for j := range failures {
				failures[j].Step = i + 1
				failures[j].StepName = s.name
			}
			return failures
		}
	}
	return nil
}

// givesExistingObjects reports whether the first step comes before the rules first run. That is how a test makes the
// objects that existing: false leaves alone.
func (t *Test) givesExistingObjects() bool {
	first := t.steps[0].changes
	return len(first) > 0 && first[0].restart && slices.ContainsFunc(t.rules, (*rules.Rule).WatchesOnlyNew)
}

func (r run) start(ctx context.Context) error {
	if err := r.environment.start(ctx); err != nil {
		return err
	}
	return r.environment.Settle(ctx)
}

func (r run) step(ctx context.Context, s *step) []Failure {
	before := map[object.Ref]map[string]any{}
	for _, e := range s.expect {
		if s.newKinds.Has(e.ref.Kind) {
			continue
		}
		var err error
		if before[e.ref], err = r.environment.get(ctx, e.ref); err != nil {
			return []Failure{failureAt(e.at, "%v", err)}
		}
	}
	r.journal.begin(s.stubs)
	if failures := r.applyChanges(ctx, s); failures != nil {
		return failures
	}
	for deadline := time.Now().Add(r.environment.patience()); ; {
		if failures := r.journal.unexpected(s); len(failures) > 0 {
			return failures
		}
		failures := r.check(ctx, s, before)
		if len(failures) == 0 || !time.Now().Before(deadline) {
			return failures
		}
		if err := r.environment.Settle(ctx); err != nil {
			return []Failure{failureAt(s.at, "%v", err)}
		}
	}
}

// applyChanges applies a step's changes in order. After a restart, the engine stays stopped for the remaining ones.
func (r run) applyChanges(ctx context.Context, s *step) []Failure {
	for _, c := range s.changes {
		if err := r.apply(ctx, s, c); err != nil {
			return []Failure{failureAt(c.at, "%v", err)}
		}
	}
	if slices.ContainsFunc(s.changes, func(c change) bool { return c.restart }) {
		if err := r.start(ctx); err != nil {
			return []Failure{failureAt(s.at, "the rules do not start again: %v", err)}
		}
	}
	return nil
}

func (r run) apply(ctx context.Context, s *step, c change) error {
	switch {
	case c.restart:
		return r.environment.stop()
	case c.advance > 0:
		return r.environment.Advance(ctx, c.advance)
	case c.rules != nil:
		r.environment.SetRules(c.rules)
		return r.environment.Settle(ctx)
	case c.verb != "":
		return r.command(ctx, c.rule, c.verb)
	case c.delete:
		if err := r.environment.delete(ctx, c.ref); err != nil {
			return fmt.Errorf("cannot delete %s: %w", c.ref, err)
		}
		return r.environment.Settle(ctx)
	}
	env, err := r.env(ctx, s)
	if err != nil {
		return err
	}
	body, err := render(c.give, env)
	if err != nil {
		return err
	}
	err = r.give(ctx, c.ref, body.(map[string]any))
	if apierrors.IsInvalid(err) && s.expectsError(err.Error()) {
		r.journal.noteRefusal(err)
	} else if err != nil {
		return fmt.Errorf("cannot give %s: %w", c.ref, err)
	}
	return nil
}

// command does what `windvane rollout` does. A command that would have no effect is an error.
func (r run) command(ctx context.Context, rule string, verb progress.Verb) error {
	stored, err := r.environment.rollout(ctx, rule)
	switch {
	case err != nil:
		return err
	case stored == nil:
		return fmt.Errorf("the rule %s has no rollout", rule)
	case !stored.Command(verb).AppliesTo(stored):
		return fmt.Errorf("there is nothing to %s: %s", verb, stored.Message(rule))
	}
	if err := r.environment.command(ctx, rule, stored.Command(verb)); err != nil {
		return err
	}
	return r.environment.Settle(ctx)
}

// give creates an object and its namespace, or merge-patches the object if it exists. The engine settles after each
// write, so that every run sees the same sequence of states.
func (r run) give(ctx context.Context, ref object.Ref, body map[string]any) error {
	if err := r.needNamespace(ctx, ref); err != nil {
		return err
	}
	existing, err := r.environment.get(ctx, ref)
	if err != nil {
		return err
	}
	hasStatus, err := r.environment.hasStatus(ctx, ref)
	if err != nil {
		return err
	}
	status, setsStatus := body["status"]
	viaSubresource := setsStatus && hasStatus
	if viaSubresource {
		delete(body, "status")
	}
	switch {
	case existing == nil:
		err = r.create(ctx, ref, body)
	case len(body) > 0 || !viaSubresource:
		err = r.environment.patch(ctx, ref, "", body)
	}
	if err == nil {
		err = r.environment.Settle(ctx)
	}
	if err != nil || !viaSubresource {
		return err
	}
	if err := r.environment.patch(ctx, ref, "status", map[string]any{"status": status}); err != nil {
		return err
	}
	return r.environment.Settle(ctx)
}

func (r run) needNamespace(ctx context.Context, of object.Ref) error {
	if of.Namespace == "" {
		return nil
	}
	ref := coreRef("Namespace", of.Cluster, "", of.Namespace)
	if existing, err := r.environment.get(ctx, ref); err != nil || existing != nil {
		return err
	}
	return r.give(ctx, ref, map[string]any{})
}

// create creates an object. In a new namespace it also creates the default ServiceAccount, without which the API
// server admits no Pod, unless the controller manager already has.
func (r run) create(ctx context.Context, ref object.Ref, body map[string]any) error {
	if err := r.environment.create(ctx, ref, body); err != nil || ref.Kind != coreRef("Namespace", "", "", "").Kind {
		return err
	}
	err := r.environment.create(ctx, coreRef("ServiceAccount", ref.Cluster, ref.Name, "default"), map[string]any{})
	if apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

func coreRef(kind, cluster, namespace, name string) object.Ref {
	return object.Ref{Cluster: cluster, Kind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: namespace, Name: name}
}

// env returns the environment for a step's expressions, with the current state of the objects that they name.
func (r run) env(ctx context.Context, s *step) (expression.Env, error) {
	objects := map[string]any{}
	statusless := map[schema.GroupVersionKind]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.reads)) {
		ref := s.reads[name]
		value, err := r.environment.get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		hasStatus, err := r.environment.hasStatus(ctx, ref)
		if err != nil {
			return nil, err
		}
		objects[name] = value
		statusless[ref.Kind] = !hasStatus
	}
	return trial.Env(expression.Values{objectsVariable: objects}, r.environment.Now(), statusless), nil
}
