package rules

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of a rule file.
const (
	// MaxFileSize is the size of the largest file that Load reads, in bytes.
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

// treeBuilder turns the parser's nodes of one document into ours.
type treeBuilder struct {
	text *text
	// lineOffset is the number of lines before those that the parser saw.
	lineOffset int
	// aliased is what aliases have added to the file so far.
	aliased *extent
	anchors map[*yaml.Node]anchor
	report
	// limit is set when the document passes a limit, and is not built further.
	limit *Error
}

type anchor struct {
	node   *node
	extent extent
}

func (b *treeBuilder) fail(n *node, format string, args ...any) reported {
	n.broken = true
	return b.errorf(n.at, format, args...)
}

func (b *treeBuilder) build(y *yaml.Node, depth int) (*node, extent) {
	n := &node{at: b.text.at(y.Line+b.lineOffset, y.Column), style: y.Style}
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
		b.limit = n.at.errorf("values are nested more than %d levels deep, which is the limit", maxNesting)
	}
	if y.Kind != yaml.AliasNode {
		b.checkTag(n, y)
	}
	if y.Anchor != "" {
		b.anchors[y] = anchor{n, size}
	}
	return n, size
}

func (b *treeBuilder) alias(n *node, y *yaml.Node) (*node, extent) {
	target, complete := b.anchors[y.Alias]
	if !complete {
		b.fail(n, "the alias *%s is inside its own anchor, or in another document", y.Value)
		return n, extent{}
	}
	b.aliased.add(target.extent)
	if b.aliased.values > maxAliased || b.aliased.bytes > MaxFileSize {
		b.limit = n.at.errorf("aliases add more than %d values or %d MiB to the file, which is the limit", maxAliased, MaxFileSize>>20)
	}
	return target.node, target.extent
}

// checkTag refuses what YAML takes for a tag and the author meant as a negation.
// The parser drops a lone "!" without a trace, so this reads the file.
func (b *treeBuilder) checkTag(n *node, y *yaml.Node) {
	tag := y.Tag
	switch {
	case y.Style&yaml.TaggedStyle != 0:
		if slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge"}, tag) {
			return
		}
	case y.Kind == yaml.ScalarNode && n.at.char() == '!':
		tag = "!"
	default:
		return
	}
	b.fail(n, "YAML reads %s as a tag", tag).suggest("put the whole value in quotes")
}

func (b *treeBuilder) sequence(n *node, y *yaml.Node, depth int, size *extent) {
	list := make([]any, len(y.Content))
	for i, content := range y.Content {
		item, itemSize := b.build(content, depth+1)
		size.add(itemSize)
		n.items = append(n.items, item)
		list[i] = item.value
	}
	n.value = list
}

func (b *treeBuilder) mapping(n *node, y *yaml.Node, depth int, size *extent) {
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
			b.merge(n, entry{key, value}, merged)
			continue
		}
		b.checkKey(key)
		if first := n.entry(key.raw); first.key != nil && !merged[key.raw] {
			b.fail(key, "the key %q is already on line %d", key.raw, first.key.at.position().Line)
			continue
		}
		delete(merged, key.raw)
		n.set(entry{key, value})
	}
	object := make(map[string]any, len(n.entries))
	for _, e := range n.entries {
		object[e.name()] = e.value.value
	}
	n.value = object
}

func (n *node) set(e entry) {
	if i, ok := n.byKey[e.name()]; ok {
		n.entries[i] = e
		return
	}
	n.byKey[e.name()] = len(n.entries)
	n.entries = append(n.entries, e)
}

// merge applies a << key. YAML lets a key that stands before it win and kubectl
// lets it lose, so that order is refused.
func (b *treeBuilder) merge(n *node, merge entry, merged map[string]bool) {
	for _, source := range merge.value.list() {
		if source.jsonType() != "object" {
			b.fail(merge.key, "<< takes a map or a list of maps")
		}
		for _, e := range source.entries {
			switch earlier := n.entry(e.name()); {
			case earlier.key == nil:
				merged[e.name()] = true
				n.set(e)
			case !merged[e.name()]:
				b.fail(merge.key, "<< brings in the key %q, which stands before it", e.name()).suggest("put << first")
			}
		}
	}
}

// checkKey refuses a key that kubectl would read as another one.
func (b *treeBuilder) checkKey(key *node) {
	var read string
	switch v := key.value.(type) {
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
		b.fail(key, "YAML reads a map or a list here, which cannot be a key").suggest("an expression is written ${…}; put other text with braces in quotes")
		return
	}
	if read != key.raw && !key.broken {
		b.fail(key, "YAML reads the key %s as %s", key.raw, read).suggest("write " + strconv.Quote(key.raw))
	}
}

var wholeNumber = regexp.MustCompile(`^[-+]?[0-9_]+$`)

// scalar gives a scalar the value that it has for kubectl, which reads YAML 1.1
// and then passes it through JSON.
func (b *treeBuilder) scalar(n *node, y *yaml.Node) {
	n.raw, n.value = y.Value, y.Value
	if y.Style == 0 && strings.Contains(y.Value, "\u00a0") {
		b.checkSpaces(n)
	}
	if y.Style == 0 || y.Tag == "!!bool" {
		if truth, ok := yaml11Bool(y.Value); ok {
			n.value = truth
			return
		}
	}
	if y.Tag == "!!str" || y.Tag == "!!timestamp" || !strings.HasPrefix(y.Tag, "!!") {
		return
	}
	if err := y.Decode(&n.value); err != nil {
		b.fail(n, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	switch v := n.value.(type) {
	case int:
		n.value = int64(v)
	case uint64:
		b.refuseNumber(n)
	case float64:
		whole := v == math.Trunc(v)
		switch {
		case whole && math.Abs(v) < 1<<63:
			n.value = int64(v)
		case math.IsNaN(v) || math.IsInf(v, 0) || wholeNumber.MatchString(y.Value):
			b.refuseNumber(n)
		}
	}
}

// strayNoBreakSpace finds one where YAML needs a plain space: in indentation, or after a dash or a colon.
var strayNoBreakSpace = regexp.MustCompile(`(?:^-?|:)(\x{a0})`)

func (b *treeBuilder) checkSpaces(n *node) {
	if match := strayNoBreakSpace.FindStringSubmatchIndex(n.raw); match != nil {
		n.broken = true
		b.errorf(n.within(match[2]), noBreakSpace).suggest("replace it with a plain space")
	}
}

func (b *treeBuilder) refuseNumber(n *node) {
	n.value = n.raw
	b.fail(n, "the number %s does not fit in a Kubernetes object", n.raw).suggest("put it in quotes")
}

func yaml11Bool(word string) (truth, ok bool) {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}
