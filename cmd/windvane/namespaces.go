package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
)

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
