package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// readPaths gives the files at paths, each once. The path "-" is the standard input.
func readPaths(cmd *cobra.Command, paths []string) ([]rules.File, error) {
	var files []rules.File
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := readPath(cmd, path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			absolute, err := filepath.Abs(file.Name)
			if err != nil {
				return nil, err
			}
			if !seen[absolute] {
				seen[absolute], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func readPath(cmd *cobra.Command, path string) ([]rules.File, error) {
	if path != "-" {
		return source.Read(path)
	}
	// The loader refuses what is over the limit.
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), rules.MaxFileSize+1))
	return []rules.File{{Name: "<stdin>", Data: data}}, err
}

// readObject gives the one manifest at a path.
func readObject(cmd *cobra.Command, path string) (*object.Object, error) {
	files, err := readPaths(cmd, []string{path})
	if err != nil {
		return nil, err
	}
	set := rules.Load(files...)
	if mistakes := set.Errors(); len(mistakes) > 0 {
		return nil, mistakes[0]
	}
	if len(set.Others) != 1 {
		return nil, fmt.Errorf("%s holds %s, and %s takes one", path, counted(len(set.Others), "object"), cmd.Name())
	}
	if doubts := set.Others[0].Errors; len(doubts) > 0 {
		return nil, doubts[0]
	}
	found, err := object.FromValue("", set.Others[0].Value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}

func readCatalog(cmd *cobra.Command, paths []string) (*catalog.Catalog, error) {
	files, err := readPaths(cmd, paths)
	if err != nil {
		return nil, err
	}
	found := catalog.Load(files...)
	return found, needRules(found, paths)
}

// needRules refuses files that hold neither a rule nor a mistake: the path is likely wrong.
func needRules(found *catalog.Catalog, paths []string) error {
	if len(found.Rules) == 0 && len(found.Errors) == 0 {
		return fmt.Errorf("found no rule in %s", strings.Join(paths, ", "))
	}
	return nil
}
