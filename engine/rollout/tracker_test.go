package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

type fataler interface{ Fatalf(string, ...any) }

// compile returns a revision of one rule, whose spec has these further lines.
func compile(t fataler, lines ...string) *rules.Rule {
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:\n" +
		"  watch: {apiVersion: v1, kind: Pod}\n  " + strings.Join(lines, "\n  ")
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(set.Rules) != 1 {
		t.Fatalf("the rule does not load: %v", set.Errors())
	}
	return set.Rules[0]
}

// fleet drives a tracker as work items would. Its records on the objects outlast a restart.
type fleet struct {
	spec    *rules.Rollout
	tracker *tracker
	now     time.Time
	objects map[object.Ref]*object.Object
	moved   map[object.Ref]bool
	// order lists the objects as they moved, and queue those that are waiting for a work item.
	order, queue []object.Ref
	// isHealthy says whether a moved object is healthy.
	isHealthy func(object.Ref) bool
}

func newFleet(t fataler, rollout string, count int) *fleet {
	candidate := compile(t, "every: 2m", "rollout: "+rollout)
	f := &fleet{
		spec: candidate.Rollout, now: time.Unix(1e9, 0), moved: map[object.Ref]bool{},
		objects: map[object.Ref]*object.Object{}, isHealthy: func(object.Ref) bool { return true },
	}
	for i := range count {
		ref := object.Ref{Namespace: "shop", Name: fmt.Sprint("o", i)}
		f.objects[ref] = &object.Object{Ref: ref, UID: types.UID(ref.Name), Labels: object.Pairs{
			{Key: "env", Value: []string{"dev", "test", "prod"}[i%3]},
		}}
	}
	f.start(State{Stable: compile(t, "every: 1m")}.Next(candidate, progress.Command{}, f.now).Progress)
	return f
}

func (f *fleet) start(stored *progress.Rollout) {
	f.queue = nil
	for ref := range f.objects {
		f.queue = append(f.queue, ref)
	}
	slices.SortFunc(f.queue, object.Ref.Compare)
	f.tracker = newTracker(f.spec, *stored, f.queue)
}

func (f *fleet) process(index int) {
	ref := f.queue[index]
	f.queue = slices.Delete(f.queue, index, index+1)
	o := f.objects[ref]
	m := f.tracker.find(ref, o)
	if f.tracker.mayMove(m) && !f.moved[ref] {
		f.moved[ref], f.order = true, append(f.order, ref)
	}
	health := pass.Health{Managed: true}
	if f.moved[ref] {
		if m == nil || m.move == nil {
			f.tracker.noteMove(o, &marks.Move{})
		}
		if !f.isHealthy(ref) {
			health.Problem = "it is down"
		}
	}
	f.tracker.noteHealth(ref, o, health, f.now)
	f.advance()
}

func (f *fleet) advance() {
	chosen, _ := f.tracker.advance(f.now)
	f.queue = append(f.queue, chosen...)
}

func (f *fleet) settle() {
	for f.advance(); len(f.queue) > 0; {
		f.process(0)
	}
}

func (f *fleet) expect(t *testing.T, phase progress.Phase, moved int) {
	t.Helper()
	f.settle()
	if got := f.tracker.snapshot(); got.Phase != phase || got.Moved != moved {
		t.Fatalf("the rollout is %s with %d moved, want %s with %d", got.Phase, got.Moved, phase, moved)
	}
}

func (f *fleet) obey(verb progress.Verb) { f.tracker.obey(f.tracker.progress.Command(verb), f.now) }

func drawRollout(t *rapid.T) string {
	steps := rapid.SliceOfN(rapid.SampledFrom([]string{
		"{selector: env=dev}", "{selector: env=none}", "{percent: 10}", "{percent: 60}", "{selector: env!=dev, percent: 50}",
	}), 0, 4).Draw(t, "steps")
	limit := rapid.SampledFrom([]string{"1", "3", "10%", "50%"}).Draw(t, "maxUnready")
	return fmt.Sprintf("{steps: [%s], maxUnready: %s}", strings.Join(steps, ", "), limit)
}

func TestUnhealthyObjectsStayWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(0, 40).Draw(t, "objects")
		f := newFleet(t, drawRollout(t), count)
		breaks := rapid.Uint64().Draw(t, "the objects that break")
		f.isHealthy = func(ref object.Ref) bool { return breaks>>slices.Index(f.order, ref)&1 == 0 }
		for range 200 {
			switch event := rapid.IntRange(0, 30).Draw(t, "event"); {
			case event == 0 && f.tracker.progress.Phase != progress.Complete:
				f.start(f.tracker.snapshot())
			case event == 1:
				f.tracker.setFrozen(!f.tracker.frozen, f.now)
			case len(f.queue) > 0:
				f.process(rapid.IntRange(0, len(f.queue)-1).Draw(t, "work item"))
			}
			f.advance()
			broken := slices.DeleteFunc(slices.Clone(f.order), f.isHealthy)
			complete := f.tracker.progress.Phase == progress.Complete
			if len(broken) > f.spec.MaxUnready(count) || complete && (len(broken) > 0 || len(f.order) < count) {
				t.Fatalf("%d of %d have moved, and %v are broken: %+v", len(f.order), count, broken, f.tracker.snapshot())
			}
		}
	})
}

func TestAssignForetellsTheOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t, drawRollout(t), rapid.IntRange(0, 40).Draw(t, "objects"))
		all := map[object.Ref]labels.Labels{}
		for ref, o := range f.objects {
			all[ref] = o.Labels
		}
		f.settle()
		want := slices.Concat(Assign(f.spec, all)...)
		if !slices.Equal(f.order, want) || f.tracker.progress.Phase != progress.Complete {
			t.Fatalf("the objects moved as %v, and Assign says %v", f.order, want)
		}
	})
}

func TestPausesEndByTimeOrByPromotion(t *testing.T) {
	f := newFleet(t, "{steps: [{selector: env=dev, pause: 30m}, {percent: 50, pause: manual}]}", 30)
	f.expect(t, progress.Paused, 10)
	f.now = f.now.Add(29 * time.Minute)
	f.start(f.tracker.snapshot())
	f.expect(t, progress.Paused, 10)
	seen := f.tracker.progress.Command(progress.Promote)
	f.now = f.now.Add(time.Minute)
	f.expect(t, progress.Paused, 15)

	f.now = f.now.Add(1000 * time.Hour)
	f.tracker.obey(seen, f.now) // It was meant for the first pause.
	f.expect(t, progress.Paused, 15)
	f.obey(progress.Promote)
	f.expect(t, progress.Complete, 30)
}

func TestAnObjectThatFailsDuringAPauseHaltsTheRollout(t *testing.T) {
	f := newFleet(t, "{steps: [{percent: 10, pause: 5m}]}", 30)
	f.expect(t, progress.Paused, 3)
	f.isHealthy = func(ref object.Ref) bool { return ref != f.order[0] }
	f.queue = []object.Ref{f.order[0]}
	f.settle()
	f.now = f.now.Add(9 * time.Minute)
	f.expect(t, progress.Paused, 3)
	f.now = f.now.Add(time.Minute)
	f.expect(t, progress.Halted, 3)

	f.obey(progress.Promote)
	f.start(f.tracker.snapshot())
	f.expect(t, progress.Complete, 30)
}

func TestNext(t *testing.T) {
	stable := compile(t, "every: 1m", "rollout: {}")
	candidate := compile(t, "every: 2m", "rollout: {}")
	during := State{Stable: stable, Settings: stable}.Next(candidate, progress.Command{}, time.Time{})
	for _, test := range []struct {
		name                    string
		desired                 *rules.Rule
		stages, goesOn, getBack bool
	}{
		{name: "the same text", desired: candidate, stages: true, goesOn: true},
		{name: "other settings", desired: compile(t, "every: 2m", "rollout: {timeout: 1m}"), stages: true, goesOn: true},
		{name: "suspended", desired: compile(t, "every: 1m", "suspend: true"), stages: true, goesOn: true},
		{name: "another edit", desired: compile(t, "every: 3m", "rollout: {}"), stages: true, getBack: true},
		{name: "the stable text", desired: stable, getBack: true},
		{name: "the stable text with other settings", desired: compile(t, "every: 1m", "deleteLimit: 3"), getBack: true},
		{name: "rollout removed", desired: compile(t, "every: 2m")},
	} {
		next := during.Next(test.desired, progress.Command{}, time.Time{})
		goesOn := next.Progress != nil && next.Progress.ID == during.Progress.ID
		if next.Progress.IsActive() != test.stages || goesOn != test.goesOn || during.MovesBack(next) != test.getBack {
			t.Errorf("%s: got %+v, which moves back: %v", test.name, next.Progress, during.MovesBack(next))
		}
	}
}
