package source

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// maxLinks limits how many symbolic links are followed for one path, in case they form a loop.
const maxLinks = 255

// watchSet holds the paths, with symbolic links resolved, whose change could change the result of a scan.
type watchSet struct {
	// folders holds the folders that the scan listed.
	folders map[string]bool
	// entries holds each symbolic link that the scan followed, and the final target or the first missing path.
	entries map[string]bool
	// watched holds the folders to watch with fsnotify: those in folders, and the parent of each entry.
	watched map[string]bool
}

func newWatchSet() watchSet {
	return watchSet{folders: map[string]bool{}, entries: map[string]bool{}, watched: map[string]bool{}}
}

func (w watchSet) addFolder(path string) {
	w.folders[path] = true
	w.watched[path] = true
}

func (w watchSet) addEntry(path string) {
	w.entries[path] = true
	w.watched[filepath.Dir(path)] = true
}

// resolve is like filepath.EvalSymlinks for an absolute path, but stops at the first element that does not exist, and
// records every link that it follows. The kubelet and git-sync publish an update by replacing such a link.
func (w watchSet) resolve(path string) string {
	at, rest := splitRoot(path)
	for links := 0; len(rest) > 0 && links < maxLinks; {
		at, rest = filepath.Join(at, rest[0]), rest[1:]
		if _, err := os.Lstat(at); err != nil {
			break
		}
		target, err := os.Readlink(at)
		if err != nil {
			continue
		}
		links++
		w.addEntry(at)
		root, names := splitRoot(target)
		at, rest = filepath.Dir(at), append(names, rest...)
		if filepath.IsAbs(target) {
			at = root
		}
	}
	w.addEntry(at)
	return at
}

func splitRoot(path string) (root string, names []string) {
	volume, separator := filepath.VolumeName(path), string(filepath.Separator)
	return volume + separator, strings.Split(path[len(volume):], separator)
}

// affectedBy reports whether a file system event could change the result of the scan.
func (w watchSet) affectedBy(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	if w.entries[path] || w.watched[path] {
		return true
	}
	// A name that is not a rule file may be a folder, so its creation and removal matter, but writes to it do not.
	listed := w.folders[filepath.Dir(path)] && !isHidden(filepath.Base(path))
	return listed && (isRuleFile(path) || event.Op != fsnotify.Write)
}

func (w watchSet) equal(other watchSet) bool {
	return maps.Equal(w.folders, other.folders) && maps.Equal(w.entries, other.entries)
}
