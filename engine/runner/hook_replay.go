package runner

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

// Replay is one run through the past events of a watch, which fills the gaps that the backlog has room for. Its user
// watches from Version, and shows it each event and bookmark until it is Done. One goroutine may use it at a time.
type Replay struct {
	// Watch says what to watch.
	Watch object.Progress

	runner *Runner
	stream *stream
	// version is how far the replay has come, and target how far it must come before it can be done.
	version, target string
	// gaps is the number of gaps that it is filling.
	gaps int
}

// Gap describes the events that a replay wants, of one object or of all.
type Gap struct {
	// Name is that of the object. It is zero for the gap that all objects without one of their own share.
	Name types.NamespacedName
	// From is the last position whose events are not wanted.
	From checkpoint.Position
	// Old is the object as it was there, if HasOld is true. It is nil if the object did not exist.
	Old    *object.Object
	HasOld bool
}

func (g *gap) describe(name types.NamespacedName) Gap {
	return Gap{Name: name, From: g.from, Old: g.old, HasOld: g.hasOld}
}

// ReplayWanted is signalled when Replays may return something. It is nil before Resume.
func (r *Runner) ReplayWanted() <-chan struct{} { return r.store.streams.wake }

// Replays begins a replay of each watch that needs one and has none. The caller must End each.
func (r *Runner) Replays() (replays []*Replay) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	for _, s := range r.store.streams.byID {
		if s.replay != nil || s.live.Version == "" {
			continue
		}
		p := &Replay{Watch: s.watch, runner: r, stream: s}
		for name, g := range s.allGaps {
			ref := object.Ref{Kind: s.watch.Resource.Kind, Namespace: name.Namespace, Name: name.Name}
			// Waiting until the backlog is half empty makes for few and long replays.
			if g.isOpen() && (g == s.gap || r.store.backlog.hasRoom(ref, 2)) {
				g.replay = p
			}
		}
		if p.rewind(); p.gaps > 0 {
			s.replay = p
			replays = append(replays, p)
		}
	}
	return replays
}

// rewind lets go of the gaps that are filled, and goes to the oldest of the others. The caller holds the lock.
func (p *Replay) rewind() {
	p.version, p.target, p.gaps = "", "", 0
	for _, g := range p.stream.allGaps {
		if g.replay != p {
			continue
		}
		if !g.isOpen() {
			g.replay = nil
			continue
		}
		if p.gaps == 0 || object.IsNewer(p.version, g.from.Version) {
			p.version = g.from.Version
		}
		if p.gaps == 0 || object.IsNewer(g.until, p.target) {
			p.target = g.until
		}
		p.gaps++
	}
}

// Version returns the resourceVersion from which to watch.
func (p *Replay) Version() string { return p.version }

// Done reports whether nothing more is wanted.
func (p *Replay) Done() bool { return p.gaps == 0 }

// Wants returns the gap in which an object's event at a resourceVersion falls, if the replay is to deliver that event.
func (p *Replay) Wants(o *object.Object, version string) (_ Gap, wanted bool) {
	p.runner.store.mu.Lock()
	defer p.runner.store.mu.Unlock()
	g := p.wanting(o.Ref, version)
	if g == nil {
		return Gap{}, false
	}
	if g == p.stream.gap {
		return g.describe(types.NamespacedName{}), true
	}
	return g.describe(nameOf(o.Ref)), true
}

func (p *Replay) wanting(ref object.Ref, version string) *gap {
	g := p.stream.gapOf(nameOf(ref))
	if g == nil || g.replay != p || !object.IsNewer(version, g.from.Version) {
		return nil
	}
	if object.IsNewer(p.version, g.from.Version) {
		g.from.Version = p.version
	}
	return g
}

// NeedsOld reports whether an update to this state can have a hook, which then needs the state before.
func (p *Replay) NeedsOld(o *object.Object, namespaces object.NamespaceLabels) bool {
	r := p.runner.runnerOf(o)
	hooks := r.rule.Hooks
	mayRequestPass := len(hooks[rules.Generic]) > 0 && o.Annotations.Has(marks.RequestedAt)
	return (len(hooks[rules.Modified]) > 0 || mayRequestPass) && r.Source(o, namespaces) != nil
}

// Deliver queues the hooks of an event that the replay Wants, and reports whether its object must be enqueued. If the
// backlog is full, the object's events are left for a later replay.
func (p *Replay) Deliver(e Event, now time.Time) (enqueue bool) {
	r, st := p.runner, p.runner.store
	var hooks []*hook
	for _, each := range r.runners() {
		hooks = append(hooks, each.hooksFor(e, now)...)
	}
	ref := r.Key(e.object().Ref)
	var loss string
	st.mu.Lock()
	if g := p.wanting(ref, e.Position.Version); g != nil {
		if len(hooks) > 0 {
			enqueue, loss = st.queueOrOpenGap(p.stream, ref, e, g.from, hooks)
		}
		g.forget(st.backlog.budget)
		if g != p.stream.gap && p.stream.gapOf(nameOf(ref)) != g {
			p.gaps-- // A new gap has taken its place.
		}
	}
	st.mu.Unlock()
	if loss != "" {
		r.reportLoss(ref, loss)
	}
	return enqueue
}

// Advance notes that every event up to a resourceVersion has been delivered.
func (p *Replay) Advance(version string) {
	p.runner.store.mu.Lock()
	defer p.runner.store.mu.Unlock()
	if object.IsNewer(version, p.version) {
		p.version = version
	}
	// Gaps of single objects may be many, so they catch up only when the replay may be done.
	if p.stream.gap != nil {
		p.catchUp(p.stream.gap)
	}
	if !object.IsNewer(p.target, p.version) {
		p.catchUpAll()
		p.rewind()
	}
}

func (p *Replay) catchUp(g *gap) {
	if g.replay == p && object.IsNewer(p.version, g.from.Version) {
		g.from.Version = p.version
	}
}

func (p *Replay) catchUpAll() {
	for _, g := range p.stream.allGaps {
		p.catchUp(g)
	}
}

// Oldest takes the replay to the beginning of the oldest gap that is still open, and returns
// that gap. If the API server no longer has the events since then, the caller delivers what
// it can find out in other ways, and then calls Skip.
func (p *Replay) Oldest() (_ Gap, found bool) {
	p.runner.store.mu.Lock()
	defer p.runner.store.mu.Unlock()
	p.catchUpAll()
	p.rewind()
	for name, g := range p.stream.allGaps {
		if g.replay == p && g.from.Version == p.version {
			return g.describe(name), true
		}
	}
	return Gap{}, false
}

// Skip moves the beginning of a gap to a resourceVersion, and goes on with the oldest gap that is left.
func (p *Replay) Skip(name types.NamespacedName, version string, now time.Time) {
	p.runner.store.mu.Lock()
	defer p.runner.store.mu.Unlock()
	for other, g := range p.stream.allGaps {
		if other == name && g.replay == p {
			g.from = checkpoint.At(version, now)
			g.forget(p.runner.store.backlog.budget)
			// A list that is older than the gap's end comes from an etcd that has been restored.
			if !object.IsNewer(version, p.version) {
				g.until = version
			}
			break
		}
	}
	p.runner.store.streams.activity++
	p.rewind()
}

// ReportLoss tells the runner's user that some events cannot be replayed. The reference is
// zero if they are not those of one object.
func (p *Replay) ReportLoss(ref object.Ref, message string) { p.runner.reportLoss(ref, message) }

// End ends the replay, whether or not it is Done.
func (p *Replay) End() {
	st := p.runner.store
	st.mu.Lock()
	defer st.mu.Unlock()
	p.catchUpAll()
	for _, g := range p.stream.allGaps {
		g.replay = nil
	}
	p.stream.replay = nil
	p.stream.closeGaps(st.backlog.budget)
	st.streams.wakeIfBehind()
}
