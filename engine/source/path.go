package source

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"windvane.dev/windvane/rules"
)

const (
	// steadyTime lies between two readings that must agree before either counts.
	steadyTime = 25 * time.Millisecond
	// lossTime is how long a file must stay empty, gone or unreadable before that counts.
	lossTime = time.Second
	// writerTime is how long a change waits for its writer to close the file.
	writerTime = 5 * time.Second
	// Some mounts send no events, so the path is read again now and then: often if it could not be watched.
	rereadWatched, rereadUnwatched = 10 * time.Second, 500 * time.Millisecond
)

// WatchPath delivers the files that Read looks for, as far as they can be read: first at once,
// unless a file is being written, and then whenever they have changed and are complete.
// A pipe is read once. It blocks until ctx is done, and then returns nil.
func WatchPath(ctx context.Context, path string, deliver func(Snapshot)) error {
	origin, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeType&^fs.ModeDir) != 0 {
		watchPipe(ctx, path, origin, deliver)
		return nil
	}
	w := pathWatch{path: path, origin: origin, deliver: deliver, notifier: newNotifier()}
	defer w.notifier.close()
	if first := w.look().Snapshot; w.patience(first) < writerTime {
		w.publish(first)
	}
	for ctx.Err() == nil {
		// The first round finds what changed before the watches were in place.
		w.settle(ctx)
		select {
		case <-w.notifier.touched:
		case <-time.After(w.reread):
		case <-ctx.Done():
		}
	}
	return nil
}

func watchPipe(ctx context.Context, path, origin string, deliver func(Snapshot)) {
	done := make(chan Snapshot, 1)
	// Opening a pipe cannot be cancelled: this ends when the pipe's writer does.
	go func() { done <- read(path, origin).Snapshot }()
	select {
	case snapshot := <-done:
		deliver(snapshot)
		<-ctx.Done()
	case <-ctx.Done():
	}
}

type pathWatch struct {
	path, origin string
	deliver      func(Snapshot)
	notifier     *notifier
	reread       time.Duration

	delivered Snapshot
	// known holds the files of the last snapshot that could be read.
	known map[string][]byte
}

// look reads the path, and moves the watches to what it found.
func (w *pathWatch) look() *reading {
	r := read(w.path, w.origin)
	if w.reread = rereadUnwatched; w.notifier.cover(r.footprint) {
		w.reread = rereadWatched
	}
	return r
}

// settle reads until the path is at rest, and delivers it if it has changed.
func (w *pathWatch) settle(ctx context.Context) {
	last, since := w.look(), time.Now()
	for {
		select {
		case <-time.After(steadyTime):
		case <-ctx.Done():
			return
		}
		// Asked before the reading, so that a writer who finishes in between shows in it.
		patience := w.patience(last.Snapshot)
		next := w.look()
		switch {
		case !next.Snapshot.same(last.Snapshot) || !next.footprint.same(last.footprint):
			last, since = next, time.Now()
		case next.Snapshot.same(w.delivered):
			return
		case time.Since(since) >= patience:
			w.publish(next.Snapshot)
			return
		}
	}
}

// patience says how long a snapshot must last before it is taken for more than a step on the way to another.
func (w *pathWatch) patience(s Snapshot) time.Duration {
	changed := slices.DeleteFunc(slices.Clone(s.Files), func(f rules.File) bool {
		before, ok := w.known[f.Name]
		return ok && bytes.Equal(before, f.Data)
	})
	kept, emptied := len(s.Files), false
	for _, f := range changed {
		if isBeingWritten(f.Name) {
			return writerTime
		}
		if _, ok := w.known[f.Name]; !ok {
			kept--
		}
		emptied = emptied || len(bytes.TrimSpace(f.Data)) == 0
	}
	if s.Err != nil || emptied || kept < len(w.known) || len(s.Unreadable) > len(w.delivered.Unreadable) {
		return lossTime
	}
	return 0
}

func (w *pathWatch) publish(s Snapshot) {
	w.delivered = s
	if s.Err == nil {
		w.known = make(map[string][]byte, len(s.Files))
		for _, f := range s.Files {
			w.known[f.Name] = f.Data
		}
	}
	w.deliver(s)
}
