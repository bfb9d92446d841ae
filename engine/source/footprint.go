package source

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// maxLinks ends a chain of symbolic links that goes in a circle.
const maxLinks = 255

// footprint is the real paths on which a reading depends.
type footprint struct {
	// folders are those that it listed.
	folders map[string]bool
	// entries are the links that it followed, and where they ended or broke off.
	entries map[string]bool
	// watched are the folders whose events can tell of a change: those listed, and those that hold an entry.
	watched map[string]bool
}

func newFootprint() footprint {
	return footprint{folders: map[string]bool{}, entries: map[string]bool{}, watched: map[string]bool{}}
}

func (f footprint) addFolder(path string) { f.folders[path], f.watched[path] = true, true }

func (f footprint) addEntry(path string) { f.entries[path], f.watched[filepath.Dir(path)] = true, true }

// trace resolves an absolute path as far as it exists, and records the entries on the way.
func (f footprint) trace(path string) string {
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
		f.addEntry(at)
		root, names := splitRoot(target)
		if at, rest = filepath.Dir(at), append(names, rest...); filepath.IsAbs(target) {
			at = root
		}
	}
	f.addEntry(at)
	return at
}

func splitRoot(path string) (root string, names []string) {
	volume, separator := filepath.VolumeName(path), string(filepath.Separator)
	return volume + separator, strings.Split(path[len(volume):], separator)
}

func (f footprint) touchedBy(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	if f.entries[path] || f.watched[path] {
		return true
	}
	// What is not a rule file matters only when it comes or goes, as it may be a folder.
	return f.folders[filepath.Dir(path)] && !isHidden(filepath.Base(path)) && (isRuleFile(path) || event.Op != fsnotify.Write)
}

func (f footprint) same(other footprint) bool {
	return maps.Equal(f.folders, other.folders) && maps.Equal(f.entries, other.entries)
}
