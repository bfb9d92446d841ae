package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	// The server is asked to end each watch after 40 to 50 seconds. So a
	// connection that has been silent for maxSilence is broken.
	minWatchSeconds, watchSecondsSpread = 40, 10
	maxSilence                          = 55 * time.Second

	readBuffer = 32 << 10
)

// wire reads one encoding of the answer to a list or a watch.
type wire interface {
	list(each func(*object.Object)) (metav1.ListMeta, error)
	// event gives an ERROR event as an *apierrors.StatusError.
	event() (watch.EventType, *object.Object, error)
}

// refusalIn reads the object of an ERROR event.
func refusalIn(data []byte) error {
	status, ok := kube.DecodeStatus(data)
	if !ok {
		return errors.New("an ERROR event holds no Status")
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// decoder says what a wire makes of objects.
type decoder struct {
	cluster    string
	kind       schema.GroupVersionKind
	projection object.Projection
}

func (d decoder) wire(in *bufio.Reader, contentType string, plan *transcode.Plan) wire {
	if plan != nil && strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return &protobufWire{decoder: d, in: in, plan: plan}
	}
	return &jsonWire{d, jsontext.NewDecoder(in, object.StreamOptions()...)}
}

type response struct {
	wire
	body *watchdog
}

// open begins a list or a watch.
func (a *attempt) open(ctx context.Context, query url.Values) (*response, error) {
	if a.name != "" {
		query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", a.name).String())
	}
	if a.labelSelector != "" {
		query.Set("labelSelector", a.labelSelector)
	}
	ctx, cancel := context.WithCancel(ctx)
	request := kube.Request{Resource: a.resource, Namespace: a.namespace, Query: query, Accept: a.accept(query.Has("watch"))}
	body, contentType, err := a.hub.client.Stream(ctx, request)
	if err != nil {
		cancel()
		return nil, err
	}
	guarded := &watchdog{body: body, cancel: cancel, timer: time.AfterFunc(maxSilence, cancel)}
	return &response{a.wire(bufio.NewReaderSize(guarded, readBuffer), contentType, a.plan), guarded}, nil
}

// accept names the forms that will do, the cheapest first. Every server has the last.
func (a *attempt) accept(watching bool) string {
	var form, accept string
	if a.projection.MetadataOnly() {
		if form = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"; watching {
			form = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
		}
		accept = runtime.ContentTypeJSON + form + ","
	}
	if a.plan != nil {
		accept = runtime.ContentTypeProtobuf + form + "," + accept
	}
	return accept + runtime.ContentTypeJSON
}

func (r *response) close() {
	r.body.timer.Stop()
	// Nothing more is read, so the error is of no use.
	_ = r.body.body.Close()
	r.body.cancel()
}

// watchdog is the body of a response, which it cancels when a read takes maxSilence.
type watchdog struct {
	body   io.ReadCloser
	cancel context.CancelFunc
	timer  *time.Timer
	// end is the error of the last read.
	end error
}

func (w *watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(maxSilence)
	n, err := w.body.Read(p)
	if fired := !w.timer.Stop(); fired && err != nil {
		err = fmt.Errorf("the API server has been silent for %s", maxSilence)
	}
	w.end = err
	return n, err
}
