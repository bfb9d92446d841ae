package transcode

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
)

// Append appends the JSON of a message. Any error is ErrInexact.
func (p *Plan) Append(out, message []byte) ([]byte, error) {
	out, err := p.appendMembers(append(out, '{'), message)
	return closed(out, '}'), err
}

// closed puts a bracket in the place of the last comma.
func closed(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte{','}), bracket)
}

// record is one field as it is on the wire.
type record struct {
	number protowire.Number
	// delimited says that the value is content, and not integer.
	delimited bool
	content   []byte
	integer   uint64
}

// cut takes the first record off a message. Its number is zero if there is none.
func cut(message []byte) (r record, rest []byte) {
	number, encoding, n := protowire.ConsumeTag(message)
	if n < 0 {
		return record{}, nil
	}
	message = message[n:]
	if r.delimited = encoding == protowire.BytesType; r.delimited {
		r.content, n = protowire.ConsumeBytes(message)
	} else {
		r.integer, n = protowire.ConsumeVarint(message)
	}
	if n < 0 || !r.delimited && encoding != protowire.VarintType {
		return record{}, nil
	}
	r.number = number
	return r, message[n:]
}

// Field gives the content of a message's first field of that number, or nil.
func Field(message []byte, number protowire.Number) []byte {
	for r, rest := cut(message); r.number != 0; r, rest = cut(rest) {
		if r.number == number {
			return r.content
		}
	}
	return nil
}

// appendMembers ends each member with a comma. It relies on the order in which the server writes fields: by number.
func (p *Plan) appendMembers(out, message []byte) (_ []byte, err error) {
	var last protowire.Number
	required := 0
	for len(message) > 0 {
		r, rest := cut(message)
		var f *field
		if int(r.number) < len(p.fields) {
			f = p.fields[r.number]
		}
		switch {
		case r.number == 0, f == nil && p.whole, f != nil && r.number <= last:
			return out, ErrInexact
		case f == nil:
			message = rest
			continue
		case f.open != 0:
			out, message, err = f.appendRepeated(out, message, r.number)
		default:
			out, err = f.appendSingle(out, r)
			message = rest
		}
		if err != nil {
			return out, err
		}
		if last = r.number; f.required {
			required++
		}
	}
	// A list that is not on the wire may be null or [], or unknown to the server.
	if required != p.required {
		return out, ErrInexact
	}
	return out, nil
}

func (f *field) appendSingle(out []byte, r record) ([]byte, error) {
	if f.key == "" {
		return f.plan.appendMembers(out, r.content)
	}
	start := len(out)
	out, err := f.append(append(out, f.key...), r)
	if err != nil || string(out[start+len(f.key):]) == f.omitted {
		return out[:start], err
	}
	return append(out, ','), nil
}

// appendRepeated takes the items of a list or a map off the front of a message.
func (f *field) appendRepeated(out, message []byte, number protowire.Number) (_, _ []byte, err error) {
	out = append(append(out, f.key...), f.open)
	for r, rest := cut(message); r.number == number && err == nil; r, rest = cut(message) {
		if message = rest; f.open == '[' {
			out, err = f.append(out, r)
		} else {
			out, err = f.appendEntry(out, r.content)
		}
		out = append(out, ',')
	}
	return append(closed(out, f.end), ','), message, err
}

func (f *field) appendEntry(out, entry []byte) ([]byte, error) {
	key, rest := cut(entry)
	item, _ := cut(rest)
	out = append(appendQuoted(out, key.content), ':')
	switch {
	case key.number == 1 && item.number == 2:
		return f.append(out, item)
	case key.number == 1 && len(rest) == 0 && f.kind == reflect.Slice:
		return append(out, "null"...), nil
	}
	return out, ErrInexact
}

func (v *value) append(out []byte, r record) ([]byte, error) {
	isInteger := v.kind == reflect.Bool || v.kind == reflect.Int32 || v.kind == reflect.Int64
	switch {
	case isInteger == r.delimited:
		return out, ErrInexact
	case v.kind == reflect.Bool:
		return strconv.AppendBool(out, r.integer != 0), nil
	case isInteger:
		return strconv.AppendInt(out, int64(r.integer), 10), nil
	case v.kind == reflect.String:
		return appendQuoted(out, r.content), nil
	case v.kind == reflect.Slice:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), r.content), '"'), nil
	case v.plan != nil:
		return v.plan.Append(out, r.content)
	}
	item := reflect.New(v.custom).Interface().(custom)
	if item.Unmarshal(r.content) != nil {
		return out, ErrInexact
	}
	text, err := item.MarshalJSON()
	if err != nil {
		return out, ErrInexact
	}
	return append(out, text...), nil
}

func appendQuoted(out, text []byte) []byte {
	// The one possible error is broken UTF-8, which has been replaced, as the server does.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
