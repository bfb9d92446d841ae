package transcode

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
)

// Append appends the JSON of a protobuf message to out. The only error that it returns is ErrInexact.
func (p *Plan) Append(out, message []byte) ([]byte, error) {
	out, err := p.appendMembers(append(out, '{'), message)
	return closeBracket(out, '}'), err
}

// closeBracket appends a closing bracket, replacing the trailing comma if there is one.
func closeBracket(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte{','}), bracket)
}

// record is one field of a protobuf message, as it appears on the wire.
type record struct {
	number protowire.Number
	// delimited is true for a length-delimited value, which is in content. Otherwise the value is a varint, in integer.
	delimited bool
	content   []byte
	integer   uint64
}

// nextRecord splits the first record off a message. The record's number is zero if the message is empty or malformed.
func nextRecord(message []byte) (r record, rest []byte) {
	number, encoding, n := protowire.ConsumeTag(message)
	if n < 0 {
		return record{}, nil
	}
	message = message[n:]
	r.delimited = encoding == protowire.BytesType
	if r.delimited {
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

// Field returns the content of the first field with this number in a protobuf message, or nil.
func Field(message []byte, number protowire.Number) []byte {
	for r, rest := nextRecord(message); r.number != 0; r, rest = nextRecord(rest) {
		if r.number == number {
			return r.content
		}
	}
	return nil
}

// appendMembers appends the wanted fields as JSON members, each followed by a comma. It relies on the API server
// writing fields in the order of their numbers, and returns ErrInexact for any other order.
func (p *Plan) appendMembers(out, message []byte) (_ []byte, err error) {
	var last protowire.Number
	required := 0
	for len(message) > 0 {
		r, rest := nextRecord(message)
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
		last = r.number
		if f.required {
			required++
		}
	}
	// A required field is missing from the wire. In JSON it could be null, [], or absent because the server is older.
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

// appendRepeated consumes the consecutive records of a list or a map from the front of a message. It returns the output
// and the rest of the message.
func (f *field) appendRepeated(out, message []byte, number protowire.Number) (_, _ []byte, err error) {
	out = append(append(out, f.key...), f.open)
	for r, rest := nextRecord(message); r.number == number && err == nil; r, rest = nextRecord(message) {
		message = rest
		if f.open == '[' {
			out, err = f.append(out, r)
		} else {
			out, err = f.appendEntry(out, r.content)
		}
		out = append(out, ',')
	}
	return append(closeBracket(out, f.end), ','), message, err
}

// appendEntry appends one map entry, which protobuf encodes as a message with the key in field 1 and the value in field
// 2. A nil []byte has no field 2.
func (f *field) appendEntry(out, entry []byte) ([]byte, error) {
	key, rest := nextRecord(entry)
	item, _ := nextRecord(rest)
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
	item := reflect.New(v.customJSON).Interface().(customJSON)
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
	// The only possible error is invalid UTF-8, which AppendQuote has replaced with U+FFFD, as the API server does.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
