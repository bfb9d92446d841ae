package ruletest

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	//go:embed scaffold/rule.yaml
	scaffoldRule string
	//go:embed scaffold/test.yaml
	scaffoldTest string
)

// Scaffold writes a starter rule and its test into a folder, and returns their paths. It never overwrites a file.
func Scaffold(folder, name string) ([]string, error) {
	paths := []string{filepath.Join(folder, "rule.yaml"), filepath.Join(folder, "test.yaml")}
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s is there already", path)
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	// A name such as 2030 or no needs quotes. A string always marshals.
	scalar, _ := yaml.Marshal(name)
	named := strings.NewReplacer("name: scaffold\n", "name: "+string(scalar), "scaffold", name)
	for i, text := range []string{scaffoldRule, scaffoldTest} {
		file, err := os.OpenFile(paths[i], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		_, err = named.WriteString(file, text)
		if err := cmp.Or(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
