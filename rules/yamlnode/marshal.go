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
	var pending scalars
	root := pending.nodeOf(value)
	if err := pending.encode(); err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

// needsQuotes matches the texts that may not be read back as they were, unless they are in double quotes.
var needsQuotes = regexp.MustCompile(`^\s|^<<$|[^\n -~]`)

// scalars collects the scalars of a value, so that the library can choose all their styles in one call. Each call sets
// up an emitter and a parser.
type scalars struct {
	values []any
	nodes  []*yaml.Node
}

// nodeOf returns the node of a value. Its scalars are empty until encode is called.
func (s *scalars) nodeOf(value any) *yaml.Node {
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
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
		}
		s.values, s.nodes = append(s.values, value), append(s.nodes, n)
	}
	for _, part := range parts {
		n.Content = append(n.Content, s.nodeOf(part))
	}
	return n
}

func (s *scalars) encode() error {
	var list yaml.Node
	if err := list.Encode(s.values); err != nil {
		return err
	}
	for i, n := range s.nodes {
		*n = *list.Content[i]
	}
	return nil
}
