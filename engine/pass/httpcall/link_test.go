package httpcall

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestNextLink(t *testing.T) {
	const malformed = "(malformed)"
	for lines, want := range map[string]string{
		``:                 "",
		`</1>; rel="prev"`: "",
		`</2>; rel="next"`: "/2",
		`</2>;REL=Next`:    "/2",
		`</1>; rel="prev", </3?a=1,2;b>; rel="last next"`:     "/3?a=1,2;b",
		"</1>; rel=self\n</2>; type=\"a/b\"; rel=next":        "/2",
		`</1>; title="a, </x>; rel=next \" b"; rel=prev; new`: "",
		`</1>; rel="next-archive"`:                            "",
		`/2; rel="next"`:                                      malformed,
		`</2>; rel="next`:                                     malformed,
		`</2> rel="next"`:                                     malformed,
	} {
		got, wellFormed := nextLink(http.Header{"Link": strings.Split(lines, "\n")})
		if !wellFormed {
			got = malformed
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", lines, got, want)
		}
	}
}

func TestACursorStaysOneParameter(t *testing.T) {
	address := url.URL{Scheme: "https", Host: "a.example", RawQuery: "q=a;b&page%5Bafter%5D=old&z"}
	const want = "https://a.example?q=a;b&z&page%5Bafter%5D=x%26y%3D%2B%23"
	if got := withParam(address, "page[after]", "x&y=+#"); got != want {
		t.Errorf("got %s", got)
	}
}
