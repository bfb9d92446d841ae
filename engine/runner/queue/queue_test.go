package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

func id(name string) rules.ID { return rules.ID{Name: name} }

func key(rule, namespace string, number int) Key {
	return Key{Rule: id(rule), Object: object.Ref{Namespace: namespace, Name: strconv.Itoa(number)}}
}

// start records that a key began to be processed, and how long after the start of Run.
type start struct {
	Key
	at time.Duration
}

// fixture runs a queue on synctest's fake clock, and records when each key starts.
type fixture struct {
	*Queue
	t rapid.TB

	mu       sync.Mutex
	starts   []start
	inFlight map[Key]bool
	peak     int
}

func newFixture(t rapid.TB, workers int, names ...string) *fixture {
	f := &fixture{Queue: New(workers), t: t, inFlight: map[Key]bool{}}
	for _, rule := range names {
		f.SetRule(id(rule), 30)
	}
	return f
}

func (f *fixture) fill(rule, namespace string, count int, priority Priority) {
	for i := range count {
		f.Add(key(rule, namespace, i), priority)
	}
}

// run runs the queue until stop is called. Processing a key takes the time that cost returns for it.
func (f *fixture) run(cost func(Key) time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	began := time.Now()
	var running sync.WaitGroup
	running.Go(func() {
		f.Run(ctx, func(k Key) {
			f.mu.Lock()
			if f.inFlight[k] {
				f.t.Errorf("%v runs twice at once", k)
			}
			f.inFlight[k] = true
			f.starts = append(f.starts, start{Key: k, at: time.Since(began)})
			f.peak = max(f.peak, len(f.inFlight))
			f.mu.Unlock()
			time.Sleep(cost(k))
			f.mu.Lock()
			delete(f.inFlight, k)
			f.mu.Unlock()
		})
	})
	synctest.Wait()
	return func() {
		cancel()
		running.Wait()
	}
}

func each(cost time.Duration) func(Key) time.Duration { return func(Key) time.Duration { return cost } }

// after advances the clock, and returns the start times so far of a rule's keys in a namespace.
func (f *fixture) after(wait time.Duration, rule, namespace string) []time.Duration {
	time.Sleep(wait)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	var times []time.Duration
	for _, s := range f.starts {
		if s.Rule.Name == rule && s.Object.Namespace == namespace {
			times = append(times, s.at)
		}
	}
	return times
}

func (f *fixture) expect(got []time.Duration, want ...time.Duration) {
	f.t.Helper()
	if !slices.Equal(got, want) {
		f.t.Errorf("passes began at %v, want %v", got, want)
	}
}

const ms = time.Millisecond

func TestRulesGetTheWorkersByTheirShares(t *testing.T) {
	for _, workers := range []int{1, 4, 16} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, workers)
			f.SetRule(id("large"), 30)
			f.SetRule(id("small"), 10)
			f.fill("large", "a", 2000, Fresh)
			f.fill("small", "a", 2000, Fresh)
			defer f.run(each(ms))()
			large, small := len(f.after(100*ms, "large", "a")), len(f.after(0, "small", "a"))
			if ratio := float64(large) / float64(small); ratio < 2.8 || ratio > 3.2 || large+small < 100*workers {
				t.Errorf("%d workers made %d and %d passes, want three to one and no idling", workers, large, small)
			}
		})
	}
}

func TestAnIdleRuleEarnsNoCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "busy", "idle")
		f.fill("busy", "a", 1000, Fresh)
		defer f.run(each(ms))()
		before := len(f.after(500*ms, "busy", "a"))
		f.fill("idle", "a", 1000, Fresh)
		if got := len(f.after(20*ms, "busy", "a")) - before; got < 9 || got > 11 {
			t.Errorf("the busy rule got %d of 20 starts", got)
		}
	})
}

func TestAQuietNamespaceGetsTheNextWorker(t *testing.T) {
	for _, backlog := range []Priority{Fresh, Bulk} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 4, "r")
			f.fill("r", "noisy", 5000, backlog)
			defer f.run(each(10 * ms))()
			time.Sleep(105 * ms)
			f.Add(key("r", "quiet", 0), Fresh)
			f.expect(f.after(100*ms, "r", "quiet"), 110*ms)
		})
	}
}

func TestFreshGoesFirstAndStarvesNoBulk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "r")
		f.fill("r", "bulk", 2, Bulk)
		f.fill("r", "fresh", 100, Fresh)
		defer f.run(each(ms))()
		f.expect(f.after(time.Second, "r", "bulk"), 7*ms, 15*ms)
	})
}

func TestAKeyWaitsOnceAtItsBestPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "r")
		f.fill("r", "other", 5, Bulk)
		for _, priority := range []Priority{Bulk, Fresh, Bulk} {
			f.Add(key("r", "a", 0), priority)
		}
		if depth, _ := f.Len(id("r")); depth != 6 {
			t.Errorf("the depth is %d", depth)
		}
		defer f.run(each(ms))()
		f.expect(f.after(time.Second, "r", "a"), 0)
	})
}

func TestAKeyAddedWhileItRunsRunsOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4, "r")
		defer f.run(each(10 * ms))()
		for range 3 {
			f.Add(key("r", "a", 0), Fresh)
		}
		f.expect(f.after(time.Second, "r", "a"), 0, 10*ms)
	})
}

func TestAStuckRuleOrNamespaceHoldsUpNoOther(t *testing.T) {
	for _, quick := range []Key{key("other", "quick", 0), key("r", "quick", 0)} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 4, "r", "other")
			f.fill("r", "stuck", 100, Fresh)
			defer f.run(func(k Key) time.Duration {
				if k == quick {
					return ms
				}
				return time.Hour
			})()
			f.Add(quick, Fresh)
			f.expect(f.after(time.Second, quick.Rule.Name, "quick"), stallThreshold)
			f.expect(f.after(0, "r", "stuck"), 0, 0, 0, 0)
		})
	}
}

func TestLenCountsAKeyUntilItsWorkIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "r")
		f.fill("r", "a", 2, Fresh)
		defer f.run(each(10 * ms))()
		for _, want := range [][2]int{{1, 1}, {0, 1}, {0, 0}} {
			if queued, active := f.Len(id("r")); [2]int{queued, active} != want {
				t.Errorf("%d keys are queued and %d active, want %v", queued, active, want)
			}
			f.after(10*ms, "r", "a")
		}
	})
}

func TestAKeyHasOneTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4, "r")
		defer f.run(each(ms))()
		now := time.Now()
		for namespace, times := range map[string][]time.Time{
			"sooner":    {now.Add(time.Hour), now.Add(time.Minute)},
			"later":     {now.Add(time.Second), now.Add(time.Hour)},
			"cancelled": {now.Add(time.Second), {}},
			"past":      {now.Add(-time.Hour)},
		} {
			for _, at := range times {
				f.AddAt(key("r", namespace, 0), at)
			}
		}
		f.expect(f.after(2*time.Hour, "r", "sooner"), time.Minute)
		f.expect(f.after(0, "r", "later"), time.Hour)
		f.expect(f.after(0, "r", "cancelled"))
		f.expect(f.after(0, "r", "past"), 0)
	})
}

func TestAPauseStartsNothingAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "r")
		f.fill("r", "a", 2, Fresh)
		defer f.run(each(10 * ms))()
		f.Pause(id("r"))
		f.expect(f.after(100*ms, "r", "a"), 0)
		f.Resume(id("r"))
		f.expect(f.after(time.Second, "r", "a"), 0, 100*ms)
	})
}

func TestARemovedRuleLosesItsKeysAndTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1, "r")
		f.fill("r", "a", 5, Fresh)
		f.AddAt(key("r", "a", 9), time.Now().Add(time.Second))
		defer f.run(each(10 * ms))()
		f.RemoveRule(id("r"))
		f.Add(key("r", "a", 8), Fresh)
		f.SetRule(id("r"), 30)
		f.expect(f.after(time.Minute, "r", "a"), 0)
	})
}

func TestRunFinishesThePassesInFlightAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 2, "r")
		f.fill("r", "a", 5, Fresh)
		began := time.Now()
		f.run(each(time.Second))()
		left, _ := f.Len(id("r"))
		if took := time.Since(began); took != time.Second || left != 3 {
			t.Errorf("it ended after %s with %d keys left", took, left)
		}
	})
}

// step is one call on the queue, after a pause.
type step struct {
	verb   string
	key    Key
	amount int
	pause  time.Duration
}

func TestNoSequenceLosesAKeyOrLeavesAnything(t *testing.T) {
	names := []string{"a", "b", "c"}
	verbs := strings.Fields("fresh fresh bulk bulk timer set remove pause resume")
	steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{
			verb: rapid.SampledFrom(verbs).Draw(t, "verb"),
			key: key(
				rapid.SampledFrom(names).Draw(t, "rule"),
				fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "namespace")),
				rapid.IntRange(0, 2).Draw(t, "name"),
			),
			amount: rapid.IntRange(1, 100).Draw(t, "amount"),
			pause:  rapid.SampledFrom([]time.Duration{0, 0, ms, 60 * ms}).Draw(t, "pause"),
		}
	}), 20, 300)
	rapid.Check(t, func(t *rapid.T) {
		workers, steps := rapid.IntRange(1, 4).Draw(t, "workers"), steps.Draw(t, "steps")
		extra := rapid.IntRange(0, 6).Draw(t, "extra")
		rapid.SyncTest(t, func(t *rapid.T) {
			f := newFixture(t, workers, names...)
			f.SetExtraWorkers(extra)
			f.AllowExtra(id("a"), true)
			f.AllowExtra(id("b"), true)
			stop := f.run(func(k Key) time.Duration {
				f.Advise(k, map[string]Advice{"0": More, "1": More, "2": More, "3": Fewer}[k.Object.Namespace])
				return map[string]time.Duration{"0": ms, "1": 20 * ms, "2": time.Second}[k.Object.Name]
			})
			owed := f.play(steps)
			for _, rule := range names {
				f.Resume(id(rule))
			}
			time.Sleep(time.Hour)
			stop()
			for k, since := range owed {
				if !slices.ContainsFunc(f.starts[since:], func(s start) bool { return s.Key == k }) {
					t.Errorf("%v was added and did not run", k)
				}
			}
			if f.peak > 2*workers+5*len(names)+extra {
				t.Errorf("%d passes ran at once", f.peak)
			}
			f.expectEmpty()
		})
	})
}

// play performs the steps. It returns the keys that must be processed, each with the number of starts that had been
// recorded when it was last added.
func (f *fixture) play(steps []step) map[Key]int {
	owed, removed := map[Key]int{}, map[string]bool{}
	for _, s := range steps {
		time.Sleep(s.pause)
		synctest.Wait()
		rule := s.key.Rule.Name
		if !removed[rule] && slices.Contains([]string{"fresh", "bulk", "timer"}, s.verb) {
			f.mu.Lock()
			owed[s.key] = len(f.starts)
			f.mu.Unlock()
		}
		switch s.verb {
		case "fresh":
			f.Add(s.key, Fresh)
		case "bulk":
			f.Add(s.key, Bulk)
		case "timer":
			f.AddAt(s.key, time.Now().Add(time.Duration(s.amount)*ms))
		case "set":
			f.SetRule(id(rule), s.amount)
			removed[rule] = false
		case "remove":
			f.RemoveRule(id(rule))
			removed[rule] = true
			maps.DeleteFunc(owed, func(k Key, _ int) bool { return k.Rule.Name == rule })
		case "pause":
			f.Pause(id(rule))
		case "resume":
			f.Resume(id(rule))
		}
	}
	return owed
}

// expectEmpty checks that the queue holds no removed rule, and no state about any key.
func (f *fixture) expectEmpty() {
	for _, r := range f.rules {
		if r.shares == 0 || f.extra != 0 ||
			len(r.items)+len(r.namespaces)+r.depth+r.inFlight+r.overflow+f.busy+f.timers.Len() != 0 {
			f.t.Errorf("something is left of %+v", r)
		}
	}
}
