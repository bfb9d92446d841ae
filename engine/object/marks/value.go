package marks

import (
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Value is a JSON value in a stored format. Its integers stay exact.
type Value struct {
	JSON any
}

// MarshalJSON encodes the value itself.
func (v Value) MarshalJSON() ([]byte, error) { return encode(v.JSON) }

// UnmarshalJSON decodes whole numbers as int64.
func (v *Value) UnmarshalJSON(data []byte) error { return kjson.Unmarshal(data, &v.JSON) }

// IsZero leaves nil out of the stored text.
func (v Value) IsZero() bool { return v.JSON == nil }
