package yamlnode

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Marshal returns YAML that Read turns into the same value, with sorted keys. kubectl's library would not do, because
// it parses JSON as YAML on the way, which changes or refuses some characters.
func Marshal(value any) (string, error) {
	root, err := encodeNode(value)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err = encoder.Close()
	return text.String(), err
}

// needsQuotes matches the texts that may not be read back as they were, unless they are in double quotes.
var needsQuotes = regexp.MustCompile(`^\s|^<<$|[^\n -~]`)

func encodeNode(value any) (*yaml.Node, error) {
	n := &yaml.Node{}
	var parts []any
	switch value := value.(type) {
	case map[string]any:
		n.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, key, value[key])
		}
	case []any:
		n.Kind, parts = yaml.SequenceNode, value
	default:
		if text, ok := value.(string); ok && needsQuotes.MatchString(text) {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}, nil
		}
		return n, n.Encode(value)
	}
	for _, part := range parts {
		content, err := encodeNode(part)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, content)
	}
	return n, nil
}
