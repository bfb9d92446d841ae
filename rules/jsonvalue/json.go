package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// ErrNumberRange is returned by Decode for a number that fits in neither an int64 nor a float64.
var ErrNumberRange = errors.New("a number does not fit in 64 bits")

// Encode returns v as JSON on one line, with sorted keys. Unlike json.Marshal, it does not escape <, > and &.
func Encode(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

// Decode parses exactly one JSON value. Whole numbers become int64, and an integer that does not fit is an error.
func Decode(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the JSON value")
	}
	return convertNumbers(v)
}

// convertNumbers replaces each json.Number in v with an int64 or a float64. It modifies lists and maps in place.
func convertNumbers(v any) (_ any, err error) {
	switch v := v.(type) {
	case json.Number:
		n, err := ParseNumber(v.String())
		if err != nil {
			return nil, ErrNumberRange
		}
		return n, nil
	case []any:
		for i, item := range v {
			if v[i], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range v {
			if v[key], err = convertNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}
