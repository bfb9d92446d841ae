package pass

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// maxPagedBodies limits the bytes of all pages of a list, and maxPagedItems the memory of what is saved from them.
	maxPagedBodies = 64 << 20
	maxPagedItems  = 16 << 20
)

// pagedList collects the items of a list, page by page.
type pagedList struct {
	items                []any
	bodyBytes, itemBytes int
	// fetched holds a hash of the URL of each page so far.
	fetched map[[sha256.Size]byte]bool
}

// savePages fetches the pages that follow a first response, and returns the items of all of them, or none.
func (rq *requester) savePages(action *rules.Action, first *call, response world.Response) (any, error) {
	list := pagedList{items: []any{}, fetched: map[[sha256.Size]byte]bool{}}
	page := *first
	for number := 1; ; number++ {
		next, err := list.add(newAnswer(action.HTTP, &page, response))
		switch {
		case err != nil:
			return nil, prefix(fmt.Sprint("page ", number), err)
		case next == "":
			return list.items, nil
		case number == action.HTTP.Pages.Max:
			return nil, transientStop(Failed, fmt.Errorf(
				"%s has more than %d pages; raise pages.max, or ask for larger pages", first, number), maxBackoff)
		}
		page.URL = next
		if response, err = rq.exchange(action, &page, ""); err != nil {
			// Even a 404 is no refusal of the list, which exists: the cursor may have expired.
			if wasRefused(err) {
				err = transientStop(Failed, errors.New(err.Error()), 0)
			}
			return nil, prefix(fmt.Sprint("page ", number+1), err)
		}
	}
}

// add takes the items of a page, and returns the URL of the next page, or "" after the last.
func (l *pagedList) add(page *answer) (next string, _ error) {
	if len(l.fetched) > 0 && page.received.Status/100 != 2 {
		return "", page.unusable("only the first page may have such a status")
	}
	l.fetched[sha256.Sum256([]byte(page.call.URL))] = true
	items, err := page.items()
	if err != nil {
		return "", prefix("save", err)
	}
	size := jsonvalue.HeapSize(items, maxPagedItems)
	l.bodyBytes, l.itemBytes = l.bodyBytes+len(page.received.Body), l.itemBytes+size
	if l.bodyBytes > maxPagedBodies || l.itemBytes > maxPagedItems {
		return "", transientStop(Failed, fmt.Errorf(
			"the list is over the limit of %d MiB of replies, or %d MiB of saved items; filter it, or save fewer fields",
			maxPagedBodies>>20, maxPagedItems>>20), maxBackoff)
	}
	if err := page.eval.memory.allocate(size); err != nil {
		return "", err
	}
	l.items = append(l.items, items...)
	if next, err = page.nextURL(); next != "" && l.fetched[sha256.Sum256([]byte(next))] {
		return "", page.unusable("its next page is one that came before")
	}
	return next, err
}

// items evaluates save for one page. An error that comes with the status 200 has neither items nor a next page, and
// must not pass for the end of the list.
func (a *answer) items() ([]any, error) {
	saved, err := a.evaluate(a.spec.Save)
	if err != nil {
		return nil, err
	}
	items, isList := saved.([]any)
	isNull := saved == nil && a.spec.Save.IsPath() && a.parsed != nil && !a.lacksSavedField()
	if !isList && !isNull {
		return nil, a.unusable(fmt.Sprintf("%s is not a list", a.spec.Save))
	}
	return items, nil
}

// nextURL returns the URL of the page after this one, or "".
func (a *answer) nextURL() (string, error) {
	reference, err := a.nextReference()
	if err != nil || reference == "" {
		return "", err
	}
	current, err := url.Parse(a.call.URL)
	if err != nil {
		return "", errors.New("the page's URL is not valid") // The parser's error would quote the URL.
	}
	if param := a.spec.Pages.Param; param != "" {
		return withParam(*current, param, reference), nil
	}
	next, err := current.Parse(reference)
	switch {
	case err != nil:
		return "", a.unusable("the URL of its next page is not valid")
	case !sameOrigin(current, next):
		return "", a.unusable(fmt.Sprintf("its next page is at another origin, %q", next.Scheme+"://"+next.Host))
	}
	next.User = current.User
	return next.String(), nil
}

// nextReference returns the URL or the cursor by which a page names the next one, or "".
func (a *answer) nextReference() (string, error) {
	spec := a.spec.Pages
	link, wellFormed := nextLink(a.received.Header)
	if spec.Next == nil {
		if !wellFormed {
			return "", a.unusable("its Link header is not valid")
		}
		return link, nil
	}
	value, err := a.evaluate(spec.Next)
	switch {
	case err != nil:
		return "", prefix("pages.next", err)
	case (value == nil || value == "") && link != "":
		return "", a.unusable("its Link header names a next page, and pages.next does not")
	case value == nil || value == "":
		return "", nil
	}
	text, err := jsonvalue.Text(value)
	isURL := strings.Contains(text, "://") || strings.HasPrefix(text, "/") || strings.Contains(text, "?")
	if _, isBool := value.(bool); err != nil || isBool || spec.Param == "" && !isURL {
		return "", a.unusable("pages.next gives no URL, nor a cursor for pages.param")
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
