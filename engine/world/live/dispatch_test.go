package live

import (
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
)

func TestASlowRuleStallsAWatchOnceAndKeepsABoundedBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := clusters.NewPool(t.Context(), clusters.Config{Log: slog.New(slog.DiscardHandler)})
		group := newWatchGroup(pool, watchPlan{rule: &rules.Rule{}}, nil)
		group.driver.Store(&activeDriver{})
		var routed []cache.Event
		watch := &managedWatch{watchHandler: watchHandler{onEvent: func(_ *route.Router, event cache.Event) {
			time.Sleep(time.Second)
			routed = append(routed, event)
		}}}
		body := make([]byte, 1<<20)
		version := func(i int) *object.Object { return &object.Object{ResourceVersion: strconv.Itoa(i), Body: body} }

		const events = 100
		began := time.Now()
		for i := range events {
			old, current := version(i), version(i+1)
			position := object.Position{After: old.ResourceVersion, Version: current.ResourceVersion}
			group.events.dispatch(watch, cache.Event{Old: old, New: current, Position: position})
		}
		if stalled := time.Since(began); stalled != time.Second {
			t.Errorf("the watch waited for %s", stalled)
		}
		progress := func() object.Progress {
			return group.events.holdBack(watch, []object.Progress{{Delivered: "100"}})[0]
		}
		synctest.Wait()
		if got := progress(); got.Delivered != "1" || got.Relisted != "100" {
			t.Errorf("while events wait, the progress is %+v", got)
		}
		group.running.Wait()
		if got := progress(); got.Delivered != "100" {
			t.Errorf("in the end, the progress is %+v", got)
		}
		reached := "0"
		for _, event := range routed {
			if event.Old.ResourceVersion != reached {
				t.Errorf("an event from version %s follows one to %s", event.Old.ResourceVersion, reached)
			}
			reached = event.New.ResourceVersion
		}
		if reached != strconv.Itoa(events) || len(routed) < 16 || len(routed) > 20 {
			t.Errorf("%d events lead to version %s", len(routed), reached)
		}
	})
}

func TestATenantsBacklogIsMergedSoonerThanThePlatforms(t *testing.T) {
	for rule, wantMerged := range map[string]bool{"r": false, "team/r": true} {
		synctest.Test(t, func(t *testing.T) {
			pool := clusters.NewPool(t.Context(), clusters.Config{Log: slog.New(slog.DiscardHandler)})
			group := newWatchGroup(pool, watchPlan{rule: &rules.Rule{Name: rule}}, nil)
			group.driver.Store(&activeDriver{})
			routed := 0
			watch := &managedWatch{watchHandler: watchHandler{onEvent: func(*route.Router, cache.Event) {
				time.Sleep(time.Second)
				routed++
			}}}
			const events = 20
			o := &object.Object{Body: make([]byte, maxTenantBacklogBytes/8)}
			for range events {
				group.events.dispatch(watch, cache.Event{Old: o, New: o})
			}
			group.running.Wait()
			if merged := routed < events; merged != wantMerged {
				t.Errorf("rule %s got %d of %d events", rule, routed, events)
			}
		})
	}
}
