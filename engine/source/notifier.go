package source

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"

	"windvane.dev/windvane/engine/process/wakeup"
)

// notifier signals changed when a file system event affects the current watchSet.
type notifier struct {
	changed wakeup.Signal
	// watcher is nil if none could be created, for example because the limit of inotify instances is reached.
	watcher   *fsnotify.Watcher
	watchSet  atomic.Pointer[watchSet]
	listening sync.WaitGroup
}

func newNotifier() *notifier {
	n := &notifier{changed: wakeup.New()}
	n.watchSet.Store(&watchSet{})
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
			if n.watchSet.Load().affectedBy(event) {
				n.changed.Notify()
			}
		case <-n.watcher.Errors: //nolint:errcheck // Events were lost, and any of them may have mattered.
			n.changed.Notify()
		}
	}
}

// watch replaces the current watchSet, and reports whether all of its folders could be watched.
func (n *notifier) watch(set watchSet) bool {
	if n.watcher == nil {
		return false
	}
	n.watchSet.Store(&set)
	// Remove old watches first, because a renamed folder would otherwise keep the watch under its old name.
	for _, folder := range n.watcher.WatchList() {
		if !set.watched[folder] {
			_ = n.watcher.Remove(folder) // This fails harmlessly if the folder has been deleted.
		}
	}
	complete := true
	for folder := range set.watched {
		// A folder that is already watched is added again, in case another folder has replaced it.
		if err := n.watcher.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			complete = false
		}
	}
	return complete
}

func (n *notifier) close() {
	if n.watcher != nil {
		_ = n.watcher.Close()
		n.listening.Wait()
	}
}
