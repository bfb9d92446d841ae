package yamlnode

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These limits bound the memory and time that a file can take.
const (
	// MaxFileSize is the size in bytes of the largest file that Read accepts.
	MaxFileSize = 4 << 20
	maxNesting  = 100
	// maxAliased is how many values the aliases of one file may add to it.
	maxAliased = 100_000
)

// extent is how large a value is once its aliases are expanded.
type extent struct {
	values, bytes, depth int
}

func (e *extent) add(part extent) {
	e.values += part.values
	e.bytes += part.bytes
	e.depth = max(e.depth, part.depth+1)
}

// treeBuilder converts the yaml.v3 nodes of one document into Nodes.
type treeBuilder struct {
	text *text
	// aliased is how much the expansion of aliases has added to the file so far.
	aliased *extent
	anchors map[*yaml.Node]anchor
	Report
	// limit is set when the document exceeds a limit, which stops the conversion.
	limit *Error
}

type anchor struct {
	node   *Node
	extent extent
}

func (b *treeBuilder) fail(n *Node, format string, args ...any) Reported {
	n.Broken = true
	return b.Errorf(n.At, format, args...)
}

func (b *treeBuilder) build(y *yaml.Node, depth int) (*Node, extent) {
	n := &Node{At: b.text.at(y.Line, y.Column), style: y.Style}
	size := extent{values: 1, bytes: len(y.Value)}
	if b.limit != nil {
		return n, size
	}
	switch y.Kind {
	case yaml.AliasNode:
		n, size = b.alias(n, y)
	case yaml.MappingNode:
		b.mapping(n, y, depth, &size)
	case yaml.SequenceNode:
		b.sequence(n, y, depth, &size)
	default:
		b.scalar(n, y)
	}
	if b.limit == nil && depth+size.depth > maxNesting {
		b.limit = n.At.Errorf("values are nested more than %d levels deep, which is the limit", maxNesting)
	}
	if y.Kind != yaml.AliasNode {
		b.checkTag(n, y)
	}
	if y.Anchor != "" {
		b.anchors[y] = anchor{node: n, extent: size}
	}
	return n, size
}

func (b *treeBuilder) alias(n *Node, y *yaml.Node) (*Node, extent) {
	target, complete := b.anchors[y.Alias]
	if !complete {
		b.fail(n, "the alias *%s is inside its own anchor, or in another document", y.Value)
		return n, extent{}
	}
	b.aliased.add(target.extent)
	if b.aliased.values > maxAliased || b.aliased.bytes > MaxFileSize {
		b.limit = n.At.Errorf(
			"aliases add more than %d values or %d MiB to the file, which is the limit",
			maxAliased,
			MaxFileSize>>20,
		)
	}
	return target.node, target.extent
}

var standardTags = []string{
	"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge",
}

// checkTag reports a value that begins with "!", which YAML reads as a tag although the author probably meant a
// negation. The parser silently drops a lone "!", so this looks at the file's text.
func (b *treeBuilder) checkTag(n *Node, y *yaml.Node) {
	tag := y.Tag
	switch {
	case y.Style&yaml.TaggedStyle != 0:
		if slices.Contains(standardTags, tag) {
			return
		}
	case y.Kind == yaml.ScalarNode && n.At.Char() == '!':
		tag = "!"
	default:
		return
	}
	b.fail(n, "YAML reads %s as a tag", tag).Suggest("put the whole value in quotes")
}

func (b *treeBuilder) sequence(n *Node, y *yaml.Node, depth int, size *extent) {
	list := make([]any, len(y.Content))
	for i, content := range y.Content {
		item, itemSize := b.build(content, depth+1)
		size.add(itemSize)
		n.Items = append(n.Items, item)
		list[i] = item.Value
	}
	n.Value = list
}

func (b *treeBuilder) mapping(n *Node, y *yaml.Node, depth int, size *extent) {
	n.byKey = make(map[string]int, len(y.Content)/2)
	merged := map[string]bool{}
	for pair := range slices.Chunk(y.Content, 2) {
		key, keySize := b.build(pair[0], depth+1)
		value, valueSize := b.build(pair[1], depth+1)
		size.add(keySize)
		size.add(valueSize)
		if b.limit != nil {
			return
		}
		if pair[0].Tag == "!!merge" {
			b.merge(n, Entry{Key: key, Value: value}, merged)
			continue
		}
		b.checkKey(key)
		if first := n.Entry(key.Raw); first.Key != nil && !merged[key.Raw] {
			b.fail(key, "the key %q is already on line %d", key.Raw, first.Key.At.Position().Line)
			continue
		}
		delete(merged, key.Raw)
		n.set(Entry{Key: key, Value: value})
	}
	object := make(map[string]any, len(n.Entries))
	for _, e := range n.Entries {
		object[e.Name()] = e.Value.Value
	}
	n.Value = object
}

func (n *Node) set(e Entry) {
	if i, ok := n.byKey[e.Name()]; ok {
		n.Entries[i] = e
		return
	}
	n.byKey[e.Name()] = len(n.Entries)
	n.Entries = append(n.Entries, e)
}

// merge applies a << key. If a merged key also appears before the <<, the YAML specification and kubectl disagree on
// which value wins, so that is an error.
func (b *treeBuilder) merge(n *Node, merge Entry, merged map[string]bool) {
	for _, source := range merge.Value.List() {
		if source.JSONType() != "object" {
			b.fail(merge.Key, "<< takes a map or a list of maps")
		}
		for _, e := range source.Entries {
			switch earlier := n.Entry(e.Name()); {
			case earlier.Key == nil:
				merged[e.Name()] = true
				n.set(e)
			case !merged[e.Name()]:
				b.fail(merge.Key, "<< brings in the key %q, which stands before it", e.Name()).Suggest("put << first")
			}
		}
	}
}

// checkKey reports a key that kubectl would convert to a different string, such as on, which becomes "true".
func (b *treeBuilder) checkKey(key *Node) {
	var read string
	switch v := key.Value.(type) {
	case string:
		return
	case bool:
		read = strconv.FormatBool(v)
	case int64:
		read = strconv.FormatInt(v, 10)
	case float64:
		read = strconv.FormatFloat(v, 'g', -1, 32)
	case nil:
		read = "null, not as text"
	default:
		b.fail(key, "YAML reads a map or a list here, which cannot be a key").
			Suggest("an expression is written ${…}; put other text with braces in quotes")
		return
	}
	if read != key.Raw && !key.Broken {
		b.fail(key, "YAML reads the key %s as %s", key.Raw, read).Suggest("write " + strconv.Quote(key.Raw))
	}
}

var wholeNumber = regexp.MustCompile(`^[-+]?[0-9_]+$`)

// scalar sets a scalar to the value that kubectl would see. kubectl reads YAML 1.1 and converts it to JSON.
func (b *treeBuilder) scalar(n *Node, y *yaml.Node) {
	n.Raw, n.Value = y.Value, y.Value
	if y.Style == 0 && strings.Contains(y.Value, "\u00a0") {
		b.checkSpaces(n)
	}
	if y.Style == 0 || y.Tag == "!!bool" {
		if truth, ok := yaml11Bools[y.Value]; ok {
			n.Value = truth
			return
		}
	}
	if y.Tag == "!!str" || y.Tag == "!!timestamp" || !strings.HasPrefix(y.Tag, "!!") {
		return
	}
	if err := y.Decode(&n.Value); err != nil {
		b.fail(n, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	switch v := n.Value.(type) {
	case int:
		n.Value = int64(v)
	case uint64:
		b.refuseNumber(n)
	case float64:
		whole := v == math.Trunc(v)
		switch {
		case whole && math.Abs(v) < 1<<63:
			n.Value = int64(v)
		case math.IsNaN(v) || math.IsInf(v, 0) || wholeNumber.MatchString(y.Value):
			b.refuseNumber(n)
		}
	}
}

// strayNoBreakSpace matches a no-break space where YAML needs a plain one: in indentation, or after a dash or a colon.
var strayNoBreakSpace = regexp.MustCompile(`(?:^-?|:)(\x{a0})`)

func (b *treeBuilder) checkSpaces(n *Node) {
	if match := strayNoBreakSpace.FindStringSubmatchIndex(n.Raw); match != nil {
		n.Broken = true
		b.Errorf(n.Within(match[2]), noBreakSpace).Suggest("replace it with a plain space")
	}
}

func (b *treeBuilder) refuseNumber(n *Node) {
	n.Value = n.Raw
	b.fail(n, "the number %s does not fit in a Kubernetes object", n.Raw).Suggest("put it in quotes")
}

// yaml11Bools holds the words that YAML 1.1, and therefore kubectl, reads as booleans.
var yaml11Bools = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}
