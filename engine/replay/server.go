package replay

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	pageSize = "2000"
	// pageTimeout bounds the request for one page of a list.
	pageTimeout = 2 * time.Minute
)

// server reads the past of one watch from the API server, with the identity and the projection of a rule.
type server struct {
	client *kube.Client
	watch  object.Progress
	codec  wire.Codec
}

// response is the body of a list or a watch.
type response struct {
	io.ReadCloser
	// ended is true once a read has failed. It tells the end of the connection from an event that cannot be decoded.
	ended bool
}

func (r *response) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.ended = err != nil
	return n, err
}

// open sends a list or a watch request for one object, or for all if the name is zero.
func (s *server) open(
	ctx context.Context, name types.NamespacedName, query url.Values,
) (*response, wire.Decoder, error) {
	if only := cmp.Or(name.Name, s.watch.Name); only != "" {
		query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", only).String())
	}
	stream, contentType, err := s.client.Stream(ctx, kube.Request{
		Resource:  s.watch.Resource,
		Namespace: cmp.Or(name.Namespace, s.watch.Namespace),
		Query:     query,
		Accept:    s.codec.Accept(query.Has("watch")),
	})
	if err != nil {
		return nil, nil, err
	}
	body := &response{ReadCloser: stream}
	return body, s.codec.NewDecoder(body, contentType), nil
}

// list visits one object, or all if the name is zero, as of a resourceVersion. An empty one stands for the present. It
// returns the resourceVersion of the list.
func (s *server) list(
	ctx context.Context, name types.NamespacedName, version string, visit func(*object.Object),
) (string, error) {
	query := url.Values{"limit": {pageSize}}
	if version != "" {
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	for {
		meta, err := s.listPage(ctx, name, query, visit)
		if err != nil || meta.Continue == "" {
			return meta.ResourceVersion, err
		}
		query = url.Values{"limit": {pageSize}, "continue": {meta.Continue}}
	}
}

func (s *server) listPage(
	ctx context.Context, name types.NamespacedName, query url.Values, visit func(*object.Object),
) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, decoder, err := s.open(ctx, name, query)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	return decoder.List(visit)
}

// getAt returns an object as of a resourceVersion, or nil. Only a list can ask for an exact resourceVersion.
func (s *server) getAt(
	ctx context.Context, name types.NamespacedName, version string,
) (found *object.Object, err error) {
	_, err = s.list(ctx, name, version, func(o *object.Object) { found = o })
	return found, err
}

// isGone reports whether the API server cannot serve a resourceVersion, and never will: it is too old,
// it is from before a restore of etcd, or the server cannot go back at all.
func isGone(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsInvalid(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
