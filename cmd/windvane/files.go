package main

import (
	"cmp"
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

// readPaths returns the files at the paths, without duplicates. The path "-" is the standard input.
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
				seen[absolute] = true
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func readPath(cmd *cobra.Command, path string) ([]rules.File, error) {
	if path != "-" {
		return source.Read(path)
	}
	// Read one byte more than the limit, so that the loader rejects a larger input.
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), rules.MaxFileSize+1))
	return []rules.File{{Name: "<stdin>", Data: data}}, err
}

// readObject returns the manifest at a path, which must hold exactly one.
func readObject(cmd *cobra.Command, path string) (*object.Object, error) {
	files, err := readPaths(cmd, []string{path})
	if err != nil {
		return nil, err
	}
	set := rules.Load(files...)
	if errs := set.Errors(); len(errs) > 0 {
		return nil, errs[0]
	}
	if len(set.Others) != 1 {
		return nil, fmt.Errorf("%s holds %s, and %s takes one", path, counted(len(set.Others), "object"), cmd.Name())
	}
	if errs := set.Others[0].Errors; len(errs) > 0 {
		return nil, errs[0]
	}
	found, err := object.FromValue("", set.Others[0].Value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}

// readCatalog loads the rules at some paths for the engine of a namespace. It prints their errors, and then fails.
func readCatalog(cmd *cobra.Command, namespace string, paths []string) (*catalog.Catalog, error) {
	files, err := readPaths(cmd, paths)
	if err != nil {
		return nil, err
	}
	return loadCatalog(cmd, namespace, files, paths)
}

// loadCatalog is readCatalog for the files that have been read from those paths.
func loadCatalog(cmd *cobra.Command, namespace string, files []rules.File, paths []string) (*catalog.Catalog, error) {
	found := catalog.LoadIn(namespace, files...)
	return found, cmp.Or(requireRules(found, paths), failOnErrors(cmd, found.Errors))
}

// requireRules returns an error if the files hold no rule, library or error, because the path is probably wrong.
func requireRules(found *catalog.Catalog, paths []string) error {
	if len(found.Rules) == 0 && found.Libraries == 0 && len(found.Errors) == 0 {
		return fmt.Errorf("found no rule in %s", strings.Join(paths, ", "))
	}
	return nil
}
