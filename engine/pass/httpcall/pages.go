package httpcall

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// maxPagedBodies limits the bytes of all pages of a list, and maxPagedItems the memory of what is saved from them.
	maxPagedBodies = 64 << 20
	maxPagedItems  = 16 << 20
)

// ErrListTooLarge means that a list is over one of those limits.
var ErrListTooLarge = fmt.Errorf(
	"the list is over the limit of %d MiB of replies, or %d MiB of saved items; filter it, or save fewer fields",
	maxPagedBodies>>20, maxPagedItems>>20)

// List collects the items of a list, page by page.
type List struct {
	// Items holds the items of the pages so far. It is never nil.
	Items []any

	allocate             func(bytes int) error
	bodyBytes, itemBytes int
	// fetched holds a hash of the URL of each page so far.
	fetched map[[sha256.Size]byte]bool
}

// NewList returns an empty list. It calls allocate with the size of each page's items.
func NewList(allocate func(bytes int) error) *List {
	return &List{Items: []any{}, allocate: allocate, fetched: map[[sha256.Size]byte]bool{}}
}

// Add takes the items of a page, and returns the URL of the next page, or "" after the last.
func (l *List) Add(page *Answer) (next string, _ error) {
	if len(l.fetched) > 0 && page.Response.Status/100 != 2 {
		return "", page.Unusable("only the first page may have such a status")
	}
	l.fetched[sha256.Sum256([]byte(page.Call.URL))] = true
	items, err := page.items()
	if err != nil {
		return "", prefix("save", err)
	}
	size := jsonvalue.HeapSize(items, maxPagedItems)
	l.bodyBytes, l.itemBytes = l.bodyBytes+len(page.Response.Body), l.itemBytes+size
	if l.bodyBytes > maxPagedBodies || l.itemBytes > maxPagedItems {
		return "", ErrListTooLarge
	}
	if err := l.allocate(size); err != nil {
		return "", err
	}
	l.Items = append(l.Items, items...)
	if next, err = page.nextURL(); next != "" && l.fetched[sha256.Sum256([]byte(next))] {
		return "", page.Unusable("its next page is one that came before")
	}
	return next, err
}

// items evaluates save for one page. An error that comes with the status 200 has neither items nor a next page, and
// must not pass for the end of the list.
func (a *Answer) items() ([]any, error) {
	saved, err := a.Saved()
	if err != nil {
		return nil, err
	}
	items, isList := saved.([]any)
	isNull := saved == nil && a.Spec.Save.IsPath() && a.parsed != nil && !a.LacksSavedField()
	if !isList && !isNull {
		return nil, a.Unusable(fmt.Sprintf("%s is not a list", a.Spec.Save))
	}
	return items, nil
}

// nextURL returns the URL of the page after this one, or "".
func (a *Answer) nextURL() (string, error) {
	reference, err := a.nextReference()
	if err != nil || reference == "" {
		return "", err
	}
	current, err := url.Parse(a.Call.URL)
	if err != nil {
		return "", errors.New("the page's URL is not valid") // The parser's error would quote the URL.
	}
	if param := a.Spec.Pages.Param; param != "" {
		return withParam(*current, param, reference), nil
	}
	next, err := current.Parse(reference)
	switch {
	case err != nil:
		return "", a.Unusable("the URL of its next page is not valid")
	case !sameOrigin(current, next):
		return "", a.Unusable(fmt.Sprintf("its next page is at another origin, %q", next.Scheme+"://"+next.Host))
	}
	next.User = current.User
	return next.String(), nil
}

// nextReference returns the URL or the cursor by which a page names the next one, or "".
func (a *Answer) nextReference() (string, error) {
	spec := a.Spec.Pages
	link, wellFormed := nextLink(a.Response.Header)
	if spec.Next == nil {
		if !wellFormed {
			return "", a.Unusable("its Link header is not valid")
		}
		return link, nil
	}
	value, err := a.evaluate(spec.Next)
	switch {
	case err != nil:
		return "", prefix("pages.next", err)
	case (value == nil || value == "") && link != "":
		return "", a.Unusable("its Link header names a next page, and pages.next does not")
	case value == nil || value == "":
		return "", nil
	}
	text, err := jsonvalue.Text(value)
	isURL := strings.Contains(text, "://") || strings.HasPrefix(text, "/") || strings.Contains(text, "?")
	if _, isBool := value.(bool); err != nil || isBool || spec.Param == "" && !isURL {
		return "", a.Unusable("pages.next gives no URL, nor a cursor for pages.param")
	}
	return text, nil
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && world.Port(a) == world.Port(b)
}

// withParam sets one query parameter. It keeps the others as they are written, where url.Values would drop some.
func withParam(address url.URL, name, value string) string {
	pairs := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	address.RawQuery = strings.Join(append(pairs, url.Values{name: {value}}.Encode()), "&")
	return address.String()
}
