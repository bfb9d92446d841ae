package object

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"windvane.dev/windvane/rules/fields"
)

func encode(t rapid.TB, value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// decodeWithStdlib is the reference decoder. It uses encoding/json, and converts whole numbers to int64.
func decodeWithStdlib(t rapid.TB, data []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("the standard decoder rejects %q: %v", data, err)
	}
	return withIntegers(value)
}

func withIntegers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = withIntegers(v[key])
		}
	case []any:
		for i := range v {
			v[i] = withIntegers(v[i])
		}
	case json.Number:
		if integer, err := v.Int64(); err == nil {
			return integer
		}
		fraction, _ := v.Float64()
		if math.IsInf(fraction, 0) {
			return math.Copysign(math.MaxFloat64, fraction)
		}
		if _, part := math.Modf(fraction); part == 0 && math.Abs(fraction) < 1<<63 {
			return int64(fraction)
		}
		return fraction
	}
	return value
}

// visible is the reference for what expressions see of a Pod: it removes the metadata that no Body has.
func visible(whole map[string]any) map[string]any {
	whole["apiVersion"], whole["kind"] = "v1", "Pod"
	if _, present := whole["metadata"]; !present {
		return whole
	}
	metadata, _ := whole["metadata"].(map[string]any)
	for _, name := range []string{"labels", "annotations"} {
		entries, _ := metadata[name].(map[string]any)
		maps.DeleteFunc(entries, func(key string, _ any) bool { return Hidden(key) || key == lastApplied })
		for key, value := range entries {
			entries[key], _ = value.(string)
		}
		if len(entries) == 0 {
			delete(metadata, name)
		}
	}
	maps.DeleteFunc(metadata, func(key string, value any) bool {
		unnamed := (key == "name" || key == "namespace" || key == "uid") && (value == nil || value == "")
		return unnamed || key == "resourceVersion" || key == "managedFields"
	})
	if metadata == nil {
		whole["metadata"] = map[string]any{}
	}
	return whole
}

// isObject reports whether the fields that Decode interprets have the types that Kubernetes requires. Decode must
// accept such input.
func isObject(data []byte) bool {
	var typed *struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name              string            `json:"name"`
			Namespace         string            `json:"namespace"`
			UID               string            `json:"uid"`
			ResourceVersion   string            `json:"resourceVersion"`
			Labels            map[string]string `json:"labels"`
			Annotations       map[string]string `json:"annotations"`
			Finalizers        []string          `json:"finalizers"`
			DeletionTimestamp *time.Time        `json:"deletionTimestamp"`
			OwnerReferences   []struct {
				UID string `json:"uid"`
			} `json:"ownerReferences"`
		} `json:"metadata"`
	}
	return strict.Unmarshal(data, &typed, StreamOptions()...) == nil && typed != nil
}

// checkAgainstStdlib checks that Decode yields the same value as decoding everything and then projecting it.
func checkAgainstStdlib(t rapid.TB, data []byte, set *fields.Set) {
	p, before := Projection{Fields: set}, bytes.Clone(data)
	o, err := Decode("", podKind, data, p)
	if !bytes.Equal(data, before) {
		t.Fatalf("decoding changed %q", before)
	}
	if err != nil {
		if isObject(data) {
			t.Fatalf("%q is rejected: %v", data, err)
		}
		return
	}
	if !json.Valid(data) {
		t.Fatalf("%q is accepted", data)
	}
	whole := visible(decodeWithStdlib(t, data).(map[string]any))
	want, got := p.body().Project(whole).(map[string]any), o.Value()
	// An API server repeats keys only in fields that store raw JSON, never in metadata. So if the input repeats a key,
	// do not compare the metadata.
	if !jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true)) {
		delete(want, "metadata")
		delete(got, "metadata")
	} else if again, err := Decode("", podKind, encode(t, whole), p); err != nil || !cmp.Equal(again.Value(), got) {
		t.Fatalf("%q decodes to %s, and another spelling %+v, %v", data, o.Body, again, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%q, reading %s: %s", data, set, diff)
	}
}

func FuzzDecode(f *testing.F) {
	for _, paths := range []string{"*", "absent", "spec.containers.name metadata.labels.app", "metadata spec.a.b"} {
		f.Add([]byte(pod), paths)
		f.Add([]byte(`{"metadata":null,"spec":{"a":[[{"b":1e2}],null,"\ud800\u00e9"],"a":{"b":-0.0,"\u0062":{}}}}`), paths)
		f.Add([]byte(`{"metadata":{"labels":{"a":null},"finalizers":[null],"name":""},"spec":-9223372036854775809}`), paths)
	}
	f.Fuzz(func(t *testing.T, data []byte, paths string) {
		checkAgainstStdlib(t, data, reading(strings.Fields(paths)...))
	})
}

var someKey = rapid.SampledFrom([]string{"a", "b", "a b", "é", `"`, ""})

func someValue(depth int) *rapid.Generator[any] {
	scalar := rapid.OneOf(
		rapid.Just[any](nil),
		rapid.Bool().AsAny(),
		rapid.Int64().AsAny(),
		rapid.Float64().AsAny(),
		rapid.StringN(0, 4, -1).AsAny(),
	)
	if depth == 0 {
		return scalar
	}
	inner := someValue(depth - 1)
	return rapid.OneOf(rapid.MapOfN(someKey, inner, 0, 4).AsAny(), rapid.SliceOfN(inner, 0, 3).AsAny(), scalar)
}

func someSet(t *rapid.T) *fields.Set {
	set := fields.Of()
	for _, path := range rapid.SliceOfN(rapid.SliceOfN(someKey, 0, 3), 0, 3).Draw(t, "paths") {
		leaf := rapid.SampledFrom([]*fields.Set{fields.All(), fields.Of()}).Draw(t, "leaf")
		set = fields.Union(set, fields.Under(append(fields.Path{"spec"}, path...), leaf))
	}
	return set
}

func TestDecodeAgreesWithStdlib(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkAgainstStdlib(t, encode(t, map[string]any{"spec": someValue(3).Draw(t, "spec")}), someSet(t))
	})
}

func TestPartIsTheProjectedValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := someSet(t)
		o, err := FromValue("", map[string]any{"spec": someValue(3).Draw(t, "spec")})
		if err != nil {
			t.Fatal(err)
		}
		if want, ok := set.Project(o.Value()).(map[string]any); ok && !cmp.Equal(o.Part(set), want) {
			t.Fatalf("%s in %s: got %v", o.Body, set, o.Part(set))
		}
	})
}

func TestDiffersComparesTheProjectedValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := someSet(t)
		var states [2]*Object
		for i := range states {
			var err error
			if states[i], err = FromValue("", map[string]any{"spec": someValue(2).Draw(t, "spec")}); err != nil {
				t.Fatal(err)
			}
		}
		want := !cmp.Equal(set.Project(states[0].Value()), set.Project(states[1].Value()))
		if got := Differs(states[0], states[1], set); got != want {
			t.Fatalf("%s and %s in %s: got %t", states[0].Body, states[1].Body, set, got)
		}
	})
}
