package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/object"
)

const (
	// maxMessageSize limits the memory for one object. An API server accepts no object over 3 MiB.
	maxMessageSize = 64 << 20
	// magic starts every Kubernetes object or list in protobuf. A runtime.Unknown follows, which wraps the content.
	magic = "k8s\x00"
	// frameHeaderSize is the size of the length prefix of a watch event.
	frameHeaderSize = 4
)

// These are the protobuf field numbers of the apimachinery types that enclose an object.
const (
	unknownRaw              = 2 // runtime.Unknown.Raw
	listMetadata            = 1 // the ListMeta of any list
	listItems               = 2 // the Items of any list
	watchEventType          = 1 // metav1.WatchEvent.Type
	watchEventObject        = 2 // metav1.WatchEvent.Object
	rawExtensionRaw         = 1 // runtime.RawExtension.Raw
	objectMetadata          = 1 // the ObjectMeta of any object
	metadataResourceVersion = 6 // metav1.ObjectMeta.ResourceVersion
)

// protobufDecoder is the Decoder for protobuf. It transcodes the projected fields of each object to JSON, and decodes
// that, so that both encodings share one object decoder.
type protobufDecoder struct {
	codec *Codec
	in    *bufio.Reader
	// message holds the bytes that were read last, and json is the buffer for transcoding them.
	message, json []byte
}

func (d *protobufDecoder) List(each func(*object.Object)) (meta metav1.ListMeta, err error) {
	remaining, err := d.skipToContent()
	for err == nil && remaining > 0 {
		var number protowire.Number
		var size uint64
		if number, size, err = d.readFieldHeader(); err != nil {
			break
		}
		if err = d.read(size); err != nil {
			break
		}
		remaining -= protowire.SizeTag(number) + protowire.SizeBytes(len(d.message))
		switch number {
		case listMetadata:
			err = meta.Unmarshal(d.message)
		case listItems:
			var o *object.Object
			if o, err = d.decode(d.message); err == nil {
				each(o)
			}
		}
	}
	return meta, err
}

// skipToContent reads up to the start of the list inside the runtime.Unknown, and returns the list's size in bytes.
func (d *protobufDecoder) skipToContent() (int, error) {
	if err := d.read(uint64(len(magic))); err != nil {
		return 0, err
	}
	if string(d.message) != magic {
		return 0, errors.New("the response is not protobuf")
	}
	for {
		number, size, err := d.readFieldHeader()
		if err != nil || number == unknownRaw {
			return int(size), err
		}
		if err := d.read(size); err != nil {
			return 0, err
		}
	}
}

// readFieldHeader reads the number and the size of a length-delimited field.
func (d *protobufDecoder) readFieldHeader() (protowire.Number, uint64, error) {
	tag, err := binary.ReadUvarint(d.in)
	if err != nil {
		return 0, 0, err
	}
	number, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType {
		return 0, 0, transcode.ErrInexact
	}
	size, err := binary.ReadUvarint(d.in)
	return number, size, err
}

// read replaces d.message with the next size bytes of the stream.
func (d *protobufDecoder) read(size uint64) error {
	if size > maxMessageSize {
		return fmt.Errorf("an object has %d bytes, and the limit is %d", size, maxMessageSize)
	}
	d.message = slices.Grow(d.message[:0], int(size))[:size]
	_, err := io.ReadFull(d.in, d.message)
	return err
}

func (d *protobufDecoder) Event() (watch.EventType, *object.Object, error) {
	if err := d.read(frameHeaderSize); err != nil {
		return "", nil, err
	}
	if err := d.read(uint64(binary.BigEndian.Uint32(d.message))); err != nil {
		return "", nil, err
	}
	eventType := watch.EventType(transcode.Field(d.message, watchEventType))
	wrapped := transcode.Field(transcode.Field(d.message, watchEventObject), rawExtensionRaw)
	content := transcode.Field(bytes.TrimPrefix(wrapped, []byte(magic)), unknownRaw)
	switch eventType {
	case watch.Error:
		return eventType, nil, statusError(wrapped)
	case watch.Bookmark:
		// The object of a bookmark lacks the required fields of its kind, so the transcoder would reject it.
		version := transcode.Field(transcode.Field(content, objectMetadata), metadataResourceVersion)
		return eventType, &object.Object{ResourceVersion: string(version)}, nil
	default:
		o, err := d.decode(content)
		return eventType, o, err
	}
}

func (d *protobufDecoder) decode(message []byte) (_ *object.Object, err error) {
	if d.json, err = d.codec.plan.Append(d.json[:0], message); err != nil {
		return nil, err
	}
	return object.Decode(d.codec.Cluster, d.codec.Kind, d.json, d.codec.Projection)
}
