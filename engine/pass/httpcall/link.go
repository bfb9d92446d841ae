package httpcall

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// These match one link of a Link header (RFC 8288), and one of its parameters, at the start of a text.
var (
	linkTarget    = regexp.MustCompile(`^<([^>]*)>`)
	linkParameter = regexp.MustCompile(`^\s*;\s*([^\s=;,]*)\s*(?:=\s*("(?:[^"\\]|\\.)*"|[^\s";,]*))?`)
)

// nextLink returns the target of the link with rel=next, or "". A header that is not well formed may hide one.
func nextLink(header http.Header) (target string, wellFormed bool) {
	rest := strings.Join(header.Values("Link"), ",")
	for {
		if rest = strings.TrimLeft(rest, ", \t"); rest == "" {
			return "", true
		}
		link := linkTarget.FindStringSubmatch(rest)
		if link == nil {
			return "", false
		}
		rest = rest[len(link[0]):]
		for p := linkParameter.FindStringSubmatch(rest); p != nil; p = linkParameter.FindStringSubmatch(rest) {
			rest = rest[len(p[0]):]
			relations := strings.Fields(strings.ToLower(strings.Trim(p[2], `"'`)))
			if strings.EqualFold(p[1], "rel") && slices.Contains(relations, "next") {
				return strings.TrimSpace(link[1]), true
			}
		}
	}
}
