package source

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"
)

// manualClock is a fake clock whose timers fire only when the test fires them. However slowly the test runs, the watch
// therefore sees no time pass between two steps of saving a file.
type manualClock struct {
	*clocktesting.FakeClock
	// pending is the timer that the watch is waiting for. It is nil while the watch is handling a fired one.
	pending atomic.Pointer[manualTimer]
}

type manualTimer struct {
	duration time.Duration
	fired    chan time.Time
}

func (c *manualClock) After(duration time.Duration) <-chan time.Time {
	timer := &manualTimer{duration: duration, fired: make(chan time.Time, 1)}
	c.pending.Store(timer)
	return timer.fired
}

func (c *manualClock) fire(timer *manualTimer) {
	if c.pending.CompareAndSwap(timer, nil) {
		c.Step(timer.duration)
		timer.fired <- c.Now()
	}
}

// watchedDisk is a temporary folder, with a watch on a path in it.
type watchedDisk struct {
	disk
	clock     *manualClock
	snapshots chan Snapshot
}

func (d disk) watch(name string) watchedDisk {
	w := watchedDisk{
		disk:      d,
		clock:     &manualClock{FakeClock: clocktesting.NewFakeClock(time.Now())},
		snapshots: make(chan Snapshot, 100),
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		if err := watchPath(ctx, w.clock, d.path(name), func(s Snapshot) { w.snapshots <- s }); err != nil {
			d.t.Error(err)
		}
	})
	d.t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	return w
}

func (w watchedDisk) waitFor(what string, condition func() bool) {
	w.t.Helper()
	check := func(context.Context) (bool, error) { return condition(), nil }
	if wait.PollUntilContextTimeout(w.t.Context(), time.Millisecond, time.Minute, true, check) != nil {
		w.t.Fatalf("timed out waiting for %s", what)
	}
}

// expect advances the clock until the next snapshot arrives, and checks it. It never fires the resync timer, so a
// missed file system event fails the test.
func (w watchedDisk) expect(want string) {
	w.t.Helper()
	w.waitFor("the snapshot "+want, func() bool {
		timer := w.clock.pending.Load()
		if len(w.snapshots) > 0 {
			return true
		}
		if timer != nil && timer.duration != resyncInterval {
			w.clock.fire(timer)
		}
		return false
	})
	s := <-w.snapshots
	if got := w.show(s.Files, s.Err); got != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}

// pause simulates a writer that stops between two steps. The watch scans the folder in that state, and debounces it
// until it has nothing to deliver or four intervals have passed.
func (w watchedDisk) pause() {
	w.t.Helper()
	for ticks := 0; ; {
		w.waitFor("the watch to set a timer", func() bool { return w.clock.pending.Load() != nil })
		timer := w.clock.pending.Load()
		debouncing := timer.duration == debounceInterval
		if ticks == 4 || ticks > 0 && !debouncing {
			return
		}
		if debouncing {
			ticks++
		}
		w.clock.fire(timer)
	}
}

func TestEachWayOfSavingDeliversOneSnapshot(t *testing.T) {
	plain := func(d disk) { d.write("r/a.yaml", "0") }
	for name, c := range map[string]struct {
		prepare func(disk)
		save    func(d watchedDisk, generation int, text string)
	}{
		"in place": {plain, func(d watchedDisk, _ int, text string) { d.write("r/a.yaml", text) }},
		"truncate, then write": {plain, func(d watchedDisk, _ int, text string) {
			d.write("r/a.yaml", "")
			d.pause()
			d.write("r/a.yaml", text)
		}},
		"rename over it": {plain, func(d watchedDisk, _ int, text string) {
			d.write("r/a.yaml___jb_tmp___", text)
			d.pause()
			d.move("r/a.yaml___jb_tmp___", "r/a.yaml")
		}},
		"rename it to a backup, then write": {plain, func(d watchedDisk, _ int, text string) {
			d.write("r/.a.yaml.swp", "x")
			d.link("r/.#a.yaml", "user@host.1")
			d.move("r/a.yaml", "r/a.yaml~")
			d.pause()
			d.write("r/a.yaml", text)
			d.remove("r/.#a.yaml")
		}},
		"remove the folder, then make it": {plain, func(d watchedDisk, _ int, text string) {
			d.remove("r")
			d.pause()
			d.prepare("r/a.yaml")
			d.pause()
			d.write("r/a.yaml", text)
		}},
		"swap the folder": {plain, func(d watchedDisk, _ int, text string) {
			d.write("next/a.yaml", text)
			d.move("r", "old"+text)
			d.pause()
			d.move("next", "r")
		}},
		"swap a link to the folder, as git-sync does": {func(d disk) {
			d.write("v0/a.yaml", "0")
			d.link("r", "v0")
		}, func(d watchedDisk, _ int, text string) {
			d.write("v"+text+"/a.yaml", text)
			d.link("next", "v"+text)
			d.move("next", "r")
		}},
		"edit the target of a link": {func(d disk) {
			d.write("far/b", "0")
			d.link("r/a.yaml", "../far/b")
		}, func(d watchedDisk, _ int, text string) { d.write("far/b", text) }},
		"the kubelet": {
			func(d disk) { d.project("r", 0, map[string]string{"a.yaml": "0"}) },
			func(d watchedDisk, generation int, text string) {
				d.project("r", generation, map[string]string{"a.yaml": text})
			},
		},
	} {
		for _, path := range []string{"r", "r/a.yaml"} {
			t.Run(name+" at "+path, func(t *testing.T) {
				t.Parallel()
				d := newDisk(t)
				c.prepare(d)
				w := d.watch(path)
				w.expect("r/a.yaml=0")
				for i, text := range []string{"1", "2", "3"} {
					w.pause()
					c.save(w, i+1, text)
					w.expect("r/a.yaml=" + text)
				}
			})
		}
	}
}

func TestAHalfWrittenFileIsNotRead(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open for writing")
	}
	d := newDisk(t)
	var w watchedDisk
	for i, half := range []string{"at start", "later"} {
		file, err := os.Create(d.path("a.yaml"))
		d.must(err)
		_, err = file.WriteString(half)
		d.must(err)
		if i == 0 {
			w = d.watch(".")
		}
		w.pause()
		_, err = file.WriteString(", whole")
		d.must(err)
		d.must(file.Close())
		w.expect("a.yaml=" + half + ", whole")
	}
}

func TestFilesAndFoldersComeAndGo(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	w := d.watch("x/r")
	w.expect("cannot read x/r: no such file or directory")
	d.write("x/r/a.yaml", "1")
	w.expect("x/r/a.yaml=1")
	d.write("x/r/notes.txt", "no rule")
	d.write("x/r/a.yaml", "1")
	w.pause()
	d.write("x/r/new/deep/b.yaml", "2")
	w.expect("x/r/a.yaml=1 x/r/new/deep/b.yaml=2")
	d.move("x/r/new", "x/r/renamed")
	w.expect("x/r/a.yaml=1 x/r/renamed/deep/b.yaml=2")
	w.pause()
	d.write("x/r/renamed/deep/b.yaml", "3")
	w.expect("x/r/a.yaml=1 x/r/renamed/deep/b.yaml=3")
	d.remove("x/r/renamed")
	d.remove("x/r/a.yaml")
	w.expect("")
	d.remove("x")
	w.expect("cannot read x/r: no such file or directory")
}

func TestAVolumesKeysChangeTogether(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.project("r", 1, map[string]string{"a.yaml": "1", "b.yaml": "1"})
	w := d.watch("r")
	w.expect("r/a.yaml=1 r/b.yaml=1")
	d.project("r", 2, map[string]string{"b.yaml": "2", "c.yaml": "2"})
	w.expect("r/b.yaml=2 r/c.yaml=2")
}
