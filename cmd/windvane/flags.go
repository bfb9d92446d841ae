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
	cmd.Flags().Var(checkedText{&instance, func(text string) []string {
		if len(text) > marks.MaxInstanceName {
			return []string{validation.MaxLenError(marks.MaxInstanceName)}
		}
		return validation.IsDNS1123Subdomain(text)
	}}, "instance", "the `name` of the instance; the chart uses its release name")
	return &instance
}

// checkedText is a flag that refuses a value in which check finds a fault.
type checkedText struct {
	value *string
	check func(string) []string
}

func (c checkedText) String() string { return *c.value }

func (checkedText) Type() string { return "string" }

func (c checkedText) Set(text string) error {
	if faults := c.check(text); len(faults) > 0 {
		fault, _, _ := strings.Cut(faults[0], " (e.g.")
		return errors.New(fault)
	}
	*c.value = text
	return nil
}

// addNamespacesFlag adds --namespaces, which is nil unless it is given.
func addNamespacesFlag(cmd *cobra.Command, usage string) *[]string {
	var names namespaceList
	cmd.Flags().Var(&names, "namespaces", usage)
	return (*[]string)(&names)
}

// namespaceList is a flag of names between commas. It refuses an empty value, which would confine nothing.
type namespaceList []string

func (l *namespaceList) String() string { return strings.Join(*l, ",") }

func (*namespaceList) Type() string { return "strings" }

func (l *namespaceList) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		if err := (checkedText{&name, validation.IsDNS1123Label}).Set(name); err != nil {
			return err
		}
		if !slices.Contains(*l, name) {
			*l = append(*l, name)
		}
	}
	return nil
}
