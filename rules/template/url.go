package template

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"windvane.dev/windvane/rules/expression"
)

// urlPart is the part of a URL in which a text ends.
type urlPart uint8

const (
	inScheme urlPart = iota
	inHost
	inPath
	inQuery // or in the fragment
)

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

// HostIsComputed reports whether an expression has a say in the scheme, host or port of a URL.
func (t *Template) HostIsComputed() bool {
	return !t.constant && (len(t.pieces) == 0 || partAfter(t.pieces[0].text) < inPath)
}

var hostText = regexp.MustCompile(`^[\w.:\[\]-]+$`)

// RenderURL renders a URL. A value that starts it may be a URL itself; every other one stays within its part, and is
// percent-encoded for it. Errors do not show the values.
func (t *Template) RenderURL(env expression.Env) (string, error) {
	if t.form != formText {
		return t.RenderText(env)
	}
	var built string
	var inSegments []int
	for i, p := range t.pieces {
		text, err := t.pieceText(p, env)
		if err != nil {
			return "", err
		}
		if p.expression != nil {
			part := partAfter(built)
			if text, err = encodeFor(part, text, i == 0); err != nil {
				return "", t.errorf("%s %w", p.expression, err)
			}
			if part == inPath {
				inSegments = append(inSegments, len(built))
			}
			if p.expression.IsSecret() && text != "" {
				env.MarkSecret(text)
			}
		}
		built += text
	}
	for _, at := range inSegments {
		segment := built[strings.LastIndexByte(built[:at], '/')+1:]
		if end := strings.IndexAny(segment, "/?#"); end >= 0 {
			segment = segment[:end]
		}
		if segment == "" || segment == "." || segment == ".." {
			return "", t.errorf(`a value makes a part of the path empty, "." or "..", which would name another resource`)
		}
	}
	return built, nil
}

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
