package source

import (
	"context"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"
)

// follower holds the snapshots of a watched path.
type follower struct {
	disk
	snapshots chan Snapshot
}

func (d disk) follow(name string) follower {
	f := follower{d, make(chan Snapshot, 100)}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		if err := WatchPath(ctx, d.path(name), func(s Snapshot) { f.snapshots <- s }); err != nil {
			d.t.Error(err)
		}
	})
	d.t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	return f
}

// expect asserts the very next snapshot. It gives up before a periodic reading could stand in for a missed event.
func (f follower) expect(want string) {
	f.t.Helper()
	select {
	case s := <-f.snapshots:
		if got := f.show(s.Files, s.Err); got != want {
			f.t.Fatalf("got %q, want %q", got, want)
		}
	case <-time.After(rereadWatched - time.Second):
		f.t.Fatalf("got nothing, want %q", want)
	}
}

// dawdle is a writer's pause, long enough for the step before it to look like the last.
func dawdle() { time.Sleep(4 * steadyTime) }

func TestEachWayOfSavingGivesOneSnapshot(t *testing.T) {
	plain := func(d disk) { d.write("r/a.yaml", "0") }
	for name, c := range map[string]struct {
		prepare func(disk)
		save    func(d disk, generation int, text string)
	}{
		"in place": {plain, func(d disk, _ int, text string) { d.write("r/a.yaml", text) }},
		"truncate, then write": {plain, func(d disk, _ int, text string) {
			d.write("r/a.yaml", "")
			dawdle()
			d.write("r/a.yaml", text)
		}},
		"rename over it": {plain, func(d disk, _ int, text string) {
			d.write("r/a.yaml___jb_tmp___", text)
			dawdle()
			d.move("r/a.yaml___jb_tmp___", "r/a.yaml")
		}},
		"rename it to a backup, then write": {plain, func(d disk, _ int, text string) {
			d.write("r/.a.yaml.swp", "x")
			d.link("r/.#a.yaml", "user@host.1")
			d.move("r/a.yaml", "r/a.yaml~")
			dawdle()
			d.write("r/a.yaml", text)
			d.remove("r/.#a.yaml")
		}},
		"remove the folder, then make it": {plain, func(d disk, _ int, text string) {
			d.remove("r")
			dawdle()
			d.place("r/a.yaml")
			dawdle()
			d.write("r/a.yaml", text)
		}},
		"swap the folder": {plain, func(d disk, _ int, text string) {
			d.write("next/a.yaml", text)
			d.move("r", "old"+text)
			dawdle()
			d.move("next", "r")
		}},
		"swap a link to the folder, as git-sync does": {func(d disk) {
			d.write("v0/a.yaml", "0")
			d.link("r", "v0")
		}, func(d disk, _ int, text string) {
			d.write("v"+text+"/a.yaml", text)
			d.link("next", "v"+text)
			d.move("next", "r")
		}},
		"edit the target of a link": {func(d disk) {
			d.write("far/b", "0")
			d.link("r/a.yaml", "../far/b")
		}, func(d disk, _ int, text string) { d.write("far/b", text) }},
		"the kubelet": {
			func(d disk) { d.project("r", 0, map[string]string{"a.yaml": "0"}) },
			func(d disk, generation int, text string) {
				d.project("r", generation, map[string]string{"a.yaml": text})
			},
		},
	} {
		for _, path := range []string{"r", "r/a.yaml"} {
			t.Run(name+" at "+path, func(t *testing.T) {
				t.Parallel()
				d := newDisk(t)
				c.prepare(d)
				f := d.follow(path)
				f.expect("r/a.yaml=0")
				for i, text := range []string{"1", "2", "3"} {
					dawdle()
					c.save(d, i+1, text)
					f.expect("r/a.yaml=" + text)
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
	var f follower
	for i, half := range []string{"at start", "later"} {
		file, err := os.Create(d.path("a.yaml"))
		d.must(err)
		_, err = file.WriteString(half)
		d.must(err)
		if i == 0 {
			f = d.follow(".")
		}
		dawdle()
		_, err = file.WriteString(", whole")
		d.must(err)
		d.must(file.Close())
		f.expect("a.yaml=" + half + ", whole")
	}
}

func TestFilesAndFoldersComeAndGo(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	f := d.follow("x/r")
	f.expect("cannot read x/r: no such file or directory")
	d.write("x/r/a.yaml", "1")
	f.expect("x/r/a.yaml=1")
	d.write("x/r/notes.txt", "no rule")
	d.write("x/r/a.yaml", "1")
	dawdle()
	d.write("x/r/new/deep/b.yaml", "2")
	f.expect("x/r/a.yaml=1 x/r/new/deep/b.yaml=2")
	d.move("x/r/new", "x/r/renamed")
	f.expect("x/r/a.yaml=1 x/r/renamed/deep/b.yaml=2")
	dawdle()
	d.write("x/r/renamed/deep/b.yaml", "3")
	f.expect("x/r/a.yaml=1 x/r/renamed/deep/b.yaml=3")
	d.remove("x/r/renamed")
	d.remove("x/r/a.yaml")
	f.expect("")
	d.remove("x")
	f.expect("cannot read x/r: no such file or directory")
}

func TestAVolumesKeysChangeTogether(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.project("r", 1, map[string]string{"a.yaml": "1", "b.yaml": "1"})
	f := d.follow("r")
	f.expect("r/a.yaml=1 r/b.yaml=1")
	d.project("r", 2, map[string]string{"b.yaml": "2", "c.yaml": "2"})
	f.expect("r/b.yaml=2 r/c.yaml=2")
}
