package simulated

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// bufferSize is the most that one TLS record holds.
const bufferSize = 16 << 10

func nameIn(r *http.Request) types.NamespacedName {
	return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

func (s *store) serveGet(w http.ResponseWriter, r *http.Request) error {
	found := s.get(nameIn(r))
	if found == nil {
		return apierrors.NewNotFound(s.groupResource(), r.PathValue("name"))
	}
	respond(w, http.StatusOK, found.asJSON())
	return nil
}

// query is a list or a watch request.
type query struct {
	metav1.ListOptions
	encoding
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func (s *store) parseQuery(r *http.Request) (q query, err error) {
	values := r.URL.Query()
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&values, &q.ListOptions, nil); err != nil {
		return q, err
	}
	q.namespace, q.encoding = r.PathValue("namespace"), negotiate(s.kind, r.Header.Get("Accept"))
	if q.labels, err = labels.Parse(q.LabelSelector); err != nil {
		return q, err
	}
	q.fields, err = fields.ParseAndTransformSelector(q.FieldSelector, func(field, value string) (string, string, error) {
		if field != "metadata.name" && field != "metadata.namespace" && !slices.Contains(s.selectable, field) {
			return "", "", fmt.Errorf("field label not supported: %s", field)
		}
		return field, value, nil
	})
	return q, err
}

func (q *query) selects(r *record) bool {
	return r != nil && (q.namespace == "" || q.namespace == r.name.Namespace) &&
		q.labels.Matches(r.labels) && q.fields.Matches(r)
}

func (s *store) serveCollection(w http.ResponseWriter, r *http.Request) error {
	q, err := s.parseQuery(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", q.contentType())
	if q.Watch {
		return s.watch(r.Context(), w, &q)
	}
	return s.list(w, &q)
}

// list writes one page. Its continue token holds the version of the list, and that of the last item.
func (s *store) list(w http.ResponseWriter, q *query) (err error) {
	var version, last int64
	if q.Continue != "" {
		_, err = fmt.Sscan(q.Continue, &version, &last)
	} else if q.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		version, err = strconv.ParseInt(q.ResourceVersion, 10, 64)
	}
	if err != nil {
		return err
	}
	records, latest, _ := s.after(last)
	version = cmp.Or(version, latest)
	meta := metav1.ListMeta{ResourceVersion: strconv.FormatInt(version, 10)}
	var items []*record
	for _, r := range records {
		if !r.existsAt(version) || !q.selects(r) {
			continue
		}
		if q.Limit > 0 && len(items) == int(q.Limit) {
			meta.Continue = fmt.Sprint(version, items[len(items)-1].version)
			break
		}
		items = append(items, r)
	}
	out := bufio.NewWriterSize(w, bufferSize)
	q.writeList(out, meta, items)
	_ = out.Flush() // A client that has gone needs no answer.
	return nil
}

// watch writes events until its timeout, or until the client has gone. It must be given a version to start from.
func (s *store) watch(ctx context.Context, w http.ResponseWriter, q *query) error {
	version, err := strconv.ParseInt(q.ResourceVersion, 10, 64)
	if err != nil {
		return err
	}
	if q.TimeoutSeconds != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*q.TimeoutSeconds)*time.Second)
		defer cancel()
	}
	out, response := bufio.NewWriterSize(w, bufferSize), http.NewResponseController(w)
	for ctx.Err() == nil {
		records, complete, grown := s.after(version)
		version = complete
		for _, r := range records {
			switch was, is := q.selects(r.previous), !r.deleted && q.selects(r); {
			case was && is:
				q.writeEvent(out, watch.Modified, r)
			case is:
				q.writeEvent(out, watch.Added, r)
			case was:
				q.writeEvent(out, watch.Deleted, r)
			}
		}
		// A failure ends ctx too.
		_, _ = out.Flush(), response.Flush()
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return nil
}
