package cache

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/object"
)

// maxMessage bounds one object. An API server takes none over 3 MiB.
const maxMessage = 64 << 20

// An object or a list is the magic and then an envelope. These are the numbers of the fields on the way to an object.
const (
	magic = "k8s\x00"

	envelopeContent                 = 2
	listMetadata, listItems         = 1, 2
	eventType, eventObject          = 1, 2
	extensionContent                = 1
	objectMetadata, metadataVersion = 1, 6
)

// plan gives the way to read the objects from protobuf, or nil if they are better read from JSON.
func (d decoder) plan() *transcode.Plan {
	goType := scheme.Scheme.AllKnownTypes()[d.kind]
	if d.projection.MetadataOnly() {
		goType = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	if goType == nil || d.projection.Fields.Whole() {
		return nil
	}
	plan, err := transcode.Compile(goType, d.projection.Source())
	if err != nil {
		return nil
	}
	return plan
}

// protobufWire holds one object at a time, and decodes the JSON of the part that is wanted.
type protobufWire struct {
	decoder
	in            *bufio.Reader
	plan          *transcode.Plan
	message, json []byte
}

func (w *protobufWire) list(each func(*object.Object)) (meta metav1.ListMeta, err error) {
	remaining, err := w.openEnvelope()
	for err == nil && remaining > 0 {
		var number protowire.Number
		var size uint64
		if number, size, err = w.header(); err != nil {
			break
		}
		if err = w.read(size); err != nil {
			break
		}
		remaining -= protowire.SizeTag(number) + protowire.SizeBytes(len(w.message))
		switch number {
		case listMetadata:
			err = meta.Unmarshal(w.message)
		case listItems:
			var o *object.Object
			if o, err = w.object(w.message); err == nil {
				each(o)
			}
		}
	}
	return meta, err
}

// openEnvelope reads up to the content, and gives its size.
func (w *protobufWire) openEnvelope() (int, error) {
	if err := w.read(uint64(len(magic))); err != nil {
		return 0, err
	}
	if string(w.message) != magic {
		return 0, errors.New("the answer is not protobuf")
	}
	for {
		number, size, err := w.header()
		if err != nil || number == envelopeContent {
			return int(size), err
		}
		if err := w.read(size); err != nil {
			return 0, err
		}
	}
}

// header reads what comes before the content of a field.
func (w *protobufWire) header() (protowire.Number, uint64, error) {
	tag, err := binary.ReadUvarint(w.in)
	if err != nil {
		return 0, 0, err
	}
	number, encoding := protowire.DecodeTag(tag)
	if encoding != protowire.BytesType {
		return 0, 0, transcode.ErrInexact
	}
	size, err := binary.ReadUvarint(w.in)
	return number, size, err
}

func (w *protobufWire) read(size uint64) error {
	if size > maxMessage {
		return fmt.Errorf("an object has %d bytes, and the limit is %d", size, maxMessage)
	}
	w.message = slices.Grow(w.message[:0], int(size))[:size]
	_, err := io.ReadFull(w.in, w.message)
	return err
}

func (w *protobufWire) event() (watch.EventType, *object.Object, error) {
	if err := w.read(4); err != nil {
		return "", nil, err
	}
	if err := w.read(uint64(binary.BigEndian.Uint32(w.message))); err != nil {
		return "", nil, err
	}
	kind := watch.EventType(transcode.Field(w.message, eventType))
	envelope := transcode.Field(transcode.Field(w.message, eventObject), extensionContent)
	content := transcode.Field(bytes.TrimPrefix(envelope, []byte(magic)), envelopeContent)
	switch kind {
	case watch.Error:
		return kind, nil, refusalIn(envelope)
	case watch.Bookmark:
		// It lacks the fields that every object has.
		version := transcode.Field(transcode.Field(content, objectMetadata), metadataVersion)
		return kind, &object.Object{ResourceVersion: string(version)}, nil
	default:
		o, err := w.object(content)
		return kind, o, err
	}
}

func (w *protobufWire) object(message []byte) (_ *object.Object, err error) {
	if w.json, err = w.plan.Append(w.json[:0], message); err != nil {
		return nil, err
	}
	return object.Decode(w.cluster, w.kind, w.json, w.projection)
}
