// Package replay fetches the events that a rule's hooks have missed: those since the last
// leader's checkpoint, and those that did not fit the backlog. It reads them from the API
// server, with a short watch from an earlier resourceVersion. It also keeps the checkpoints.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/runner"
)

const (
	// The API server sends a bookmark two seconds before a watch ends. That is how a replay learns that it has caught up.
	watchSeconds = 3
	// watchGrace is how long after that a watch is given up whose connection has gone silent.
	watchGrace = 30 * time.Second
	// minPause is the least time between two searches for gaps, and between two watches of one replay.
	minPause = 20 * time.Millisecond
	// maxPause limits the backoff of a replay that fails or makes no progress.
	maxPause = 15 * time.Second
)

// Replayer runs the replays of one revision of a rule.
type Replayer struct {
	Runner *runner.Runner
	Pool   *clusters.Pool
	// Enqueue adds a parent to the work queue.
	Enqueue func(ref object.Ref, fresh bool)
	// CaughtUp is called when a replay has delivered all its events.
	CaughtUp func()
	Now      func() time.Time
	Log      *slog.Logger
}

// Run starts replays whenever the runner wants them. It returns once ctx is done and they have ended.
func (r *Replayer) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for wakeup.Sleep(ctx, minPause) {
		for _, replay := range r.Runner.Replays() {
			running.Go(func() {
				r.complete(ctx, replay)
				if ctx.Err() == nil {
					r.CaughtUp()
				}
			})
		}
		select {
		case <-r.Runner.ReplayWanted():
		case <-ctx.Done():
		}
	}
}

// complete watches until a replay is done, and retries whatever fails.
func (r *Replayer) complete(ctx context.Context, replay *runner.Replay) {
	defer replay.End()
	s := &fetcher{Replayer: r, replay: replay, states: objects{}, namespaces: map[string]labels.Labels{}}
	pause, warned := minPause, false
	for {
		before, began := replay.Version(), time.Now()
		err := s.attempt(ctx)
		if replay.Done() || ctx.Err() != nil {
			return
		}
		if err != nil && !warned {
			warned = true
			r.Log.Warn("cannot replay missed events yet", "kind", replay.Watch.Resource.Kind.Kind, "error", err)
		}
		pause = nextPause(pause, replay.Version() != before, time.Since(began), err)
		if !wakeup.Sleep(ctx, pause) {
			return
		}
	}
}

// nextPause returns the pause after an attempt. A watch that has run its time in silence is no failure: a kind without
// a watch cache, such as Event, gets no bookmarks, and the hooks of its next event wait for the replay.
func nextPause(last time.Duration, advanced bool, took time.Duration, err error) time.Duration {
	if advanced || err == nil && took >= watchSeconds*time.Second {
		return minPause
	}
	return min(2*last, maxPause)
}

// fetcher gets the events of one replay from the API server.
type fetcher struct {
	*Replayer
	replay *runner.Replay
	server server
	// states holds the last state of the objects whose events were delivered, if a hook can need it.
	states objects
	// namespaces holds the labels of the namespaces that have been read, and nil for one whose labels are lost.
	namespaces map[string]labels.Labels
}

// objects holds objects of one kind by name.
type objects map[types.NamespacedName]*object.Object

// attempt runs one watch. If the API server no longer has its events, it recovers what it can of the oldest gap.
func (s *fetcher) attempt(ctx context.Context) error {
	if _, found := s.replay.Oldest(); !found {
		return nil
	}
	rule := s.Runner.Rule()
	connection, err := s.Pool.Connect(ctx, "", clusters.User(rule))
	if err != nil {
		return err
	}
	var projection object.Projection
	for _, revision := range s.Runner.Revisions() {
		projection = projection.Union(pass.ParentProjection(revision))
	}
	s.server = server{
		client: connection.Client,
		watch:  s.replay.Watch,
		codec:  wire.Codec{Kind: s.replay.Watch.Resource.Kind, Projection: projection},
	}
	return s.watchOrRecover(ctx)
}

// watchOrRecover is the part of attempt that talks to the API server. A recovery that fails ends it, whatever the
// error, so that the next one comes after a pause.
func (s *fetcher) watchOrRecover(ctx context.Context) error {
	for {
		if err := s.watch(ctx); !isGone(err) {
			return err
		}
		if err := s.recoverOldest(ctx); err != nil || s.replay.Done() {
			return err
		}
	}
}

// watch delivers the events of one watch request, until it ends or the replay is done.
func (s *fetcher) watch(ctx context.Context) error {
	watchCtx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+watchGrace)
	defer cancel()
	body, decoder, err := s.server.open(watchCtx, types.NamespacedName{}, url.Values{
		"watch":               {"true"},
		"allowWatchBookmarks": {"true"},
		"resourceVersion":     {s.replay.Version()},
		"timeoutSeconds":      {strconv.Itoa(watchSeconds)},
	})
	if err != nil {
		return err
	}
	defer body.Close()
	for !s.replay.Done() {
		eventType, o, err := decoder.Event()
		if _, isErrorEvent := errors.AsType[*apierrors.StatusError](err); err != nil && !isErrorEvent && body.ended {
			return nil // The next watch goes on from the last event.
		}
		if err != nil {
			return err
		}
		if o == nil || o.ResourceVersion == "" {
			return fmt.Errorf("an event of type %q has no object with a resourceVersion", eventType)
		}
		if eventType != watch.Bookmark {
			if err := s.onEvent(ctx, eventType, o); err != nil {
				return err
			}
		}
		s.replay.Advance(o.ResourceVersion)
	}
	return nil
}

// onEvent delivers one watch event, if the replay wants it.
func (s *fetcher) onEvent(ctx context.Context, eventType watch.EventType, o *object.Object) error {
	name := nameOf(o)
	old := s.states[name]
	delete(s.states, name)
	gap, wanted := s.replay.Wants(o, o.ResourceVersion)
	if !wanted || !s.Pool.Visible(o.Ref) {
		return nil
	}
	namespaces, err := s.namespaceLabels(ctx, o)
	if err != nil {
		return err
	}
	event := runner.Event{New: o, Position: object.Position{Version: o.ResourceVersion}, Namespaces: namespaces}
	needsOld := s.replay.NeedsOld(o, namespaces)
	switch {
	case eventType == watch.Deleted:
		event.Old, event.New = o, nil
	case eventType == watch.Modified && needsOld:
		if event.Old = cmp.Or(old, gap.Old); event.Old == nil {
			if event.Old, err = s.server.getAt(ctx, name, gap.From.Version); err != nil && !isGone(err) {
				return err
			}
		}
		if event.Old == nil {
			s.replay.ReportLoss(o.Ref, "a change cannot be replayed, as the API server no longer has the state before it")
		}
	}
	if needsOld && event.New != nil {
		s.states[name] = o
	}
	if eventType == watch.Modified && event.Old == nil {
		// An update from a state to itself has no hook, and makes the gap forget the state before.
		event.Old = o
	}
	s.deliver(event)
	return nil
}

func (s *fetcher) deliver(event runner.Event) {
	if s.replay.Deliver(event, s.Now()) {
		s.Enqueue(cmp.Or(event.New, event.Old).Ref, true)
	}
}

func nameOf(o *object.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}
