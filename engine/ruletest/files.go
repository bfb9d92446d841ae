package ruletest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/yamlnode"
)

// fileCache reads the files that hold the rules of tests. It reads each path once, and uses one name for a file
// however it is reached, so that an error in the file is reported once.
type fileCache struct {
	// byPath holds the files at each path, and byTarget holds each file by its absolute path without symlinks.
	byPath   map[string][]rules.File
	byTarget map[string]rules.File
}

func newFileCache(given []rules.File) *fileCache {
	c := &fileCache{byPath: map[string][]rules.File{}, byTarget: map[string]rules.File{}}
	for _, file := range given {
		c.byPath[file.Name] = []rules.File{c.canonical(file)}
	}
	return c
}

// canonical returns a file under the name by which it was first seen.
func (c *fileCache) canonical(file rules.File) rules.File {
	target, err := filepath.Abs(file.Name)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if err != nil {
		return file // It is a pipe.
	}
	if _, met := c.byTarget[target]; !met {
		c.byTarget[target] = file
	}
	return c.byTarget[target]
}

func (c *fileCache) read(path string) ([]rules.File, error) {
	if files, known := c.byPath[path]; known {
		return files, nil
	}
	files, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		files[i] = c.canonical(file)
	}
	c.byPath[path] = files
	return files, nil
}

var neighbourName = regexp.MustCompile(`(?i)^[^.].*\.(yaml|yml|json)$`)

// ruleFiles returns a test's own file, and the files that spec.rules names or, by default, those in the same folder.
func (c *fileCache) ruleFiles(own string, root *yamlnode.Node, v *validator) []rules.File {
	if named := root.Get("spec").Entry("rules"); named.Key != nil {
		return c.namedFiles(own, named, v)
	}
	paths, err := neighbours(own)
	if err != nil {
		v.errorf(root, "%v", err)
	}
	files := c.addPath(nil, own, root, v)
	for _, path := range paths {
		files = c.addPath(files, path, root, v)
	}
	return files
}

// namedFiles returns a test's own file, and the files at a list of paths that are relative to it.
func (c *fileCache) namedFiles(own string, named yamlnode.Entry, v *validator) []rules.File {
	files := c.addPath(nil, own, named.Key, v)
	if !v.hasType(named, "rules", "array", "a list") {
		return files
	}
	for _, item := range named.Value.Items {
		v.isStringItem(item, "rules")
		path := item.Str()
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(own), path)
		}
		files = c.addPath(files, path, item, v)
	}
	return files
}

// addPath appends the files at a path that a list does not have yet. It reports an error at a node of the test.
func (c *fileCache) addPath(files []rules.File, path string, at *yamlnode.Node, v *validator) []rules.File {
	found, err := c.read(path)
	if err != nil {
		v.errorf(at, "%v", err)
	}
	for _, file := range found {
		if !slices.ContainsFunc(files, func(taken rules.File) bool { return taken.Name == file.Name }) {
			files = append(files, file)
		}
	}
	return files
}

// neighbours returns the YAML and JSON files in the folder of a file. A pipe has none.
func neighbours(file string) (paths []string, err error) {
	if info, _ := os.Stat(file); info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Dir(file))
	for _, entry := range entries {
		if !neighbourName.MatchString(entry.Name()) {
			continue
		}
		// Pipes are skipped, because reading one may block for ever. A broken link is kept, so that it is reported.
		path := filepath.Join(filepath.Dir(file), entry.Name())
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths, err
}
