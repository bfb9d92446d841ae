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

// decoding is the buffers of one decoder at work.
type decoding struct {
	scanner
	writer
	interner
	// again reads a value a second time.
	again scanner
	// pairs collects labels or annotations, and fieldSet the fields of one manager.
	pairs    Pairs
	fieldSet []byte
	// lastLabels is shared with the next object if it has the same.
	lastLabels Pairs
	all        *fields.Set
}

// decodings only saves allocations: nothing in it bears on a result.
var decodings = sync.Pool{New: func() any {
	return &decoding{interner: interner{seed: maphash.MakeSeed()}, all: fields.All()}
}}

func newDecoding() *decoding {
	d := decodings.Get().(*decoding)
	d.reset()
	return d
}

func (d *decoding) release() {
	d.in = nil
	decodings.Put(d)
}

// Decode reads one object from JSON, and builds only what the projection holds.
// The kind overrides what the data says, which may be nothing (an item of a
// list) or PartialObjectMetadata; if it is empty, the data's own is used.
func Decode(cluster string, kind schema.GroupVersionKind, data []byte, p Projection) (*Object, error) {
	d := newDecoding()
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

// Read is Decode for the next value of a stream, which should have StreamOptions.
func Read(cluster string, kind schema.GroupVersionKind, in *jsontext.Decoder, p Projection) (*Object, error) {
	d := newDecoding()
	defer d.release()
	d.in, d.err = in, nil
	return d.object(cluster, kind, p)
}

// FromValue gives the whole of an object, with all its managers.
func FromValue(cluster string, value map[string]any) (*Object, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding an object: %w", err)
	}
	return Decode(cluster, schema.GroupVersionKind{}, data, Whole())
}

func (d *decoding) object(cluster string, kind schema.GroupVersionKind, p Projection) (*Object, error) {
	if d.peek() == 'n' {
		d.fail(errors.New("it is null"))
	}
	o := &Object{Ref: Ref{Cluster: cluster, Kind: kind}}
	var statedVersion, statedKind string
	body := d.openObject()
	for key := range d.keys() {
		switch string(key) {
		case "apiVersion":
			statedVersion = d.shared()
		case "kind":
			statedKind = d.shared()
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
		o.Kind = schema.FromAPIVersionAndKind(statedVersion, statedKind)
	}
	d.textMember("apiVersion", o.Kind.GroupVersion().String())
	d.textMember("kind", o.Kind.Kind)
	d.closeObject(body)
	o.Body = bytes.Clone(d.out)
	return o, nil
}

// shared reads a string that other objects are likely to have too.
func (d *decoding) shared() string { return d.intern(d.text()) }
