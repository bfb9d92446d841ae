package pass

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// pass is one run of a rule, or of one of its hooks, over one object.
type pass struct {
	*Runner
	ctx    context.Context
	world  World
	ref    object.Ref
	now    time.Time
	memory *memory
	hook   *hook
	trace  *Explanation

	// dry sends no request and heeds no guard. checking ends the pass if the object matches.
	dry, checking bool
	// fedItself says that nothing but the last pass's writes caused this one.
	fedItself bool
	// lenient makes a missing look-up nil.
	lenient, finalizing bool

	// object is fixed for the pass, and current follows its writes. Either is nil once the object is gone.
	object, current *object.Object
	// decided says that it is known whether the object matches.
	decided, matched bool
	// confirmed says that object agrees with a live read.
	confirmed bool

	values
	inventory *inventory
	receipts  *marks.Receipts
	secrets   secrets
	// written holds the newest state of what the pass has written, which is nil after a deletion.
	written map[types.UID]*object.Object

	// turnstile is held by the one of several parallel writes that is not waiting for the world.
	turnstile sync.Mutex
	parallel  bool

	changes []Change
	// action names the action at which the pass stopped.
	action string
	// wrote says that flow.rate has admitted the pass, and again that it changed what it had already read.
	wrote, again bool
	// echoed says that the echoes in memory are this pass's.
	echoed bool
	wakeAt time.Time
}

func (r *Runner) newPass(ctx context.Context, world World, ref object.Ref, now time.Time, m *memory) *pass {
	return &pass{Runner: r, ctx: ctx, world: world, ref: ref, now: now, memory: m}
}

func (p *pass) run() Result {
	err := p.guarded(p.reconcile)
	result := p.result(err)
	if result.Reason != Stale && result.Reason != Throttled && !p.checking {
		p.keepSustained()
	}
	p.finishTrace(err)
	return result
}

// reconcile is the pass. Its error says how it ended.
func (p *pass) reconcile() error {
	if err := p.load(); err != nil {
		return err
	}
	switch {
	case p.object == nil:
		p.decided = true
		return p.afterParent()
	case !p.object.Deleting.IsZero():
		p.decided = true
		return p.leave()
	case p.rule.Suspend:
		p.decided = true
		return stopf(Skipped, "the rule is suspended")
	case p.paused():
		p.decided = true
		return stopf(Skipped, "the object is annotated %s", marks.Paused)
	}
	matched, err := p.matches()
	if err != nil {
		return err
	}
	if p.decided, p.matched = true, matched; !matched {
		return p.leave()
	}
	if other := p.otherManager(); other != "" {
		return p.yield(other)
	}
	if p.checking {
		return nil
	}
	return p.writeStatus(p.converge())
}

// converge makes the actions true, and reclaims what they no longer ask for.
func (p *pass) converge() error {
	if err := p.holdObject(); err != nil {
		return err
	}
	if err := p.resume(); err != nil {
		return err
	}
	if err := p.runActions(p.rule.Actions); err != nil {
		return p.pruneDespite(err)
	}
	return p.prune()
}

// load finds the object. Only a live read shows that it is gone, if anything hangs on that.
func (p *pass) load() error {
	o, err := p.world.Parent(p.ctx, p.ref)
	if err != nil {
		return err
	}
	watched := p.Watches(p.ref)
	if o == nil && (!watched || !p.rule.Suspend && p.stock().needsVerdict()) {
		if o, err = p.world.Get(p.ctx, p.ref, AsRule, ""); err != nil {
			return err
		}
		p.confirmed = true
	}
	if o != nil {
		p.memory.meet(o.UID)
	}
	p.see(o)
	return nil
}

// see makes a state the object of the pass.
func (p *pass) see(o *object.Object) {
	p.object, p.current, p.vars, p.lookups = o, o, nil, nil
	p.value = p.expose(o)
	p.secrets.rule, p.secrets.object = p.rule, p.value
}

// confirm makes sure that the object is not a cache's memory of an earlier one of its name, or of one whose deletion has begun.
func (p *pass) confirm() error {
	if p.confirmed {
		return nil
	}
	live, err := p.world.Get(p.ctx, p.ref, AsRule, "")
	if err != nil {
		return err
	}
	if (live == nil) != (p.object == nil) || live != nil && (live.UID != p.object.UID || live.Deleting.IsZero() != p.object.Deleting.IsZero()) {
		return stalef("%s has changed", p.ref)
	}
	if live != nil && p.wary() && live.ResourceVersion != p.object.ResourceVersion {
		return stalef("%s has changed", p.ref)
	}
	p.confirmed = true
	return nil
}

// wary reports whether a child may be the work of an earlier leader, for a state of the object that the cache has yet to show.
func (p *pass) wary() bool {
	return !p.dry && p.hook == nil && p.now.Before(p.options.CacheMayBeStaleUntil)
}

func (p *pass) paused() bool {
	return p.rule.Pausable && p.object != nil && p.object.Annotations.Get(marks.Paused) == "true"
}

// result gives the outcome of an error, as far as the pass has come.
func (p *pass) result(err error) Result {
	result := Result{Matched: p.matched, WakeAt: p.wakeAt, Changes: p.changes, Explanation: p.trace}
	if result.Reason, result.retry = classify(err); err != nil {
		result.Message, result.Action = p.message(err), p.action
	}
	return result
}

func (p *pass) note(change Change) { p.changes = append(p.changes, change) }

func (p *pass) wake(at time.Time) { p.wakeAt = earliest(p.wakeAt, at) }
