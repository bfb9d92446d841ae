package ruletest

import (
	"os"
	"path/filepath"
	"regexp"

	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// library finds the files of tests' rules. It reads each path once, and gives
// a file one name however it is reached, so that a mistake in it is reported once.
type library struct {
	// byPath holds what each path leads to, and byTarget each file by its real path.
	byPath   map[string][]rules.File
	byTarget map[string]rules.File
}

func newLibrary(given []rules.File) *library {
	l := &library{byPath: map[string][]rules.File{}, byTarget: map[string]rules.File{}}
	for _, file := range given {
		l.byPath[file.Name] = []rules.File{l.shelve(file)}
	}
	return l
}

// shelve gives a file under the name that it was first met by.
func (l *library) shelve(file rules.File) rules.File {
	target, err := filepath.Abs(file.Name)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if err != nil {
		return file // It is a pipe.
	}
	if _, met := l.byTarget[target]; !met {
		l.byTarget[target] = file
	}
	return l.byTarget[target]
}

func (l *library) read(path string) ([]rules.File, error) {
	if files, known := l.byPath[path]; known {
		return files, nil
	}
	files, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		files[i] = l.shelve(file)
	}
	l.byPath[path] = files
	return files, nil
}

var neighbourName = regexp.MustCompile(`(?i)^[^.].*\.(yaml|yml|json)$`)

// ruleFiles gives a test's own file, and those of its spec.rules or else those beside it.
func (l *library) ruleFiles(own string, root node) (files []rules.File) {
	taken := map[string]bool{}
	add := func(at node, path string) {
		found, err := l.read(path)
		if err != nil {
			at.errorf("%v", err)
		}
		for _, file := range found {
			if !taken[file.Name] {
				taken[file.Name], files = true, append(files, file)
			}
		}
	}
	add(root, own)
	folder, named := filepath.Dir(own), root.get("spec").get("rules")
	for _, item := range named.items() {
		path := item.text()
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		add(item, path)
	}
	// A pipe has no folder.
	if info, err := os.Stat(own); !named.stated && err == nil && info.Mode().IsRegular() {
		entries, err := os.ReadDir(folder)
		if err != nil {
			root.errorf("%v", err)
		}
		for _, entry := range entries {
			if !neighbourName.MatchString(entry.Name()) {
				continue
			}
			// Reading a pipe might never end. A broken link is for add to report.
			path := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				add(root, path)
			}
		}
	}
	return files
}
