package main

import (
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	kubectlyaml "sigs.k8s.io/yaml"
)

// printYAML prints each value as a YAML document. It marshals with the library that kubectl uses, so that kubectl
// reads the same values back, and then reformats each list of scalars onto one line.
func printYAML[T any](w io.Writer, values ...T) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, value := range values {
		var document yaml.Node
		text, err := kubectlyaml.Marshal(value)
		if err == nil {
			err = yaml.Unmarshal(text, &document)
		}
		if err == nil {
			err = encoder.Encode(foldLists(&document))
		}
		if err != nil {
			return err
		}
	}
	return encoder.Close()
}

func foldLists(n *yaml.Node) *yaml.Node {
	isCollection := func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }
	if n.Kind == yaml.SequenceNode && !slices.ContainsFunc(n.Content, isCollection) {
		n.Style = yaml.FlowStyle
	}
	for _, child := range n.Content {
		foldLists(child)
	}
	return n
}
