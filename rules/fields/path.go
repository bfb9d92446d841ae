// Package fields names parts of JSON values. A Path is one field, and a Set is a tree of them: what a rule reads,
// and so what the engine decodes and caches.
package fields

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Path is the map keys that lead to a field.
type Path []string

// ParsePath reads a path such as spec.owners or metadata.labels["a.b/c"]. A leading dot is allowed.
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

// cutQuotedKey reads what follows an opening bracket.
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

func isPlain(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

// String writes the path so that ParsePath reads it back.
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

// Get returns the value at the path, or nil if a step is missing or is not a map.
func (p Path) Get(v any) any {
	for _, key := range p {
		m, ok := v.(map[string]any)
		if !ok {
			return nil
		}
		v = m[key]
	}
	return v
}
