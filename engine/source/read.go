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

// maxTotalSize limits the combined size of the files under one path.
const maxTotalSize = 64 << 20

// Read returns the rule files at a path. A file or a pipe is read whatever its name. A folder is searched recursively
// for .yaml, .yml and .json files. Read skips hidden names, follows symbolic links, and returns no file twice. It
// fails if any file cannot be read.
func Read(path string) ([]rules.File, error) {
	origin, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s := scanPath(path, origin).Snapshot
	if failed := slices.Sorted(maps.Keys(s.Unreadable)); len(failed) > 0 {
		return nil, fmt.Errorf("cannot read %s: %s", failed[0], s.Unreadable[failed[0]])
	}
	return s.Files, s.Err
}

// scan is the result of one walk over a path.
type scan struct {
	Snapshot
	size int
	// visited holds the resolved paths of the files and folders that have been read.
	visited map[string]bool
	watchSet
}

// scanPath reads the rule files at path, whose absolute form is origin.
func scanPath(path, origin string) *scan {
	s := &scan{
		Snapshot: Snapshot{Origin: origin, Unreadable: map[string]string{}, Broken: map[string]string{}},
		visited:  map[string]bool{},
		watchSet: newWatchSet(),
	}
	resolved := s.resolve(origin)
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = s.readFolder(path, resolved)
	default:
		err = s.readFile(path, resolved)
	}
	if s.size > maxTotalSize {
		s.Snapshot = Snapshot{
			Origin: origin,
			Err:    fmt.Errorf("the files under %s are over the limit of %d MiB", path, maxTotalSize>>20),
		}
	} else if err != nil {
		s.Snapshot = Snapshot{Origin: origin, Err: fmt.Errorf("cannot read %s: %w", path, cause(err))}
	}
	return s
}

// cause strips the operation and the path from a file system error.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// firstVisit marks a resolved path as visited, and reports whether it had not been before.
func (s *scan) firstVisit(resolved string) bool {
	first := !s.visited[resolved]
	s.visited[resolved] = true
	return first
}

func (s *scan) readFolder(path, resolved string) error {
	if !s.firstVisit(resolved) {
		return nil
	}
	s.addFolder(resolved)
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !isHidden(name) && s.size <= maxTotalSize {
			if err := s.readEntry(filepath.Join(path, name), filepath.Join(resolved, name), entry.Type()); err != nil {
				s.Unreadable[filepath.Join(path, name)] = cause(err).Error()
			}
		}
	}
	return err
}

func (s *scan) readEntry(path, resolved string, mode fs.FileMode) error {
	if mode&fs.ModeSymlink != 0 {
		resolved = s.resolve(resolved)
		switch info, err := os.Stat(path); {
		case err == nil:
			mode = info.Mode()
		case isRuleFile(path):
			return err
		default:
			s.Broken[path] = cause(err).Error()
		}
	}
	switch {
	case mode.IsDir():
		return s.readFolder(path, resolved)
	case mode.IsRegular() && isRuleFile(path):
		return s.readFile(path, resolved)
	}
	return nil
}

func (s *scan) readFile(path, resolved string) error {
	if !s.firstVisit(resolved) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// Read one byte more than the limit, so that the loader rejects an oversized file and still loads the others.
	data, err := io.ReadAll(io.LimitReader(file, rules.MaxFileSize+1))
	if err == nil {
		s.size += len(data)
		s.Files = append(s.Files, rules.File{Name: path, Data: data})
	}
	return err
}

// isHidden reports whether a name is skipped, such as the kubelet's ..data or an editor's swap, lock or backup file.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") }

func isRuleFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
