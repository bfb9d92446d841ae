package expression

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var errFull = errors.New("full")

// meter is an Env that allows 1 MB.
type meter struct {
	Env
	used int
}

func (m *meter) Allocate(bytes int) error {
	if m.used+bytes > 1_000_000 {
		return errFull
	}
	m.used += bytes
	return nil
}

func (m *meter) Free(bytes int)       { m.used -= bytes }
func (m *meter) WillEncode(int) error { return nil }

func TestAMeterIsChargedWhatAResultKeeps(t *testing.T) {
	object := map[string]any{
		"text": strings.Repeat("x", 100_000),
		"json": "[" + strings.Repeat(`{"a":1},`, 10_000) + "1]",
	}
	for _, c := range []struct {
		source   string
		min, max int
		err      error
	}{
		{source: `object.text`},
		{source: `object.text ?? "none"`, max: 100},
		{source: `{a: object.text}`, min: 300, max: 1000},
		{source: `upper(object.text)`, min: 100_000, max: 101_000},
		{source: `len(upper(object.text))`},
		{source: `split("a," + object.text, ",")[0]`, min: 1, max: 100},
		{source: `len(map(1..20, upper(object.text)))`, err: errFull},
		{source: `len(map(1..5000, ({a: #})))`, err: errFull},
		{source: `len(fromJSON(object.json))`, err: errFull},
		{source: `len(fromYAML(object.json))`, err: errFull},
	} {
		e, err := Compile(c.source, &Scope{Variables: []string{"object"}})
		if err != nil {
			t.Fatal(err)
		}
		m := &meter{Env: NewEnv(Values{"object": object}, time.Time{})}
		if _, err := e.Eval(m); !errors.Is(err, c.err) || m.used < c.min || m.used > c.max {
			t.Errorf("%s: got %d bytes and %v, want %d to %d and %v", c.source, m.used, err, c.min, c.max, c.err)
		}
	}
}
