package object

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

var podKind = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}

const pod = `{
  "kind": "Pod", "apiVersion": "v1",
  "metadata": {
    "name": "a", "namespace": "shop", "uid": "u1", "resourceVersion": "7", "generation": 3,
    "deletionTimestamp": "2026-01-02T03:04:05Z", "finalizers": ["x.example/f"],
    "labels": {"tier": "web", "app": "shop", "windvane.dev/instance": "local"},
    "annotations": {"note": "hi", "windvane.dev/mark": "m", "windvane.dev/paused": "true",
      "kubectl.kubernetes.io/last-applied-configuration": "password"},
    "ownerReferences": [{"kind": "Job", "uid": "o1", "controller": true}, {"kind": "Job", "uid": "o2"}],
    "managedFields": [
      {"manager": "kubelet", "operation": "Update", "subresource": "status", "fieldsV1": {"f:status": {}}},
      {"fieldsV1": {"f:spec": {}, "f:data": {}}, "manager": "windvane/local", "operation": "Apply"}]
  },
  "spec": {"nodeName": "n1", "priority": 5, "hostPID": true,
    "containers": [{"name": "web", "image": "i"}, {"name": "log"}]}
}`

// reading returns the field set of some paths. A path that does not parse, such as "*", selects everything.
func reading(paths ...string) *fields.Set {
	set := fields.Of()
	for _, text := range paths {
		path, _ := fields.ParsePath(text)
		set = fields.Union(set, fields.Of(path))
	}
	return set
}

func mustDecode(t *testing.T, text string, p Projection) *Object {
	t.Helper()
	o, err := Decode("", podKind, []byte(text), p)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDecodeAlwaysFillsWhatTheEngineNeeds(t *testing.T) {
	want := &Object{
		Ref: Ref{Kind: podKind, Namespace: "shop", Name: "a"}, UID: "u1", ResourceVersion: "7",
		Deleting: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Finalizers: []string{"x.example/f"},
		Owners:      []Owner{{UID: "o1", Controller: true}, {UID: "o2"}},
		Labels:      Pairs{{"app", "shop"}, {"tier", "web"}, {"windvane.dev/instance", "local"}},
		Annotations: Pairs{{"windvane.dev/mark", "m"}, {"windvane.dev/paused", "true"}},

		AnnotationBytes: 103,
	}
	for _, set := range []*fields.Set{nil, fields.All(), reading("metadata.ownerReferences.kind")} {
		if diff := cmp.Diff(want, mustDecode(t, pod, Projection{Fields: set}).WithoutBody()); diff != "" {
			t.Errorf("reading %s: %s", set, diff)
		}
	}
}

func TestDecodeBody(t *testing.T) {
	const head, identity = `{"apiVersion":"v1","kind":"Pod",`, `"name":"a","namespace":"shop","uid":"u1"}`
	for _, c := range []struct{ name, text, path, want string }{
		{"nothing", pod, "absent", `"metadata":{` + identity + `}`},
		{
			"through a list", pod, "spec.containers.image",
			`"metadata":{` + identity + `,"spec":{"containers":[{"image":"i"},{}]}}`,
		},
		{"no own labels", pod, "metadata.labels", `"metadata":{"labels":{"app":"shop","tier":"web"},` + identity + `}`},
		{
			"no marks and no last-applied", pod, "metadata.annotations",
			`"metadata":{"annotations":{"note":"hi","windvane.dev/paused":"true"},` + identity + `}`,
		},
		{"no resourceVersion", pod, "metadata.resourceVersion", `"metadata":{` + identity + `}`},
		{"no managedFields", pod, "metadata.managedFields", `"metadata":{` + identity + `}`},
		{"a mark alone makes no map", `{"metadata":{"labels":{"windvane.dev/instance":"x"}}}`, "metadata", `"metadata":{}}`},
		{
			"numbers", `{"n":[1e3,1.0,-0,0.5,9007199254740993,1e999]}`, "n",
			`"n":[1000,1,0,0.5,9007199254740993,1.7976931348623157e+308]}`,
		},
		{"strings", `{"s":["\u003c","\n","` + "\xff" + `"]}`, "s", `"s":["<","\n","` + "\ufffd" + `"]}`},
		{"a repeated key", `{"m":{"b":1,"a":2,"b":3}}`, "m", `"m":{"a":2,"b":3}}`},
	} {
		if got := string(mustDecode(t, c.text, Projection{Fields: reading(c.path)}).Body); got != head+c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, head+c.want)
		}
	}
}

func TestDecodeManagers(t *testing.T) {
	own := Ownership{Manager: "windvane/local", Applied: true, Fields: `{"f:data":{},"f:spec":{}}`}
	all := []Ownership{{Manager: "kubelet", Fields: `{"f:status":{}}`}, own}
	all[0].Details, all[1].Details = &OwnershipDetails{Subresource: "status"}, &OwnershipDetails{}
	for scope, want := range map[ManagerScope][]Ownership{NoManagers: nil, OwnManagers: {own}, AllManagers: all} {
		if got := mustDecode(t, pod, Projection{Managers: scope}).Managed; !reflect.DeepEqual(got, want) {
			t.Errorf("scope %d: got %v, want %v", scope, got, want)
		}
	}
}

func TestDecodeRejectsInvalidInput(t *testing.T) {
	for text, want := range map[string]string{
		``: "EOF", `null`: "null", `[]`: "expected {", `{"spec":{`: "EOF", `{} {}`: "more follows",
		`{"metadata":{"name":1}}`:                   "/metadata/name",
		`{"metadata":{"labels":{"a":true}}}`:        "/metadata/labels/a",
		`{"metadata":{"deletionTimestamp":"soon"}}`: "/metadata/deletionTimestamp",
		`{"a":` + strings.Repeat("[", 20_000):       "depth",
	} {
		if _, err := Decode("", podKind, []byte(text), Projection{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %.200v, want an error with %q", text, err, want)
		}
	}
}

func TestReadTakesOneObjectOffAStream(t *testing.T) {
	in := jsontext.NewDecoder(strings.NewReader(pod+pod), StreamOptions()...)
	for range 2 {
		got, err := Read("", schema.GroupVersionKind{}, in, Whole())
		if want := mustDecode(t, pod, Whole()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v and %v, want %+v", got, err, want)
		}
	}
}

func TestSourceHoldsAllThatDecodingReads(t *testing.T) {
	whole := decodeWithStdlib(t, []byte(pod))
	for _, p := range []Projection{
		{},
		{Managers: AllManagers},
		{Fields: reading("spec.nodeName", "metadata.generation")},
	} {
		sourceOnly := string(encode(t, p.Source().Project(whole)))
		if diff := cmp.Diff(mustDecode(t, pod, p), mustDecode(t, sourceOnly, p)); diff != "" {
			t.Errorf("%+v: %s", p, diff)
		}
	}
}

func TestProjections(t *testing.T) {
	labels := Projection{Fields: reading("metadata.labels")}
	spec := Projection{Fields: reading("spec"), Managers: OwnManagers}
	for name, holds := range map[string]bool{
		"every projection has the name": Projection{}.Covers(Projection{Fields: reading("metadata.name", "kind")}),
		"labels are not free":           !Projection{}.Covers(labels),
		"managers are not free":         !Projection{Fields: fields.All()}.Covers(spec),
		"a union covers both":           labels.Union(spec).Covers(labels) && labels.Union(spec).Covers(spec),
		"metadata is enough":            labels.MetadataOnly() && Projection{Managers: AllManagers}.MetadataOnly(),
		"metadata is not enough":        !spec.MetadataOnly() && !Whole().MetadataOnly(),
	} {
		if !holds {
			t.Error(name)
		}
	}
}
