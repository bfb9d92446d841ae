// Package wire decodes an API server's responses to list and watch requests, from JSON or protobuf. It decodes one
// object at a time, straight from the stream, and builds only the fields of a projection.
package wire

import (
	"bufio"
	"errors"
	"io"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	readBufferSize  = 32 << 10
	smallBufferSize = 4 << 10
)

// Decoder reads the body of one response. If it returns transcode.ErrInexact, repeat the request without protobuf.
type Decoder interface {
	// List reads a list response to its end, and calls each for every item.
	List(each func(*object.Object)) (metav1.ListMeta, error)
	// Event reads the next watch event. It returns an ERROR event as an *apierrors.StatusError.
	Event() (watch.EventType, *object.Object, error)
}

// Codec negotiates the encoding of the lists and watches of one kind, and makes their decoders.
type Codec struct {
	// SmallBuffer saves memory where there are many watches, each with few events.
	SmallBuffer bool
	Cluster     string
	Kind        schema.GroupVersionKind
	Projection  object.Projection
	// plan transcodes protobuf. While it is nil, only JSON is requested.
	plan *transcode.Plan
}

// EnableProtobuf makes the codec prefer protobuf, if that saves work and yields the same objects as JSON. It has no
// effect on a projection of whole objects, nor on a custom resource of which more than the metadata is needed.
func (c *Codec) EnableProtobuf() {
	goType := scheme.Scheme.AllKnownTypes()[c.Kind]
	if c.Projection.MetadataOnly() {
		goType = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	if goType == nil || c.Projection.Fields.Whole() {
		return
	}
	if plan, err := transcode.Compile(goType, c.Projection.Source()); err == nil {
		c.plan = plan
	}
}

// Accept returns the Accept header for a list or a watch. It names the cheapest encoding first, and ends with plain
// JSON, which every server supports.
func (c *Codec) Accept(watching bool) string {
	var partial, accept string
	if c.Projection.MetadataOnly() {
		partial = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		if watching {
			partial = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
		}
		accept = runtime.ContentTypeJSON + partial + ","
	}
	if c.plan != nil {
		accept = runtime.ContentTypeProtobuf + partial + "," + accept
	}
	return accept + runtime.ContentTypeJSON
}

// NewDecoder returns the decoder for a response with this body and Content-Type.
func (c *Codec) NewDecoder(body io.Reader, contentType string) Decoder {
	size := readBufferSize
	if c.SmallBuffer {
		size = smallBufferSize
	}
	in := bufio.NewReaderSize(body, size)
	if c.plan != nil && strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return &protobufDecoder{codec: c, in: in}
	}
	return &jsonDecoder{codec: c, in: jsontext.NewDecoder(in, object.StreamOptions()...)}
}

// statusError converts the Status in an ERROR event to an error.
func statusError(data []byte) error {
	status, ok := kube.DecodeStatus(data)
	if !ok {
		return errors.New("an ERROR event holds no Status")
	}
	return &apierrors.StatusError{ErrStatus: status}
}
