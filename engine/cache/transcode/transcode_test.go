package transcode_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// served returns a random object in both encodings. It round-trips the object through protobuf first, as an API server
// does by storing it in etcd.
func served(goType reflect.Type, seed int64) (protobuf, text []byte) {
	filled, stored := reflect.New(goType).Interface().(message), reflect.New(goType).Interface().(message)
	randfill.NewWithSeed(seed).NilChance(float64(seed%3)*0.15).NumElements(1, 2).MaxDepth(14).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
		},
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = *metav1.NewFieldsV1(`{"f:b":{},"f:a":{}}`) },
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"a":[1,"b"]}`) },
		func(n *int32, c randfill.Continue) { *n = c.Int31n(3) - 1 },
		func(s *string, c randfill.Continue) { *s = []string{"", "<\n\"é", "\xff", c.String(8)}[c.Intn(4)] },
		func(b *[]byte, c randfill.Continue) { *b = [][]byte{nil, {}, {0, 255}}[c.Intn(3)] },
	).Fill(filled)
	if err := stored.Unmarshal(must(filled.Marshal())); err != nil {
		panic(err)
	}
	return must(stored.Marshal()), must(json.Marshal(stored))
}

// somePath returns a random path that exists in the value.
func somePath(value any, random *rand.Rand) (path fields.Path) {
	for len(path) == 0 || random.Intn(4) > 0 {
		if items, _ := value.([]any); len(items) > 0 {
			value = items[0]
		}
		entries, _ := value.(map[string]any)
		if len(entries) == 0 {
			break
		}
		path = append(path, slices.Sorted(maps.Keys(entries))[random.Intn(len(entries))])
		value = entries[path[len(path)-1]]
	}
	return path
}

func transcoded(goType reflect.Type, wanted *fields.Set, protobuf []byte) ([]byte, error) {
	plan, err := transcode.Compile(goType, wanted)
	if err != nil {
		return nil, err
	}
	return plan.Append(nil, protobuf)
}

func TestEveryKindDecodesAsFromJSON(t *testing.T) {
	exact, all := 0, 0
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if _, stored := goType.FieldByName("ObjectMeta"); !stored {
			continue
		}
		for seed := range int64(6) {
			protobuf, text := served(goType, seed)
			random := rand.New(rand.NewSource(seed))
			value := must(object.Decode("", kind, text, object.Whole())).Value()
			for round := range 6 {
				p := object.Projection{
					Fields:   fields.Of(somePath(value, random), somePath(value, random)),
					Managers: object.ManagerScope(round % 3),
				}
				all++
				if sameFromBoth(t, kind, p, protobuf, text) {
					exact++
				}
			}
		}
	}
	t.Logf("%d of %d were exact", exact, all)
	if exact < all*3/4 {
		t.Error("too few cases were compared")
	}
}

// sameFromBoth reports whether the object could be transcoded. It fails the test if the result differs from decoding
// the JSON.
func sameFromBoth(t *testing.T, kind schema.GroupVersionKind, p object.Projection, protobuf, text []byte) bool {
	part, err := transcoded(scheme.Scheme.AllKnownTypes()[kind], p.Source(), protobuf)
	if errors.Is(err, transcode.ErrInexact) {
		return false
	}
	want, got := must(object.Decode("", kind, text, p)), must(object.Decode("", kind, part, p))
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("%s, reading %s:\n%s", kind, p.Fields, cmp.Diff(want, got))
	}
	return true
}

func TestWhatIsNotCertainIsInexact(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n1", Containers: []corev1.Container{{Name: "web"}}}}
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	newer := field(2, append(must(pod.Spec.Marshal()), field(999, []byte("new"))...))
	for _, c := range []struct {
		name     string
		of       message
		protobuf []byte
		path     string
		// want is empty if ErrInexact is expected.
		want string
	}{
		{"a field that is not read is new", pod, newer, "spec.nodeName", `{"spec":{"nodeName":"n1"}}`},
		{"a field that is read is new", pod, newer, "spec", ""},
		{"a name that the type lacks", pod, nil, "spec.future", ""},
		{"null or []", &rbacv1.ClusterRole{}, nil, "rules", ""},
		{"a nested kind, which protobuf drops", &appsv1.StatefulSet{}, nil, "spec.volumeClaimTemplates", ""},
		{"beside a nested kind", &appsv1.StatefulSet{}, nil, "spec.volumeClaimTemplates.spec", `{"spec":{}}`},
		{"a message in two parts", pod, append(newer, newer...), "spec.nodeName", ""},
		{"a message cut short", pod, newer[:len(newer)-1], "spec.nodeName", ""},
	} {
		if c.protobuf == nil {
			c.protobuf = must(c.of.Marshal())
		}
		got, err := transcoded(reflect.TypeOf(c.of).Elem(), fields.Of(strings.Split(c.path, ".")), c.protobuf)
		if errors.Is(err, transcode.ErrInexact) != (c.want == "") || err == nil && string(got) != c.want {
			t.Errorf("%s: got %s and %v, want %q", c.name, got, err, c.want)
		}
	}
}

func FuzzAppendReturnsValidJSONOrAnError(f *testing.F) {
	goType := reflect.TypeFor[corev1.Pod]()
	wanted := fields.Of(fields.Path{"spec", "containers"}, fields.Path{"status"}, fields.Path{"metadata", "labels"})
	plan := must(transcode.Compile(goType, wanted))
	protobuf, _ := served(goType, 2)
	f.Add(protobuf)
	f.Fuzz(func(t *testing.T, protobuf []byte) {
		if text, err := plan.Append(nil, protobuf); err == nil && !json.Valid(text) {
			t.Errorf("got %q", text)
		}
	})
}
