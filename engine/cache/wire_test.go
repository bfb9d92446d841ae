package cache

import (
	"bufio"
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

// eachEncoding runs a test with the serializers of the API server, and a wire that gets a byte at a time.
func eachEncoding(t *testing.T, test func(*testing.T, runtime.SerializerInfo, func([]byte) wire)) {
	d := decoder{kind: pods.Kind, projection: object.Projection{Fields: fields.Of(fields.Path{"spec", "containers", "name"})}}
	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
		info.Serializer = runtime.NewCodec(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), nil)
		t.Run(info.MediaTypeSubType, func(t *testing.T) {
			test(t, info, func(data []byte) wire {
				return d.wire(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(data))), mediaType, d.plan())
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
	eachEncoding(t, func(t *testing.T, info runtime.SerializerInfo, open func([]byte) wire) {
		for _, names := range [][]string{nil, {"a", "b"}} {
			list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "9", Continue: "more"}}
			var want []string
			for _, name := range names {
				list.Items, want = append(list.Items, *typedPod(name)), append(want, podBody(name))
			}
			data, complete := []byte(runtime.EncodeOrDie(info.Serializer, list)), 0
			for end := range len(data) + 1 {
				var got []string
				meta, err := open(data[:end]).list(func(o *object.Object) { got = append(got, string(o.Body)) })
				if err != nil {
					continue
				}
				if complete++; !reflect.DeepEqual(got, want) || meta.ResourceVersion != "9" || meta.Continue != "more" {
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
	eachEncoding(t, func(t *testing.T, info runtime.SerializerInfo, open func([]byte) wire) {
		var stream bytes.Buffer
		encoder := restwatch.NewEncoder(streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&stream), info.StreamSerializer), info.Serializer)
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
		if kind, o, err := w.event(); err != nil || kind != watch.Deleted || string(o.Body) != podBody("a") {
			t.Fatalf("got %s, %+v, %v", kind, o, err)
		}
		if kind, o, err := w.event(); err != nil || kind != watch.Bookmark || o.ResourceVersion != "12" {
			t.Fatalf("got %s, %+v, %v", kind, o, err)
		}
		if _, _, err := w.event(); !isExpired(err) {
			t.Fatalf("got %v, want that the version has expired", err)
		}
		if _, _, err := w.event(); err == nil {
			t.Fatal("an event follows the end")
		}
	})
}

// Bookmarks are read with no plan.
func TestEveryKindBeginsWithItsMetadata(t *testing.T) {
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if member, found := goType.FieldByName("ObjectMeta"); found && !bytes.HasPrefix([]byte(member.Tag.Get("protobuf")), []byte("bytes,1,")) {
			t.Errorf("%s: %s", kind, member.Tag)
		}
	}
}
