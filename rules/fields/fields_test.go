package fields_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules/fields"
)

func TestParsePath(t *testing.T) {
	for text, want := range map[string]fields.Path{
		`spec.owners`:              {"spec", "owners"},
		`.spec.node-name`:          {"spec", "node-name"},
		`metadata.labels["a.b/c"]`: {"metadata", "labels", "a.b/c"},
		`data['tls.crt'].x`:        {"data", "tls.crt", "x"},
		`["a\"]"][""]`:             {`a"]`, ""},
	} {
		if got, err := fields.ParsePath(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("ParsePath(%s) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		``:             "empty",
		`a..b`:         "empty",
		`a.`:           "empty",
		`a[0]`:         "list index",
		`a["b`:         "quoted key",
		`a["b"]c`:      "expected . or [",
		`labels.a.b/c`: "goes in brackets",
	} {
		if _, err := fields.ParsePath(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParsePath(%s) fails with %v, want %q", text, err, want)
		}
	}
}

func FuzzPathRoundTrip(f *testing.F) {
	for _, seed := range []string{`spec.owners`, `a["b.c/d"].e`, `['x']`, `a[0]`, `["\xff"]`, `..`, "a[`b`]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		paths := []fields.Path{strings.Split(text, "|")}
		if parsed, err := fields.ParsePath(text); err == nil {
			paths = append(paths, parsed)
		}
		for _, p := range paths {
			if again, err := fields.ParsePath(p.String()); err != nil || !slices.Equal(again, p) {
				t.Errorf("%q is written %s and read as %q, %v", []string(p), p, []string(again), err)
			}
		}
	})
}

func sample() *fields.Set {
	return fields.Union(
		fields.Of(fields.Path{"spec", "ports", "name"}, fields.Path{"status", "phase"}),
		nil,
		fields.Of(fields.Path{"status"}),
		fields.Under(fields.Path{"data"}, fields.Of()),
	)
}

func TestString(t *testing.T) {
	for want, s := range map[string]*fields.Set{
		"(nothing)":                       fields.Union(nil, fields.Under(fields.Path{"a"}, nil)),
		"{}":                              fields.Of(),
		"*":                               fields.Union(sample(), fields.All()).Child("any"),
		"data{}, spec.ports.name, status": sample(),
	} {
		if got := s.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	want := []fields.Path{{"data"}, {"spec", "ports", "name"}, {"status"}}
	if diff := cmp.Diff(want, sample().Paths()); diff != "" {
		t.Error(diff)
	}
}

func TestCoversAndOverlaps(t *testing.T) {
	for _, c := range []struct {
		path             fields.Path
		covers, overlaps bool
	}{
		{fields.Path{"status", "x"}, true, true},
		{fields.Path{"spec", "ports", "name"}, true, true},
		{fields.Path{"spec"}, false, true},
		{fields.Path{"spec", "replicas"}, false, false},
		{fields.Path{"data"}, false, true},
		{fields.Path{"data", "key"}, false, false},
		{fields.Path{}, false, true},
	} {
		if got := sample().Covers(fields.Of(c.path)); got != c.covers {
			t.Errorf("Covers(%s) = %v", c.path, got)
		}
		if got := sample().Overlaps(c.path); got != c.overlaps {
			t.Errorf("Overlaps(%s) = %v", c.path, got)
		}
	}
	var nothing *fields.Set
	if !nothing.Covers(nil) || nothing.Covers(fields.Of()) || nothing.Overlaps(nil) {
		t.Error("the nil set holds something")
	}
}

func TestProject(t *testing.T) {
	type object = map[string]any
	whole := object{
		"kind": "Service",
		"data": object{"key": "value"},
		"spec": object{
			"type":  "x",
			"ports": []any{object{"name": "a", "port": int64(1)}, object{"port": int64(2)}, "text"},
		},
		"status": object{"phase": "Up", "ip": nil},
	}
	want := object{
		"data":   object{},
		"spec":   object{"ports": []any{object{"name": "a"}, object{}, "text"}},
		"status": object{"phase": "Up", "ip": nil},
	}
	if diff := cmp.Diff(want, sample().Project(whole)); diff != "" {
		t.Error(diff)
	}
	if got := (fields.Path{"data", "key"}).Get(whole); got != "value" {
		t.Errorf("after projecting, data.key is %v", got)
	}
	if got := (fields.Path{"kind", "x"}).Get(whole); got != nil {
		t.Errorf("a field of a string is %v", got)
	}
}
