package cache

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/object"
)

// jsonWire decodes each object straight from the stream.
type jsonWire struct {
	decoder
	in *jsontext.Decoder
}

func (w *jsonWire) list(each func(*object.Object)) (meta metav1.ListMeta, err error) {
	err = w.members(func(key string) error {
		switch {
		case key == "metadata":
			return json.UnmarshalDecode(w.in, &meta)
		case key == "items" && w.in.PeekKind() != 'n':
			return w.within('[', ']', func() error {
				o, err := object.Read(w.cluster, w.kind, w.in, w.projection)
				if err == nil {
					each(o)
				}
				return err
			})
		}
		return w.in.SkipValue()
	})
	return meta, err
}

func (w *jsonWire) event() (kind watch.EventType, o *object.Object, err error) {
	err = w.members(func(key string) (err error) {
		switch {
		case key == "type":
			token, err := w.in.ReadToken()
			kind = watch.EventType(token.String())
			return err
		case key == "object" && kind == watch.Error:
			status, err := w.in.ReadValue()
			if err != nil {
				return err
			}
			return refusalIn(status)
		case key == "object":
			o, err = object.Read(w.cluster, w.kind, w.in, w.projection)
			return err
		}
		return w.in.SkipValue()
	})
	return kind, o, err
}

// members calls read with each key of an object, to read its value.
func (w *jsonWire) members(read func(key string) error) error {
	return w.within('{', '}', func() error {
		key, err := w.in.ReadToken()
		if err != nil {
			return err
		}
		return read(key.String())
	})
}

// within calls read until the closing bracket is next.
func (w *jsonWire) within(opening, closing jsontext.Kind, read func() error) error {
	token, err := w.in.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("the answer has %v where %v belongs", token.Kind(), opening)
	}
	for w.in.PeekKind() != closing {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = w.in.ReadToken()
	return err
}
