// Package source reads rule files from a path or from ConfigMaps, and follows them as they change.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/rules"
)

// maxTotal bounds the files of one path together.
const maxTotal = 64 << 20

// Read gives a file or a pipe, whatever its name, or the .yaml, .yml and .json
// files under a folder. It skips names that begin with a dot, follows symbolic
// links, and gives no file twice. If any file cannot be read, it gives none.
func Read(path string) ([]rules.File, error) {
	origin, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s := read(path, origin).Snapshot
	if failed := slices.Sorted(maps.Keys(s.Unreadable)); len(failed) > 0 {
		return nil, fmt.Errorf("cannot read %s: %s", failed[0], s.Unreadable[failed[0]])
	}
	return s.Files, s.Err
}

// reading is one walk over a path, and what it has found.
type reading struct {
	Snapshot
	size int
	// taken holds the real paths of the files and folders that were read.
	taken map[string]bool
	footprint
}

// read walks a path, of which origin is the absolute form.
func read(path, origin string) *reading {
	r := &reading{
		Snapshot: Snapshot{Origin: origin, Unreadable: map[string]string{}, Broken: map[string]string{}},
		taken:    map[string]bool{}, footprint: newFootprint(),
	}
	resolved := r.trace(origin)
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = r.folder(path, resolved)
	default:
		err = r.file(path, resolved)
	}
	if r.size > maxTotal {
		r.Snapshot = Snapshot{Origin: origin, Err: fmt.Errorf("the files under %s are over the limit of %d MiB", path, maxTotal>>20)}
	} else if err != nil {
		r.Snapshot = Snapshot{Origin: origin, Err: fmt.Errorf("cannot read %s: %w", path, cause(err))}
	}
	return r
}

// cause leaves out the operation and the path.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// take reports whether a real path is met for the first time.
func (r *reading) take(resolved string) bool {
	first := !r.taken[resolved]
	r.taken[resolved] = true
	return first
}

func (r *reading) folder(path, resolved string) error {
	if !r.take(resolved) {
		return nil
	}
	r.addFolder(resolved)
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !isHidden(name) && r.size <= maxTotal {
			if err := r.entry(filepath.Join(path, name), filepath.Join(resolved, name), entry.Type()); err != nil {
				r.Unreadable[filepath.Join(path, name)] = cause(err).Error()
			}
		}
	}
	return err
}

func (r *reading) entry(path, resolved string, mode fs.FileMode) error {
	if mode&fs.ModeSymlink != 0 {
		resolved = r.trace(resolved)
		switch info, err := os.Stat(path); {
		case err == nil:
			mode = info.Mode()
		case isRuleFile(path):
			return err
		default:
			r.Broken[path] = cause(err).Error()
		}
	}
	switch {
	case mode.IsDir():
		return r.folder(path, resolved)
	case mode.IsRegular() && isRuleFile(path):
		return r.file(path, resolved)
	}
	return nil
}

func (r *reading) file(path, resolved string) error {
	if !r.take(resolved) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// The loader refuses a file that is over its limit, and that file alone.
	data, err := io.ReadAll(io.LimitReader(file, rules.MaxFileSize+1))
	if err == nil {
		r.size += len(data)
		r.Files = append(r.Files, rules.File{Name: path, Data: data})
	}
	return err
}

// isHidden covers the kubelet's ..data and editors' swap and lock files. Their
// backups end in ~, # or .bak, and so are no rule files.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") }

func isRuleFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
