package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/object/marks"
)

func addInstanceFlag(cmd *cobra.Command) *string {
	instance := marks.DefaultInstance
	check := func(text string) []string {
		if len(text) > marks.MaxInstanceName {
			return []string{validation.MaxLenError(marks.MaxInstanceName)}
		}
		return validation.IsDNS1123Subdomain(text)
	}
	cmd.Flags().Var(validatedString{value: &instance, check: check}, "instance",
		"the `name` of the instance; the chart uses its release name")
	return &instance
}

// validatedString is a string flag with a check, such as one of apimachinery's validation functions.
type validatedString struct {
	value *string
	check func(string) []string
}

// namespaceValue returns a flag value that accepts only the name of a namespace.
func namespaceValue(name *string) validatedString {
	return validatedString{value: name, check: validation.IsDNS1123Label}
}

func (c validatedString) String() string { return *c.value }

func (validatedString) Type() string { return "string" }

func (c validatedString) Set(text string) error {
	if problems := c.check(text); len(problems) > 0 {
		// Leave out the examples and the regular expression that apimachinery appends.
		problem, _, _ := strings.Cut(problems[0], " (e.g.")
		return errors.New(problem)
	}
	*c.value = text
	return nil
}

// addNamespacesFlag adds --namespaces. It leaves names nil unless the flag is set.
func addNamespacesFlag(cmd *cobra.Command, names *[]string, usage string) {
	cmd.Flags().Var((*namespaceList)(names), "namespaces", usage)
}

// namespaceList is a flag of comma-separated namespaces. It rejects an empty value, because an unset shell variable
// would otherwise mean all namespaces.
type namespaceList []string

func (l *namespaceList) String() string { return strings.Join(*l, ",") }

func (*namespaceList) Type() string { return "strings" }

func (l *namespaceList) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		if err := namespaceValue(&name).Set(name); err != nil {
			return err
		}
		if !slices.Contains(*l, name) {
			*l = append(*l, name)
		}
	}
	return nil
}

// anyChanged reports whether the command line sets any of the named flags.
func anyChanged(cmd *cobra.Command, names ...string) bool {
	return slices.ContainsFunc(names, cmd.Flags().Changed)
}

// givenNamespace returns the value of -n, or "" if the command line has none.
func givenNamespace(cmd *cobra.Command) string { return cmd.Flag("namespace").Value.String() }
