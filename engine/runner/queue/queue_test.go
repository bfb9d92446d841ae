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
)

func key(rule, namespace string, number int) Key {
	return Key{Rule: rule, Object: object.Ref{Namespace: namespace, Name: strconv.Itoa(number)}}
}

// start is a pass that began, at a time since the queue began to run.
type start struct {
	Key
	at time.Duration
}

// bench runs a queue on synctest's clock, and records its passes.
type bench struct {
	*Queue
	t rapid.TB

	mu       sync.Mutex
	starts   []start
	inFlight map[Key]bool
	peak     int
}

func newBench(t rapid.TB, workers int, rules ...string) *bench {
	b := &bench{Queue: New(workers), t: t, inFlight: map[Key]bool{}}
	for _, rule := range rules {
		b.SetRule(rule, 30)
	}
	return b
}

func (b *bench) fill(rule, namespace string, count int, priority Priority) {
	for i := range count {
		b.Add(key(rule, namespace, i), priority)
	}
}

// run gives each pass the time that cost says, until stop is called.
func (b *bench) run(cost func(Key) time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	began := time.Now()
	var running sync.WaitGroup
	running.Go(func() {
		b.Run(ctx, func(k Key) {
			b.mu.Lock()
			if b.inFlight[k] {
				b.t.Errorf("%v runs twice at once", k)
			}
			b.inFlight[k] = true
			b.starts, b.peak = append(b.starts, start{k, time.Since(began)}), max(b.peak, len(b.inFlight))
			b.mu.Unlock()
			time.Sleep(cost(k))
			b.mu.Lock()
			delete(b.inFlight, k)
			b.mu.Unlock()
		})
	})
	synctest.Wait()
	return func() {
		cancel()
		running.Wait()
	}
}

func each(cost time.Duration) func(Key) time.Duration { return func(Key) time.Duration { return cost } }

// after lets time pass, and gives the starts so far of a rule in a namespace.
func (b *bench) after(wait time.Duration, rule, namespace string) []time.Duration {
	time.Sleep(wait)
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	var times []time.Duration
	for _, s := range b.starts {
		if s.Rule == rule && s.Object.Namespace == namespace {
			times = append(times, s.at)
		}
	}
	return times
}

func (b *bench) expect(got []time.Duration, want ...time.Duration) {
	b.t.Helper()
	if !slices.Equal(got, want) {
		b.t.Errorf("passes began at %v, want %v", got, want)
	}
}

const ms = time.Millisecond

func TestRulesGetTheWorkersByTheirShares(t *testing.T) {
	for _, workers := range []int{1, 4, 16} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, workers)
			b.SetRule("large", 30)
			b.SetRule("small", 10)
			b.fill("large", "a", 2000, Fresh)
			b.fill("small", "a", 2000, Fresh)
			defer b.run(each(ms))()
			large, small := len(b.after(100*ms, "large", "a")), len(b.after(0, "small", "a"))
			if ratio := float64(large) / float64(small); ratio < 2.8 || ratio > 3.2 || large+small < 100*workers {
				t.Errorf("%d workers made %d and %d passes, want three to one and no idling", workers, large, small)
			}
		})
	}
}

func TestAnIdleRuleSavesUpNoTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "busy", "idle")
		b.fill("busy", "a", 1000, Fresh)
		defer b.run(each(ms))()
		before := len(b.after(500*ms, "busy", "a"))
		b.fill("idle", "a", 1000, Fresh)
		if got := len(b.after(20*ms, "busy", "a")) - before; got < 9 || got > 11 {
			t.Errorf("the busy rule got %d of 20 turns", got)
		}
	})
}

func TestAQuietNamespaceGetsTheNextWorker(t *testing.T) {
	for _, backlog := range []Priority{Fresh, Bulk} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, 4, "r")
			b.fill("r", "noisy", 5000, backlog)
			defer b.run(each(10 * ms))()
			time.Sleep(105 * ms)
			b.Add(key("r", "quiet", 0), Fresh)
			b.expect(b.after(100*ms, "r", "quiet"), 110*ms)
		})
	}
}

func TestFreshGoesFirstAndStarvesNoBulk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "r")
		b.fill("r", "bulk", 2, Bulk)
		b.fill("r", "fresh", 100, Fresh)
		defer b.run(each(ms))()
		b.expect(b.after(time.Second, "r", "bulk"), 7*ms, 15*ms)
	})
}

func TestAKeyWaitsOnceAtItsBestPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "r")
		b.fill("r", "other", 5, Bulk)
		for _, priority := range []Priority{Bulk, Fresh, Bulk} {
			b.Add(key("r", "a", 0), priority)
		}
		if depth, _ := b.Len("r"); depth != 6 {
			t.Errorf("the depth is %d", depth)
		}
		defer b.run(each(ms))()
		b.expect(b.after(time.Second, "r", "a"), 0)
	})
}

func TestAKeyAddedWhileItRunsRunsOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 4, "r")
		defer b.run(each(10 * ms))()
		for range 3 {
			b.Add(key("r", "a", 0), Fresh)
		}
		b.expect(b.after(time.Second, "r", "a"), 0, 10*ms)
	})
}

func TestAStuckRuleOrNamespaceHoldsUpNoOther(t *testing.T) {
	for _, quick := range []Key{key("other", "quick", 0), key("r", "quick", 0)} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, 4, "r", "other")
			b.fill("r", "stuck", 100, Fresh)
			defer b.run(func(k Key) time.Duration {
				if k == quick {
					return ms
				}
				return time.Hour
			})()
			b.Add(quick, Fresh)
			b.expect(b.after(time.Second, quick.Rule, "quick"), slow)
			b.expect(b.after(0, "r", "stuck"), 0, 0, 0, 0)
		})
	}
}

func TestLenCountsAKeyUntilItsWorkIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "r")
		b.fill("r", "a", 2, Fresh)
		defer b.run(each(10 * ms))()
		for _, want := range [][2]int{{1, 1}, {0, 1}, {0, 0}} {
			if queued, active := b.Len("r"); [2]int{queued, active} != want {
				t.Errorf("%d keys are queued and %d active, want %v", queued, active, want)
			}
			b.after(10*ms, "r", "a")
		}
	})
}

func TestAKeyHasOneTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 4, "r")
		defer b.run(each(ms))()
		now := time.Now()
		for namespace, times := range map[string][]time.Time{
			"sooner":    {now.Add(time.Hour), now.Add(time.Minute)},
			"later":     {now.Add(time.Second), now.Add(time.Hour)},
			"cancelled": {now.Add(time.Second), {}},
			"past":      {now.Add(-time.Hour)},
		} {
			for _, at := range times {
				b.AddAt(key("r", namespace, 0), at)
			}
		}
		b.expect(b.after(2*time.Hour, "r", "sooner"), time.Minute)
		b.expect(b.after(0, "r", "later"), time.Hour)
		b.expect(b.after(0, "r", "cancelled"))
		b.expect(b.after(0, "r", "past"), 0)
	})
}

func TestAPauseStartsNothingAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "r")
		b.fill("r", "a", 2, Fresh)
		defer b.run(each(10 * ms))()
		b.Pause("r")
		b.expect(b.after(100*ms, "r", "a"), 0)
		b.Resume("r")
		b.expect(b.after(time.Second, "r", "a"), 0, 100*ms)
	})
}

func TestARemovedRuleLosesItsKeysAndTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1, "r")
		b.fill("r", "a", 5, Fresh)
		b.AddAt(key("r", "a", 9), time.Now().Add(time.Second))
		defer b.run(each(10 * ms))()
		b.RemoveRule("r")
		b.Add(key("r", "a", 8), Fresh)
		b.SetRule("r", 30)
		b.expect(b.after(time.Minute, "r", "a"), 0)
	})
}

func TestRunFinishesThePassesInFlightAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 2, "r")
		b.fill("r", "a", 5, Fresh)
		began := time.Now()
		b.run(each(time.Second))()
		left, _ := b.Len("r")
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
	rules := []string{"a", "b", "c"}
	steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{
			verb:   rapid.SampledFrom(strings.Fields("fresh fresh bulk bulk timer set remove pause resume")).Draw(t, "verb"),
			key:    key(rapid.SampledFrom(rules).Draw(t, "rule"), fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "namespace")), rapid.IntRange(0, 2).Draw(t, "name")),
			amount: rapid.IntRange(1, 100).Draw(t, "amount"),
			pause:  rapid.SampledFrom([]time.Duration{0, 0, ms, 60 * ms}).Draw(t, "pause"),
		}
	}), 20, 300)
	rapid.Check(t, func(t *rapid.T) {
		workers, steps := rapid.IntRange(1, 4).Draw(t, "workers"), steps.Draw(t, "steps")
		rapid.SyncTest(t, func(t *rapid.T) {
			b := newBench(t, workers, rules...)
			stop := b.run(func(k Key) time.Duration {
				return map[string]time.Duration{"0": ms, "1": 20 * ms, "2": time.Second}[k.Object.Name]
			})
			owed := b.play(steps)
			for _, rule := range rules {
				b.Resume(rule)
			}
			time.Sleep(time.Hour)
			stop()
			for k, since := range owed {
				if !slices.ContainsFunc(b.starts[since:], func(s start) bool { return s.Key == k }) {
					t.Errorf("%v was added and did not run", k)
				}
			}
			if b.peak > 2*workers+5*len(rules) {
				t.Errorf("%d passes ran at once", b.peak)
			}
			for _, r := range b.rules {
				if r.shares == 0 || len(r.items)+len(r.lanes)+r.depth+r.inFlight+r.beyond+b.held+b.timers.Len() != 0 {
					t.Errorf("something is left of %+v", r)
				}
			}
		})
	})
}

// play gives the keys that are owed a pass, each with the number of passes that began before it was asked for.
func (b *bench) play(steps []step) map[Key]int {
	owed, removed := map[Key]int{}, map[string]bool{}
	for _, s := range steps {
		time.Sleep(s.pause)
		synctest.Wait()
		rule := s.key.Rule
		if !removed[rule] && slices.Contains([]string{"fresh", "bulk", "timer"}, s.verb) {
			b.mu.Lock()
			owed[s.key] = len(b.starts)
			b.mu.Unlock()
		}
		switch s.verb {
		case "fresh":
			b.Add(s.key, Fresh)
		case "bulk":
			b.Add(s.key, Bulk)
		case "timer":
			b.AddAt(s.key, time.Now().Add(time.Duration(s.amount)*ms))
		case "set":
			b.SetRule(rule, s.amount)
			removed[rule] = false
		case "remove":
			b.RemoveRule(rule)
			removed[rule] = true
			maps.DeleteFunc(owed, func(k Key, _ int) bool { return k.Rule == rule })
		case "pause":
			b.Pause(rule)
		case "resume":
			b.Resume(rule)
		}
	}
	return owed
}
