package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/rbac"
)

// chartValues is the output of values.
type chartValues struct {
	rbac.Values
	// Rules holds the text of each file, by the name that it gets in the release's ConfigMap.
	Rules map[string]string `json:"rules"`
}

func newValuesCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values PATH...",
		Short: "Print rules and their permissions as values of the Helm chart",
		Long: `Print the values that make the chart run these rules: the text of each file that holds a rule or
a library, and the permissions that windvane rbac -o values prints. Other files, such as tests
and CustomResourceDefinitions, are left out. So are manifests of rule ConfigMaps, which you apply
yourself; their rules get permissions all the same.

If it fails, it prints a value that the chart refuses, so that Helm stops too.`,
		Example: `  # Install or upgrade the release wv with the rules of a folder.
  helm upgrade --install wv charts/windvane -n ops -f <(windvane values rules/ -n ops)`,
		Args: cobra.ArbitraryArgs,
	}
	o := &rbacOptions{}
	o.addEngineFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		values, err := valuesOf(cmd, c, o, paths)
		if err != nil {
			fmt.Fprintln(cmd.OutOrStdout(), failedValues)
			return err
		}
		return printYAML(cmd.OutOrStdout(), values)
	}
	return cmd
}

func valuesOf(cmd *cobra.Command, c *connection, o *rbacOptions, paths []string) (*chartValues, error) {
	if err := argCount(1, -1)(cmd, paths); err != nil {
		return nil, err
	}
	files, err := readPaths(cmd, paths)
	if err != nil {
		return nil, err
	}
	found, err := loadCatalog(cmd, c.namespace(), files, paths)
	if err != nil {
		return nil, err
	}
	permissions, err := o.permissionsOf(cmd, c, found)
	if err != nil {
		return nil, err
	}
	texts, err := ruleTexts(files, paths)
	return &chartValues{Values: permissions.Values(), Rules: texts}, err
}

// ruleTexts returns the chart's value rules for the files that were read from some paths.
func ruleTexts(files []rules.File, paths []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, file := range files {
		// A rule is invalid here if it uses a library of another file.
		set := rules.Load(file)
		if len(set.Rules)+len(set.Invalid)+len(set.Libraries.Names())+len(set.InvalidLibraries) == 0 {
			continue
		}
		if !utf8.Valid(file.Data) {
			return nil, fmt.Errorf("%s is not UTF-8 text, which Helm cannot store: save the file as UTF-8", file.Name)
		}
		name := valueName(file.Name, paths)
		key := name
		for n := 2; texts[key] != ""; n++ {
			key = fmt.Sprintf("%s-%d", name, n)
		}
		texts[key] = string(file.Data)
	}
	return texts, nil
}

// valueName names a file by its place in the folder among paths that holds it, in the characters that the key of a
// ConfigMap may have. The file team/site.yaml of a folder is team.site.
func valueName(file string, paths []string) string {
	name := filepath.Base(file)
	for _, path := range paths {
		if inside, err := filepath.Rel(path, file); err == nil && inside != "." && filepath.IsLocal(inside) {
			name = filepath.ToSlash(inside)
			break
		}
	}
	name = strings.ReplaceAll(strings.TrimSuffix(name, filepath.Ext(name)), "/", ".")
	name = regexp.MustCompile(`[^-._A-Za-z0-9]+`).ReplaceAllString(name, "-")
	if name = strings.Trim(name, "-._"); name == "" {
		return "rules"
	}
	return name
}
