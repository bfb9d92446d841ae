// Package source reads rule files from a path or from ConfigMaps, and follows them as they change.
package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// maxTotal bounds the files of one path together.
const maxTotal = 64 << 20

// Snapshot is all that one origin holds at a moment.
type Snapshot struct {
	// Origin is an absolute path, or ConfigMaps.
	Origin string
	Files  []rules.File
	// Err says that the origin cannot be read, which is not the same as holding no files.
	Err error
	// Objects gives the ConfigMap of each file that came from one, by the file's name.
	Objects map[string]*object.Object
}

// same reports whether a snapshot tells nothing that the other did not.
func (s Snapshot) same(other Snapshot) bool {
	if s.Origin != other.Origin {
		return false
	}
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
	}
	return slices.EqualFunc(s.Files, other.Files, func(a, b rules.File) bool {
		holder, otherHolder := s.Objects[a.Name], other.Objects[b.Name]
		return a.Name == b.Name && bytes.Equal(a.Data, b.Data) && (holder == nil || holder.UID == otherHolder.UID)
	})
}

// Read gives a file or a pipe, whatever its name, or the .yaml, .yml and .json
// files under a folder. It skips names that begin with a dot, follows symbolic
// links, and gives no file twice. If any file cannot be read, it gives none.
func Read(path string) ([]rules.File, error) { return newReading().read(path) }

// reading is one walk over a path.
type reading struct {
	files []rules.File
	size  int
	// taken holds the real paths of the files and folders that were read.
	taken map[string]bool
	footprint
}

func newReading() *reading {
	return &reading{taken: map[string]bool{}, footprint: newFootprint()}
}

func (r *reading) read(path string) ([]rules.File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	resolved := r.trace(absolute)
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = r.folder(path, resolved)
	default:
		err = r.file(path, resolved)
	}
	if r.size > maxTotal {
		return nil, fmt.Errorf("the files under %s are over the limit of %d MiB", path, maxTotal>>20)
	}
	var failed *fs.PathError
	if errors.As(err, &failed) {
		err = fmt.Errorf("cannot read %s: %w", failed.Path, failed.Err)
	}
	if err != nil {
		return nil, err
	}
	return r.files, nil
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
	// It goes on after an error, so that the footprint is whole.
	for _, entry := range entries {
		if name := entry.Name(); !isHidden(name) && r.size <= maxTotal {
			err = cmp.Or(err, r.entry(filepath.Join(path, name), filepath.Join(resolved, name), entry.Type()))
		}
	}
	return err
}

func (r *reading) entry(path, resolved string, mode fs.FileMode) error {
	if mode&fs.ModeSymlink != 0 {
		resolved = r.trace(resolved)
		info, err := os.Stat(path)
		if err != nil && isRuleFile(path) {
			return err
		}
		if err == nil {
			mode = info.Mode()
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
	r.size += len(data)
	r.files = append(r.files, rules.File{Name: path, Data: data})
	return err
}

// isHidden covers the kubelet's ..data and editors' swap and lock files. Their
// backups end in ~, # or .bak, and so are no rule files.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") }

func isRuleFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
