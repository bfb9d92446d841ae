package source

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/utils/clock"
)

const (
	// debounceInterval is the time between two scans that must agree before a change is delivered.
	debounceInterval = 25 * time.Millisecond
	// removalDelay is how long a file must stay empty, missing or unreadable before that is delivered. Editors briefly
	// truncate or remove a file as they save it.
	removalDelay = time.Second
	// writerTimeout is the longest that a change waits for the writing process to close the file.
	writerTimeout = 5 * time.Second
	// resyncInterval is how often the path is scanned without an event, because some mounts send none.
	resyncInterval = 10 * time.Second
	// pollInterval replaces resyncInterval if some folder could not be watched.
	pollInterval = 500 * time.Millisecond
)

// Path is a Source that reads a file, a folder or a pipe, as Read does. A pipe is read only once.
type Path string

// Watch implements Source. It delivers the first snapshot at once unless a file is being written, and later ones when
// a change looks complete. Unlike Read, it delivers the readable files even if others cannot be read.
func (p Path) Watch(ctx context.Context, deliver func(Snapshot)) error {
	return watchPath(ctx, clock.RealClock{}, string(p), deliver)
}

func watchPath(ctx context.Context, clk clock.Clock, path string, deliver func(Snapshot)) error {
	origin, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeType&^fs.ModeDir) != 0 {
		watchPipe(ctx, path, origin, deliver)
		return nil
	}
	w := pathWatch{clock: clk, path: path, origin: origin, deliver: deliver, notifier: newNotifier()}
	defer w.notifier.close()
	if first := w.scan().Snapshot; w.requiredStableTime(first) < writerTimeout {
		w.publish(first)
	}
	for ctx.Err() == nil {
		// The first iteration catches changes that were made before the watches were set up.
		w.debounce(ctx)
		select {
		case <-w.notifier.changed:
		case <-w.clock.After(w.rescanInterval):
		case <-ctx.Done():
		}
	}
	return nil
}

func watchPipe(ctx context.Context, path, origin string, deliver func(Snapshot)) {
	done := make(chan Snapshot, 1)
	// Opening a pipe cannot be cancelled, so this goroutine ends only when the pipe's writer closes it.
	go func() { done <- scanPath(path, origin).Snapshot }()
	select {
	case snapshot := <-done:
		deliver(snapshot)
		<-ctx.Done()
	case <-ctx.Done():
	}
}

// pathWatch is the state of one call to Path.Watch.
type pathWatch struct {
	clock          clock.Clock
	path, origin   string
	deliver        func(Snapshot)
	notifier       *notifier
	rescanInterval time.Duration

	delivered Snapshot
	// lastFiles holds the content, by file name, of the last delivered snapshot that had no Err.
	lastFiles map[string][]byte
}

// scan reads the path, and updates the file system watches to cover what it found.
func (w *pathWatch) scan() *scan {
	r := scanPath(w.path, w.origin)
	w.rescanInterval = pollInterval
	if w.notifier.watch(r.watchSet) {
		w.rescanInterval = resyncInterval
	}
	return r
}

// debounce scans the path until it stops changing, and delivers the result if it differs from the last snapshot.
func (w *pathWatch) debounce(ctx context.Context) {
	last, since := w.scan(), w.clock.Now()
	for {
		select {
		case <-w.clock.After(debounceInterval):
		case <-ctx.Done():
			return
		}
		// Check for writers before scanning, so that the scan includes the output of one that finishes in between.
		required := w.requiredStableTime(last.Snapshot)
		next := w.scan()
		switch {
		case !next.Equal(last.Snapshot) || !next.equal(last.watchSet):
			last, since = next, w.clock.Now()
		case next.Equal(w.delivered):
			return
		case w.clock.Since(since) >= required:
			w.publish(next.Snapshot)
			return
		}
	}
}

// requiredStableTime returns how long a snapshot must stay unchanged before it is delivered. The time is longer if the
// snapshot looks like an intermediate step of saving a file.
func (w *pathWatch) requiredStableTime(s Snapshot) time.Duration {
	kept, emptied := 0, false
	for _, f := range s.Files {
		before, existed := w.lastFiles[f.Name]
		if existed {
			kept++
		}
		if existed && bytes.Equal(before, f.Data) {
			continue
		}
		if isBeingWritten(f.Name) {
			return writerTimeout
		}
		emptied = emptied || len(bytes.TrimSpace(f.Data)) == 0
	}
	if s.Err != nil || emptied || kept < len(w.lastFiles) || len(s.Unreadable) > len(w.delivered.Unreadable) {
		return removalDelay
	}
	return 0
}

func (w *pathWatch) publish(s Snapshot) {
	w.delivered = s
	if s.Err == nil {
		w.lastFiles = make(map[string][]byte, len(s.Files))
		for _, f := range s.Files {
			w.lastFiles[f.Name] = f.Data
		}
	}
	w.deliver(s)
}
