package cache

import (
	"context"
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
)

// pageSize is the number of objects in one response to a list. Pages are decoded
// as they arrive, like a streaming list, and unlike it can be had at an exact version.
const pageSize = "2000"

// listing is the pages of a list so far.
type listing struct {
	items   []item
	version string
	// spare is the part of the budget that the items use.
	spare int
}

// list replaces what is stored, and admits the members that waited for it.
func (a *attempt) list(ctx context.Context) error {
	query := url.Values{"limit": {pageSize}}
	if a.begin == listSame {
		query.Set("resourceVersion", a.version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	all, err := a.pages(ctx, query)
	// The server no longer has that version, not yet, or takes none.
	if a.begin == listSame && (isExpired(err) || isTooNew(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)) {
		all, err = a.pages(ctx, url.Values{"limit": {pageSize}})
	}
	// History was compacted between two pages, as it may be every time.
	if isExpired(err) {
		all, err = a.pages(ctx, url.Values{})
	}
	if err != nil {
		return err
	}
	if all.version == "" {
		return errors.New("the list has no resourceVersion, so it cannot be watched")
	}
	a.change(func(s *store) []Event {
		a.failure, a.listing = nil, false
		a.lists++
		for _, m := range a.listedFor {
			m.listedFor = true
		}
		if a.next != resume {
			a.interrupt()
		}
		return s.replace(all.items, all.version, a.projection)
	})
	a.listedFor = nil
	a.admit()
	return nil
}

func (a *attempt) abandonList() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.next, a.listing = max(a.next, a.begin), false
	if a.store.version == "" {
		a.store.forgetWrites()
	}
}

func (a *attempt) pages(ctx context.Context, query url.Values) (*listing, error) {
	all := &listing{}
	for {
		response, err := a.open(ctx, query)
		if err != nil {
			return nil, err
		}
		meta, err := response.list(func(o *object.Object) { a.collect(all, o) })
		if response.close(); err != nil {
			return nil, err
		}
		if all.version = meta.ResourceVersion; meta.Continue == "" {
			return all, nil
		}
		query = url.Values{"limit": {pageSize}, "continue": {meta.Continue}}
	}
}

// collect adds a listed object. It drops the Body at once, unless the store or an event will need it.
func (a *attempt) collect(all *listing, o *object.Object) {
	it := item{o, a.keeps(o)}
	a.mu.Lock()
	var known entry
	if e := a.store.entries[keyOf(o)]; e != nil {
		known = *e
	}
	budget := a.store.budget
	a.mu.Unlock()
	if known.stored != nil {
		o.Share(known.stored)
	}
	changed := a.version != "" && (known.stored == nil || known.stored.ResourceVersion != o.ResourceVersion)
	switch {
	case it.kept || known.asked || changed:
	case all.spare+len(o.Body) <= budget:
		all.spare += len(o.Body)
	default:
		o.Body = nil
	}
	all.items = append(all.items, it)
}
