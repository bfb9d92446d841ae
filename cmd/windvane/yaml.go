package main

import (
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	kubectlyaml "sigs.k8s.io/yaml"
)

// printYAML prints each value as a document that means the same to kubectl, with a list of scalars on one line.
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
	if n.Kind == yaml.SequenceNode && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
		n.Style = yaml.FlowStyle
	}
	for _, child := range n.Content {
		foldLists(child)
	}
	return n
}
