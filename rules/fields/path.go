// Package fields identifies parts of JSON values. A Path is one field, and a Set is a tree of fields. The engine uses
// Sets for field projection: it decodes and caches only the fields of an object that some rule reads.
package fields

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Path lists the map keys that lead to a field, like the arguments of unstructured.NestedFieldNoCopy.
type Path []string

// ParsePath parses a path such as spec.owners or metadata.labels["a.b/c"]. A leading dot is allowed.
func ParsePath(text string) (Path, error) {
	var path Path
	rest := strings.TrimPrefix(text, ".")
	for len(path) == 0 || rest != "" {
		var key string
		var err error
		switch {
		case strings.HasPrefix(rest, "["):
			key, rest, err = cutQuotedKey(rest[1:])
		case len(path) == 0:
			key, rest, err = cutPlainKey(rest)
		case rest[0] == '.':
			key, rest, err = cutPlainKey(rest[1:])
		default:
			err = fmt.Errorf("expected . or [ before %q", rest)
		}
		if err != nil {
			return nil, fmt.Errorf("field path %q: %w", text, err)
		}
		path = append(path, key)
	}
	return path, nil
}

// cutPlainKey splits text after the unquoted key at its start.
func cutPlainKey(text string) (key, rest string, err error) {
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	key, rest = text[:end], text[end:]
	if key == "" {
		return "", "", errors.New("a key is empty")
	}
	if !isPlain(key) {
		return "", "", errors.New(`a key with punctuation or spaces goes in brackets, as in metadata.labels["a.b/c"]`)
	}
	return key, rest, nil
}

// cutQuotedKey parses a quoted key and its closing bracket, given the text after the opening bracket.
func cutQuotedKey(text string) (key, rest string, err error) {
	if single, ok := strings.CutPrefix(text, "'"); ok {
		if key, rest, ok = strings.Cut(single, "']"); ok {
			return key, rest, nil
		}
	} else if quoted, err := strconv.QuotedPrefix(text); err == nil {
		if rest, ok = strings.CutPrefix(text[len(quoted):], "]"); ok {
			key, err = strconv.Unquote(quoted)
			return key, rest, err
		}
	}
	return "", "", errors.New(`brackets hold one quoted key, as in ["a.b/c"], and never a list index`)
}

// isPlain reports whether a key can be written without brackets and quotes.
func isPlain(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

// String formats the path in the syntax of ParsePath.
func (p Path) String() string {
	var b strings.Builder
	for i, key := range p {
		if !isPlain(key) {
			b.WriteString("[" + strconv.Quote(key) + "]")
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		b.WriteString(key)
	}
	return b.String()
}

// Get returns the value at the path in v. It returns nil if the field is missing or one of its ancestors is not a map.
func (p Path) Get(v any) any {
	for _, key := range p {
		m, _ := v.(map[string]any)
		v = m[key]
	}
	return v
}
