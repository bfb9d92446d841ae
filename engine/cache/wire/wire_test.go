package wire

import (
	"bytes"
	"reflect"
	"testing"
	"testing/iotest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// eachEncoding runs a test for JSON and for protobuf. It passes the API server's own serializers, and a function that
// opens a Decoder which receives its input one byte at a time.
func eachEncoding(t *testing.T, test func(*testing.T, runtime.SerializerInfo, func([]byte) Decoder)) {
	codec := Codec{
		Kind:       corev1.SchemeGroupVersion.WithKind("Pod"),
		Projection: object.Projection{Fields: fields.Of(fields.Path{"spec", "containers", "name"})},
	}
	codec.EnableProtobuf()
	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
		info.Serializer = runtime.NewCodec(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), nil)
		t.Run(info.MediaTypeSubType, func(t *testing.T) {
			test(t, info, func(data []byte) Decoder {
				return codec.NewDecoder(iotest.OneByteReader(bytes.NewReader(data)), mediaType)
			})
		})
	}
}

func typedPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "5"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "unread"}}},
	}
}

func podBody(name string) string {
	return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"` + name + `"},"spec":{"containers":[{"name":"web"}]}}`
}

func TestAListIsReadWholeOrNotAtAll(t *testing.T) {
	eachEncoding(t, func(t *testing.T, info runtime.SerializerInfo, open func([]byte) Decoder) {
		for _, names := range [][]string{nil, {"a", "b"}} {
			list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "9", Continue: "more"}}
			var want []string
			for _, name := range names {
				list.Items = append(list.Items, *typedPod(name))
				want = append(want, podBody(name))
			}
			data := []byte(runtime.EncodeOrDie(info.Serializer, list))
			complete := 0
			for end := range len(data) + 1 {
				var got []string
				meta, err := open(data[:end]).List(func(o *object.Object) { got = append(got, string(o.Body)) })
				if err != nil {
					continue
				}
				complete++
				if !reflect.DeepEqual(got, want) || meta.ResourceVersion != "9" || meta.Continue != "more" {
					t.Fatalf("%d of %d bytes give %q and %+v", end, len(data), got, meta)
				}
			}
			if complete == 0 {
				t.Errorf("the list of %q is not read", names)
			}
		}
	})
}

func TestEvents(t *testing.T) {
	eachEncoding(t, func(t *testing.T, info runtime.SerializerInfo, open func([]byte) Decoder) {
		var stream bytes.Buffer
		frames := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&stream), info.StreamSerializer)
		encoder := restwatch.NewEncoder(frames, info.Serializer)
		for _, event := range []watch.Event{
			{Type: watch.Deleted, Object: typedPod("a")},
			{Type: watch.Bookmark, Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "12"}}},
			{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus},
		} {
			if err := encoder.Encode(&event); err != nil {
				t.Fatal(err)
			}
		}
		w := open(stream.Bytes())
		if kind, o, err := w.Event(); err != nil || kind != watch.Deleted || string(o.Body) != podBody("a") {
			t.Fatalf("got %s, %+v, %v", kind, o, err)
		}
		if kind, o, err := w.Event(); err != nil || kind != watch.Bookmark || o.ResourceVersion != "12" {
			t.Fatalf("got %s, %+v, %v", kind, o, err)
		}
		if _, _, err := w.Event(); !apierrors.IsResourceExpired(err) {
			t.Fatalf("got %v, want that the version has expired", err)
		}
		if _, _, err := w.Event(); err == nil {
			t.Fatal("an event follows the end")
		}
	})
}

// The protobuf decoder reads a bookmark without a transcoding plan, and assumes that ObjectMeta is field 1.
func TestEveryKindBeginsWithItsMetadata(t *testing.T) {
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		member, found := goType.FieldByName("ObjectMeta")
		if found && !bytes.HasPrefix([]byte(member.Tag.Get("protobuf")), []byte("bytes,1,")) {
			t.Errorf("%s: %s", kind, member.Tag)
		}
	}
}
