package source

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"

	"windvane.dev/windvane/engine/process/wakeup"
)

// notifier rings a bell when the file system touches a footprint.
type notifier struct {
	touched wakeup.Signal
	// watcher is nil if the system has none to spare.
	watcher   *fsnotify.Watcher
	footprint atomic.Pointer[footprint]
	listening sync.WaitGroup
}

func newNotifier() *notifier {
	n := &notifier{touched: wakeup.New()}
	n.footprint.Store(&footprint{})
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		n.watcher = watcher
		n.listening.Go(n.listen)
	}
	return n
}

func (n *notifier) listen() {
	for {
		select {
		case event, open := <-n.watcher.Events:
			if !open {
				return
			}
			if n.footprint.Load().touchedBy(event) {
				n.touched.Notify()
			}
		case <-n.watcher.Errors: //nolint:errcheck // Events were lost, and any of them may have mattered.
			n.touched.Notify()
		}
	}
}

// cover watches a footprint in place of the last, and reports whether all of it is watched.
func (n *notifier) cover(f footprint) bool {
	if n.watcher == nil {
		return false
	}
	n.footprint.Store(&f)
	// Removing comes first, since a renamed folder would keep the watch of its old name.
	for _, folder := range n.watcher.WatchList() {
		if !f.watched[folder] {
			_ = n.watcher.Remove(folder) // The watch may have gone with the folder.
		}
	}
	whole := true
	for folder := range f.watched {
		// Adding a folder again moves its watch, if another has taken its name.
		if err := n.watcher.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			whole = false
		}
	}
	return whole
}

func (n *notifier) close() {
	if n.watcher != nil {
		_ = n.watcher.Close()
		n.listening.Wait()
	}
}
