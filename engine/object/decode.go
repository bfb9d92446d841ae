package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

// decoder holds the state for decoding one object. It reads JSON with the scanner, and writes the Body with the writer.
type decoder struct {
	scanner
	writer
	interner
	// second parses a value again after the main scanner has consumed it.
	second scanner
	// pairs is the buffer for labels or annotations, and fieldSet is the buffer for one manager's fieldsV1.
	pairs    Pairs
	fieldSet []byte
	// lastLabels is the labels of the previous object. If the next has the same, the two share one slice.
	lastLabels Pairs
	// all caches fields.All().
	all *fields.Set
}

// decoderPool only saves allocations. What a decoder retains from earlier objects never affects a result.
var decoderPool = sync.Pool{New: func() any {
	return &decoder{interner: interner{seed: maphash.MakeSeed()}, all: fields.All()}
}}

func acquireDecoder() *decoder {
	d := decoderPool.Get().(*decoder)
	d.reset()
	return d
}

func (d *decoder) release() {
	d.in = nil
	decoderPool.Put(d)
}

// Decode decodes one object from JSON, and builds only what the projection selects.
//
// The kind overrides the data's own, which is missing in the items of a list and is PartialObjectMetadata in a
// metadata-only response. If kind is empty, the data's own is used.
func Decode(cluster string, kind schema.GroupVersionKind, data []byte, p Projection) (*Object, error) {
	d := acquireDecoder()
	defer d.release()
	d.open(data)
	o, err := d.object(cluster, kind, p)
	if err != nil {
		return nil, err
	}
	if _, err := d.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("decoding an object: more follows its end")
	}
	return o, nil
}

// Read is like Decode, for the next value of a stream. The stream should have been created with StreamOptions.
func Read(cluster string, kind schema.GroupVersionKind, in *jsontext.Decoder, p Projection) (*Object, error) {
	d := acquireDecoder()
	defer d.release()
	d.in, d.err = in, nil
	return d.object(cluster, kind, p)
}

// FromValue converts an unstructured object, with all its fields and managers.
func FromValue(cluster string, value map[string]any) (*Object, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding an object: %w", err)
	}
	return Decode(cluster, schema.GroupVersionKind{}, data, Whole())
}

func (d *decoder) object(cluster string, kind schema.GroupVersionKind, p Projection) (*Object, error) {
	if d.peek() == 'n' {
		d.fail(errors.New("it is null"))
	}
	o := &Object{Ref: Ref{Cluster: cluster, Kind: kind}}
	var declaredVersion, declaredKind string
	body := d.openObject()
	for key := range d.keys() {
		switch string(key) {
		case "apiVersion":
			declaredVersion = d.internedText()
		case "kind":
			declaredKind = d.internedText()
		case "metadata":
			d.key(key)
			d.metadata(o, p.Fields.Child("metadata"), p.Managers)
			d.endMember()
		default:
			d.projectMember(&d.scanner, key, p.Fields.Child(string(key)))
		}
	}
	if d.err != nil {
		return nil, fmt.Errorf("decoding an object: %w", d.err)
	}
	if kind.Empty() {
		o.Kind = schema.FromAPIVersionAndKind(declaredVersion, declaredKind)
	}
	d.textMember("apiVersion", o.Kind.GroupVersion().String())
	d.textMember("kind", o.Kind.Kind)
	d.closeObject(body)
	o.Body = bytes.Clone(d.out)
	return o, nil
}

// internedText reads a string that many objects are likely to have, such as a namespace, and shares its memory.
func (d *decoder) internedText() string { return d.intern(d.text()) }
