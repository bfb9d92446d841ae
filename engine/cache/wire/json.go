package wire

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/object"
)

var errNotAList = errors.New("the response is not a list of objects")

// jsonDecoder is the Decoder for JSON.
type jsonDecoder struct {
	codec *Codec
	in    *jsontext.Decoder
}

func (d *jsonDecoder) List(each func(*object.Object)) (meta metav1.ListMeta, err error) {
	hasItems := false
	err = d.eachMember(func(key string) error {
		hasItems = hasItems || key == "items"
		switch {
		case key == "metadata":
			return json.UnmarshalDecode(d.in, &meta)
		case key == "items" && d.in.PeekKind() != 'n': // The items of an empty list may be null.
			return d.eachElement('[', ']', func() error {
				o, err := object.Read(d.codec.Cluster, d.codec.Kind, d.in, d.codec.Projection)
				switch {
				case err != nil:
					return err
				case o == nil || o.Name == "":
					return errNotAList
				}
				each(o)
				return nil
			})
		}
		return d.in.SkipValue()
	})
	if err == nil && !hasItems {
		err = errNotAList
	}
	return meta, err
}

func (d *jsonDecoder) Event() (eventType watch.EventType, o *object.Object, err error) {
	err = d.eachMember(func(key string) (err error) {
		switch {
		case key == "type":
			token, err := d.in.ReadToken()
			eventType = watch.EventType(token.String())
			return err
		case key == "object" && eventType == watch.Error:
			status, err := d.in.ReadValue()
			if err != nil {
				return err
			}
			return statusError(status)
		case key == "object":
			o, err = object.Read(d.codec.Cluster, d.codec.Kind, d.in, d.codec.Projection)
			return err
		}
		return d.in.SkipValue()
	})
	return eventType, o, err
}

// eachMember reads a JSON object. It calls read with each key, and read must consume the value.
func (d *jsonDecoder) eachMember(read func(key string) error) error {
	return d.eachElement('{', '}', func() error {
		key, err := d.in.ReadToken()
		if err != nil {
			return err
		}
		return read(key.String())
	})
}

// eachElement consumes a pair of brackets, and calls read until it has consumed everything between them.
func (d *jsonDecoder) eachElement(opening, closing jsontext.Kind, read func() error) error {
	token, err := d.in.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("the response has %v where %v was expected", token.Kind(), opening)
	}
	for d.in.PeekKind() != closing {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = d.in.ReadToken()
	return err
}
