package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/passtest"
	"windvane.dev/windvane/engine/runner/checkpoint"
)

// history simulates one watch, and the processes that run a rule's hooks from it. The event at index i has the
// resourceVersion i+2.
type history struct {
	newRunner func() *Runner
	events    []Event
	latest    map[string]*object.Object

	runner *Runner
	// delivered is the number of events that the watch has seen.
	delivered int
	replay    *Replay
	saved     checkpoint.Rule
	// finished holds the resourceVersions of each object's finished hooks, without repeats.
	finished map[string][]string
	repeats  int
}

const hookedSpec = "watch: {apiVersion: v1, kind: ConfigMap}, hooks: {added: [{log: a}], modified: [{log: m}]}"

// newHistory starts a process that runs the rule of a runner.
func newHistory(of *Runner) *history {
	h := &history{
		newRunner: func() *Runner { return New(of.rule, of.signer, Options{}) },
		latest:    map[string]*object.Object{}, finished: map[string][]string{},
	}
	h.restart(0)
	h.save()
	return h
}

func (h *history) edit(name string, padding []object.Ownership) {
	version := len(h.events) + 2
	o := &object.Object{
		Ref: object.Ref{Kind: passtest.ConfigMap(), Namespace: "ns", Name: name},
		UID: "u", ResourceVersion: strconv.Itoa(version),
		Body: fmt.Appendf(nil, `{"data":{"n":"%d"}}`, version), Managed: padding,
	}
	position := object.Position{After: strconv.Itoa(version - 1), Version: o.ResourceVersion}
	h.events = append(h.events, Event{Old: h.latest[name], New: o, Position: position})
	h.latest[name] = o
}

func (h *history) progress() {
	version := strconv.Itoa(h.delivered + 1)
	watch := object.Progress{Resource: object.Resource{Kind: passtest.ConfigMap()}, Changed: version, Delivered: version}
	h.runner.OnProgress([]object.Progress{watch}, time.Time{})
}

func (h *history) save() {
	h.progress()
	h.saved, _ = h.runner.Checkpoint(time.Time{})
}

// restart starts a process whose watch has seen a number of events already.
func (h *history) restart(seen int) {
	h.runner, h.delivered, h.replay = h.newRunner(), seen, nil
	h.runner.Resume(h.saved, nil, time.Time{})
}

func (h *history) deliver() {
	if h.delivered < len(h.events) {
		h.runner.QueueHooks(h.events[h.delivered], time.Time{})
		h.delivered++
	}
}

func (h *history) replayOne() {
	if h.replay == nil {
		if replays := h.runner.Replays(); len(replays) > 0 {
			h.replay = replays[0]
		}
		return
	}
	version, _ := strconv.Atoi(h.replay.Version())
	e := h.events[version-1]
	h.replay.Deliver(e, time.Time{})
	h.replay.Advance(e.Position.Version)
	if h.replay.Done() {
		h.endReplay()
	}
}

func (h *history) endReplay() {
	if h.replay != nil {
		h.replay.End()
		h.replay = nil
	}
}

func (h *history) finish(name string) {
	waiting := h.runner.store.backlog.byObject[object.Ref{Kind: passtest.ConfigMap(), Namespace: "ns", Name: name}]
	if len(waiting) == 0 {
		return
	}
	if version := waiting[0].Object.ResourceVersion; slices.Contains(h.finished[name], version) {
		h.repeats++
	} else {
		h.finished[name] = append(h.finished[name], version)
	}
	h.runner.store.finishHook(waiting[0])
}

// The objects are so large that the backlog holds only a few events of each.
func TestEveryEventGetsItsHookInOrderWhateverIsReplayed(t *testing.T) {
	rule := runnerOf(t, hookedSpec)
	names := []string{"a", "b", "c"}
	padding := []object.Ownership{{Fields: strings.Repeat("x", maxObjectBytes/4)}}
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(rule)
		killed := false
		name := rapid.SampledFrom(names)
		restart := func(t *rapid.T) { h.restart(rapid.IntRange(0, len(h.events)).Draw(t, "seen")) }
		for range 200 {
			switch step := rapid.IntRange(0, 39).Draw(t, "step"); {
			case step < 12:
				h.edit(name.Draw(t, "edited"), padding)
			case step < 22:
				h.deliver()
			case step < 30:
				h.replayOne()
			case step < 35:
				h.finish(name.Draw(t, "finished"))
			case step < 37:
				h.save()
			case step == 37:
				h.endReplay()
			case step == 38:
				h.save()
				restart(t)
			default:
				killed = true
				restart(t)
			}
		}
		for range 10 * (len(h.events) + 1) {
			h.deliver()
			h.progress()
			h.replayOne()
			for _, name := range names {
				h.finish(name)
			}
		}
		want := map[string][]string{}
		for _, e := range h.events {
			want[e.New.Name] = append(want[e.New.Name], e.Position.Version)
		}
		if fmt.Sprint(h.finished) != fmt.Sprint(want) || !killed && h.repeats > 0 {
			t.Fatalf("with %d repeats, got %v, want %v", h.repeats, h.finished, want)
		}
	})
}

func TestACheckpointDuringAReplayLeavesOutTheHooksThatHaveFinished(t *testing.T) {
	h := newHistory(runnerOf(t, hookedSpec))
	for _, name := range []string{"a", "b", "b"} {
		h.edit(name, nil)
		h.deliver()
	}
	for range 2 {
		h.save()
		h.restart(len(h.events))
		h.progress()
		h.replayOne() // This only begins the replay.
		h.replayOne()
		h.finish("a")
	}
	if len(h.finished["a"]) != 1 || h.repeats != 0 {
		t.Errorf("the finished hooks are %v, with %d repeats", h.finished, h.repeats)
	}
}
