package rules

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

// Document is a manifest that lies beside the rules.
type Document struct {
	Value map[string]any
	Position
	// Errors holds what makes its YAML doubtful, such as a key that is there twice.
	Errors []*Error

	root *node
	// source is the document's own lines, unless it is an item of a list.
	source string
	key    documentKey
}

// At gives the position of a key, or of the nearest one above it that is
// there. A list index is written in decimal.
func (d Document) At(path ...string) Position {
	if d.root == nil {
		return d.Position
	}
	return d.root.keyAt(path...).position()
}

// ErrorAt gives an error at a key, as At finds it, with the text of its line.
func (d Document) ErrorAt(path []string, message string) *Error {
	if d.root == nil {
		return &Error{Position: d.Position, Message: message}
	}
	return d.root.keyAt(path...).errorf("%s", message)
}

// readFile gives a file's documents, and an error for each that cannot be read.
func readFile(file File) ([]Document, []*Error) {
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
	// Files that were joined each bring their byte order mark.
	return readText(newText(file.Name, strings.ReplaceAll(string(content), "\n\ufeff", "\n"), nil))
}

// jsonEscape matches the escapes of JSON that the YAML parser lacks, and \\, so that its second half begins none.
var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)

func escapeForYAML(escape []byte) []byte {
	var char string
	// It is part of valid JSON, and so is valid itself.
	_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &char)
	return bytes.Trim(strconv.AppendQuoteToASCII(nil, char), `"`)
}

// readText parses each document by itself, so that a mistake in one hides no other.
func readText(t *text) ([]Document, []*Error) {
	r := documentReader{text: t}
	from, content := 0, false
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

type documentReader struct {
	text      *text
	aliased   extent
	documents []Document
	errors    []*Error
}

// read parses the lines from one index up to another.
func (r *documentReader) read(from, to int) {
	source := strings.Join(r.text.lines[from:to], "")
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			r.errors = append(r.errors, syntaxError(r.text, from, to, err))
			return
		}
		b := treeBuilder{text: r.text, lineOffset: from, aliased: &r.aliased, anchors: map[*yaml.Node]anchor{}}
		root, _ := b.build(parsed.Content[0], 0)
		if b.limit != nil {
			r.errors = append(r.errors, b.limit)
			return
		}
		first := len(r.documents)
		r.add(root, source, b.errors)
		for i := first; i < len(r.documents); i++ {
			r.documents[i].key = documentKey{source: source, firstLine: from, position: r.documents[i].Position}
		}
	}
}

// add takes a manifest, or each manifest of a list.
func (r *documentReader) add(root *node, source string, errs []*Error) {
	items := root.items
	if root.get("kind").str() == "List" {
		items = root.get("items").list()
	}
	for _, item := range items {
		r.add(item, "", errs)
	}
	switch value := root.value.(type) {
	case map[string]any:
		if items == nil {
			r.documents = append(r.documents, Document{Value: value, Position: root.at.position(), Errors: errs, root: root, source: source})
		}
	case string:
		if source != "" {
			r.errors = append(r.errors, root.at.errorf("this document is a piece of text, not a manifest"))
		}
	}
}
