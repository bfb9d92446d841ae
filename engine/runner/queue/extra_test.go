package queue

import (
	"testing"
	"testing/synctest"
	"time"

	"windvane.dev/windvane/rules"
)

// advising makes each key take 10 ms, and then give the advice that a function returns for it.
func (f *fixture) advising(advice func(Key) Advice) func(Key) time.Duration {
	return func(k Key) time.Duration {
		time.Sleep(10 * ms)
		f.Advise(k, advice(k))
		return 0
	}
}

func alwaysMore(Key) Advice { return More }

// activeAfter advances the clock, and returns how many keys of a rule are then being processed.
func (f *fixture) activeAfter(wait time.Duration, rule rules.ID) int {
	time.Sleep(wait)
	synctest.Wait()
	_, active := f.Len(rule)
	return active
}

func TestExtraWorkersFollowTheAdvice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4, "far")
		f.SetExtraWorkers(20)
		f.AllowExtra(id("far"), true)
		f.fill("far", "a", 1000, Bulk)
		steps := []struct {
			advice Advice
			want   int
		}{{More, 8}, {More, 16}, {Same, 16}, {More, 24}, {More, 24}, {Fewer, 4}, {Same, 4}, {More, 8}}
		began := time.Now()
		defer f.run(f.advising(func(Key) Advice { return steps[int(time.Since(began)/(10*ms)-1)%len(steps)].advice }))()
		for i, step := range steps {
			if got := f.activeAfter(10*ms, id("far")); got != step.want {
				t.Errorf("after step %d there are %d workers, want %d", i, got, step.want)
			}
		}
	})
}

func TestExtraWorkersKeepTheLimitsOfARule(t *testing.T) {
	for _, c := range []struct {
		name            string
		rule            rules.ID
		extra           int
		allowed, serial bool
		want            int
	}{
		{"allowed", id("r"), 20, true, false, 28},
		{"not allowed", id("r"), 20, false, false, 8},
		{"none to be had", id("r"), 0, true, false, 8},
		{"serial", id("r"), 20, true, true, 1},
		{"of a tenant", rules.TenantID("team", "r"), 20, true, false, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 8)
			f.SetExtraWorkers(c.extra)
			f.SetRule(c.rule, 30)
			f.AllowExtra(c.rule, c.allowed)
			f.SetSerial(c.rule, c.serial)
			for i := range 1000 {
				f.Add(Key{Rule: c.rule, Object: key("", "a", i).Object}, Bulk)
			}
			defer f.run(f.advising(alwaysMore))()
			if got := f.activeAfter(100*ms, c.rule); got != c.want {
				t.Errorf("%s: the rule has %d workers, want %d", c.name, got, c.want)
			}
		})
	}
}

func TestDistantRulesShareTheExtraWorkersAndLeaveTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4)
		f.SetExtraWorkers(40)
		for rule, shares := range map[string]int{"large": 30, "small": 10, "near": 30} {
			f.SetRule(id(rule), shares)
			f.AllowExtra(id(rule), true)
			f.fill(rule, "a", 2000, Bulk)
		}
		defer f.run(f.advising(func(k Key) Advice { return map[string]Advice{"large": More, "small": More}[k.Rule.Name] }))()
		large, small, near := f.activeAfter(200*ms, id("large")), f.activeAfter(0, id("small")), f.activeAfter(0, id("near"))
		if large != 30 || small != 10 || near != 4 {
			t.Errorf("the rules have %d, %d and %d workers, want 30, 10 and 4", large, small, near)
		}
	})
}
