package simulated

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// encoding writes lists and watch events around objects that are encoded already. apimachinery's serializers would
// encode each object again for each reader. A bufio.Writer keeps its first error, which the caller gets from Flush.
type encoding interface {
	contentType() string
	writeList(w *bufio.Writer, meta metav1.ListMeta, items []*record)
	writeEvent(w *bufio.Writer, event watch.EventType, r *record)
}

// negotiate returns protobuf if that is the first choice of an Accept header, and otherwise JSON of whole objects.
func negotiate(k kind, accept string) encoding {
	first, _, _ := strings.Cut(accept, ",")
	switch {
	case !strings.HasPrefix(first, runtime.ContentTypeProtobuf):
	case strings.Contains(first, "as=PartialObjectMetadata"):
		return protobufEncoding{"meta.k8s.io/v1", "PartialObjectMetadata", (*record).asMetadata}
	case scheme.Scheme.Recognizes(k.GroupVersionKind):
		return protobufEncoding{k.GroupVersion().String(), k.Kind, (*record).asProtobuf}
	}
	return jsonEncoding{k}
}

type jsonEncoding struct{ kind }

func (jsonEncoding) contentType() string { return runtime.ContentTypeJSON }

func (e jsonEncoding) writeList(w *bufio.Writer, meta metav1.ListMeta, items []*record) {
	fmt.Fprintf(w, `{"apiVersion":%q,"kind":"%sList","metadata":%s,"items":[`,
		e.GroupVersion(), e.Kind, must(json.Marshal(meta)))
	for i, item := range items {
		if i > 0 {
			_ = w.WriteByte(',')
		}
		_, _ = w.Write(item.asJSON())
	}
	fmt.Fprintln(w, "]}")
}

func (jsonEncoding) writeEvent(w *bufio.Writer, event watch.EventType, r *record) {
	fmt.Fprintf(w, `{"type":"%s","object":%s}`+"\n", event, r.asJSON())
}

// protobufMagic begins each object or list in protobuf. A runtime.Unknown follows, which wraps the content.
const protobufMagic = "k8s\x00"

type protobufEncoding struct {
	apiVersion, kind string
	encode           func(*record) []byte
}

func (protobufEncoding) contentType() string { return runtime.ContentTypeProtobuf }

// appendHeader appends the number and the size of a length-delimited field.
func appendHeader(to []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, number, protowire.BytesType), uint64(size))
}

func appendField(to []byte, number protowire.Number, value []byte) []byte {
	return append(appendHeader(to, number, len(value)), value...)
}

// envelope returns all that comes before content of some size: the magic, and the start of the runtime.Unknown.
func (e protobufEncoding) envelope(kind string, size int) []byte {
	typeMeta := must((&runtime.TypeMeta{APIVersion: e.apiVersion, Kind: kind}).Marshal())
	return appendHeader(appendField([]byte(protobufMagic), 1, typeMeta), 2, size)
}

// writeList writes a list, whose field 1 is its ListMeta and whose field 2 holds the items.
func (e protobufEncoding) writeList(w *bufio.Writer, meta metav1.ListMeta, items []*record) {
	head := appendField(nil, 1, must(meta.Marshal()))
	size, encoded := len(head), make([][]byte, len(items))
	for i, item := range items {
		encoded[i] = e.encode(item)
		size += protowire.SizeTag(2) + protowire.SizeBytes(len(encoded[i]))
	}
	_, _ = w.Write(append(e.envelope(e.kind+"List", size), head...))
	for _, item := range encoded {
		_, _ = w.Write(appendHeader(w.AvailableBuffer(), 2, len(item)))
		_, _ = w.Write(item)
	}
}

// writeEvent writes a frame with a WatchEvent, whose field 1 is its type. Its field 2 is a RawExtension, which has the
// object in field 1.
func (e protobufEncoding) writeEvent(w *bufio.Writer, event watch.EventType, r *record) {
	object := e.encode(r)
	envelope := e.envelope(e.kind, len(object))
	extension := append(appendHeader(nil, 1, len(envelope)+len(object)), envelope...)
	head := append(appendHeader(appendField(nil, 1, []byte(event)), 2, len(extension)+len(object)), extension...)
	_, _ = w.Write(append(binary.BigEndian.AppendUint32(w.AvailableBuffer(), uint32(len(head)+len(object))), head...))
	_, _ = w.Write(object)
}
