package template

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"windvane.dev/windvane/rules/expression"
)

// urlPart is a component of a URL.
type urlPart uint8

const (
	inScheme urlPart = iota
	inHost
	inPath
	inQuery // This includes the fragment.
)

// partAfter returns the component that any text appended to the given start of a URL would belong to.
func partAfter(start string) urlPart {
	_, rest, hasScheme := strings.Cut(start, "://")
	switch {
	case !hasScheme:
		return inScheme
	case strings.ContainsAny(rest, "?#"):
		return inQuery
	case strings.Contains(rest, "/"):
		return inPath
	}
	return inHost
}

// HostIsComputed reports whether an expression can affect the scheme, host or port of a URL template.
func (t *Template) HostIsComputed() bool {
	return !t.constant && (len(t.segments) == 0 || partAfter(t.segments[0].text) < inPath)
}

var hostText = regexp.MustCompile(`^[\w.:\[\]-]+$`)

// RenderURL renders a URL so that the value of an expression cannot escape its component: values in the path and the
// query are percent-encoded, and values in the host are validated. Only an expression at the very start may supply a
// base URL. Errors never include the values.
func (t *Template) RenderURL(env expression.Env) (string, error) {
	if t.form != formText {
		return t.RenderText(env)
	}
	var built string
	var pathOffsets []int // These are the positions in built at which values were inserted into the path.
	for i, p := range t.segments {
		text, err := t.segmentText(p, env)
		if err != nil {
			return "", err
		}
		if p.expression != nil {
			part := partAfter(built)
			if text, err = encodeFor(part, text, i == 0); err != nil {
				return "", t.errorf("%s %w", p.expression, err)
			}
			if part == inPath {
				pathOffsets = append(pathOffsets, len(built))
			}
			if p.expression.IsSecret() && text != "" {
				env.MarkSecret(text)
			}
		}
		built += text
	}
	for _, at := range pathOffsets {
		if element := pathElementAt(built, at); element == "" || element == "." || element == ".." {
			return "", t.errorf(`a value makes a part of the path empty, "." or "..", which would name another resource`)
		}
	}
	return built, t.allocate(env, len(built))
}

// pathElementAt returns the text between the slashes around an offset in the path of a URL.
func pathElementAt(address string, offset int) string {
	element := address[strings.LastIndexByte(address[:offset], '/')+1:]
	if end := strings.IndexAny(element, "/?#"); end >= 0 {
		return element[:end]
	}
	return element
}

// encodeFor escapes or validates a value for one component of a URL. first is set if the value starts the URL.
func encodeFor(part urlPart, text string, first bool) (string, error) {
	switch {
	case part == inQuery:
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), nil
	case part == inPath:
		return url.PathEscape(text), nil
	case first && strings.Contains(text, "://"):
		if partAfter(text) == inQuery {
			return "", errors.New("starts a longer URL, so it may not hold ? or #")
		}
		return text, nil
	case !hostText.MatchString(text):
		return "", errors.New("is part of the host, so it may hold only letters, digits, dots, hyphens and a port")
	}
	return text, nil
}
