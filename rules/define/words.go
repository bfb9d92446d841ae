package define

import (
	"errors"
	"strings"
)

const blanks = " \t\r\n"

// markerWord is one marker as it is written: a name, and perhaps = and a value.
type markerWord struct {
	name, value string
	hasValue    bool
	// offset is where the name begins in the text.
	offset int
}

// splitMarkers splits text into markers, from an offset on. With an error, the last marker is the one at fault.
func splitMarkers(text string, offset int) (words []markerWord, err error) {
	for rest := text[offset:]; ; {
		// A further | between markers does no harm.
		if rest = strings.TrimLeft(rest, blanks+"|"); rest == "" {
			return words, nil
		}
		word := markerWord{offset: len(text) - len(rest)}
		end := 1 + indexOrEnd(rest[1:], blanks+"=")
		word.name = rest[:end]
		if rest, word.hasValue = strings.CutPrefix(rest[end:], "="); word.hasValue {
			word.value, rest, err = cutValue(rest)
		}
		if words = append(words, word); err != nil {
			return words, err
		}
	}
}

func indexOrEnd(text, chars string) int {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return i
	}
	return len(text)
}

// cutValue returns the value at the start of text, and what follows it. A value is in quotes, or ends at the first
// blank outside brackets.
func cutValue(text string) (value, rest string, err error) {
	end := indexOrEnd(text, blanks)
	switch {
	case end == 0:
		return "", "", errors.New(`its value is missing; an empty one is written ""`)
	case text[0] == '"' || text[0] == '\'':
		return cutQuoted(text)
	case text[0] == '[' || text[0] == '{':
		if end, err = closingBracket(text); err != nil {
			return "", "", err
		}
		end += indexOrEnd(text[end:], blanks)
	}
	return text[:end], text[end:], nil
}

// cutQuoted returns the text between the quote at the start and its match. A backslash before that quote escapes it.
// Any other backslash stays, so that a pattern is written as it is.
func cutQuoted(text string) (value, rest string, err error) {
	quote := text[:1]
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return strings.ReplaceAll(text[1:i], `\`+quote, quote), text[i+1:], nil
		}
	}
	return "", "", errors.New("its value has no closing " + quote)
}

// closingBracket returns the offset of the bracket that closes the one at the start of text.
func closingBracket(text string) (int, error) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i, nil
			}
		case '"':
			_, rest, err := cutQuoted(text[i:])
			if err != nil {
				return 0, err
			}
			i = len(text) - len(rest) - 1
		}
	}
	return 0, errors.New("its value has no closing bracket")
}
