package marks

import (
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Value wraps an arbitrary JSON value so that integers survive a round trip. Decoding into a plain any would turn them
// into float64.
type Value struct {
	JSON any
}

// MarshalJSON encodes the wrapped value.
func (v Value) MarshalJSON() ([]byte, error) { return encode(v.JSON) }

// UnmarshalJSON decodes whole numbers as int64.
func (v *Value) UnmarshalJSON(data []byte) error { return kjson.Unmarshal(data, &v.JSON) }

// IsZero makes omitzero leave out only nil, and keep values such as 0 and false.
func (v Value) IsZero() bool { return v.JSON == nil }
