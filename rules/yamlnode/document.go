package yamlnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document is one YAML document that holds a map, or one item of a Kubernetes List.
type Document struct {
	Value map[string]any
	Position
	// Errors holds the problems that did not stop the parser, such as a duplicate key.
	Errors []*Error

	// Root is the same value as Value, with positions.
	Root *Node
	// Source is the document's text. It is empty for an item of a List, and for a File that is an Object.
	Source string
	// Key is the same for two documents only if they have the same text at the same position.
	Key DocumentKey
}

// DocumentKey is a comparable identity of a document, for caching what is computed from it.
type DocumentKey struct {
	source    string
	firstLine int
	position  Position
}

// ErrorAt returns an error at the last key of a path, or at its nearest ancestor that exists. List indexes are written
// in decimal.
func (d Document) ErrorAt(path []string, message string) *Error {
	return d.Root.KeyAt(path...).Errorf("%s", message)
}

// Read parses a YAML or JSON file. It returns the documents, and an error for each document that does not parse.
func Read(file File) ([]Document, []*Error) {
	whole := Position{File: file.Name}
	if len(file.Data) > MaxFileSize {
		return nil, []*Error{{Position: whole, Message: "the file is larger than 4 MiB, which is the limit"}}
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	if err != nil {
		return nil, []*Error{{Position: whole, Message: err.Error()}}
	}
	if err := checkCharacters(file.Name, content); err != nil {
		return nil, []*Error{err}
	}
	if json.Valid(content) {
		content = jsonEscape.ReplaceAllFunc(content, escapeForYAML)
	}
	// Concatenated files can have a byte order mark at the start of each part.
	t := newText(file.Name, strings.ReplaceAll(string(content), "\n\ufeff", "\n"), nil)
	t.isObject = file.Object
	return readText(t)
}

// ReadEmbedded parses the YAML inside a string, such as a ConfigMap value. Positions are in the enclosing file.
func ReadEmbedded(n *Node) ([]Document, []*Error) {
	return readText(newText(n.At.text.name, n.Str(), n))
}

// jsonEscape matches the JSON escapes that the YAML parser does not support. It also matches an escaped backslash, so
// that the second backslash is not taken for the start of an escape.
var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)

func escapeForYAML(escape []byte) []byte {
	var char string
	// The escape comes from valid JSON, so this cannot fail.
	_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &char)
	return bytes.Trim(strconv.AppendQuoteToASCII(nil, char), `"`)
}

// readText parses each document separately, so that a syntax error in one does not hide the others.
func readText(t *text) ([]Document, []*Error) {
	r := documentReader{text: t}
	from := 0
	content := false
	for i, line := range t.lines {
		if content && isDocumentStart(line) {
			r.read(from, i)
			from = i
		}
		trimmed := strings.TrimFunc(line, isBlank)
		content = content || trimmed != "" && trimmed[0] != '#' && line[0] != '%'
	}
	r.read(from, len(t.lines))
	return r.documents, r.errors
}

func isDocumentStart(line string) bool {
	rest, ok := strings.CutPrefix(line, "---")
	return ok && (rest == "" || isBlank(rune(rest[0])))
}

// documentReader collects the documents of one file.
type documentReader struct {
	text      *text
	aliased   extent
	bytesRead int
	documents []Document
	errors    []*Error
}

// read parses the lines with indexes in [from, to).
func (r *documentReader) read(from, to int) {
	source := strings.Join(r.text.lines[from:to], "")
	// Each document gets its own text, so that a rule that is kept does not keep the whole file in memory.
	own := newText(r.text.name, source, r.text.outer)
	own.linesBefore = from
	own.bytesBefore = r.bytesRead
	r.bytesRead += len(source)

	decoder := yaml.NewDecoder(strings.NewReader(source))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			r.errors = append(r.errors, syntaxError(r.text, from, to, err))
			return
		}
		b := treeBuilder{text: own, aliased: &r.aliased, anchors: map[*yaml.Node]anchor{}}
		root, _ := b.build(parsed.Content[0], 0)
		if b.limit != nil {
			r.errors = append(r.errors, b.limit)
			return
		}
		first := len(r.documents)
		if r.text.isObject {
			own.object = root
			r.add(root, "", b.Errors)
		} else {
			r.add(root, source, b.Errors)
		}
		for i := first; i < len(r.documents); i++ {
			r.documents[i].Key = DocumentKey{source: source, firstLine: from, position: r.documents[i].Position}
		}
	}
}

// add records a manifest, or each manifest in a list.
func (r *documentReader) add(root *Node, source string, errs []*Error) {
	items := root.Items
	if root.Get("kind").Str() == "List" {
		items = root.Get("items").List()
	}
	for _, item := range items {
		r.add(item, "", errs)
	}
	switch value := root.Value.(type) {
	case map[string]any:
		if items == nil {
			r.documents = append(
				r.documents,
				Document{Value: value, Position: root.At.Position(), Errors: errs, Root: root, Source: source},
			)
		}
	case string:
		if source != "" {
			r.errors = append(r.errors, root.At.Errorf("this document is a piece of text, not a manifest"))
		}
	}
}
