package replay

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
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
	// namespaces holds the labels of the namespaces that have been read, and nil for one that is gone.
	namespaces map[string]labels.Labels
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

// list returns one object, or all if the name is zero, as of a resourceVersion. An empty one stands for the present.
func (s *server) list(ctx context.Context, name types.NamespacedName, version string) (objects, string, error) {
	query := url.Values{"limit": {pageSize}}
	if version != "" {
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	found := objects{}
	for {
		meta, err := s.listPage(ctx, name, query, found)
		if err != nil || meta.Continue == "" {
			return found, meta.ResourceVersion, err
		}
		query = url.Values{"limit": {pageSize}, "continue": {meta.Continue}}
	}
}

func (s *server) listPage(
	ctx context.Context, name types.NamespacedName, query url.Values, into objects,
) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, decoder, err := s.open(ctx, name, query)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	return decoder.List(func(o *object.Object) { into[nameOf(o)] = o })
}

// getAt returns an object as of a resourceVersion, or nil. Only a list can ask for an exact resourceVersion.
func (s *server) getAt(ctx context.Context, name types.NamespacedName, version string) (*object.Object, error) {
	found, _, err := s.list(ctx, name, version)
	return found[name], err
}

// namespaceLabels returns a function that knows the present labels of one namespace, if the rule selects by those.
func (s *server) namespaceLabels(ctx context.Context, rule *rules.Rule, name string) (object.NamespaceLabels, error) {
	selects := func(source *rules.Source) bool { return source.NamespaceSelector != nil }
	if _, known := s.namespaces[name]; !known && name != "" && slices.ContainsFunc(rule.Watch, selects) {
		namespaces := s.client.Dynamic().Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
		switch namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			s.namespaces[name] = labels.Set(namespace.GetLabels())
		case apierrors.IsNotFound(err):
			s.namespaces[name] = nil
		default:
			return nil, err
		}
	}
	found := s.namespaces[name]
	return func(string) labels.Labels { return found }, nil
}

// isGone reports whether the API server cannot serve a resourceVersion, and never will: it is too old,
// it is from before a restore of etcd, or the server cannot go back at all.
func isGone(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsInvalid(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
