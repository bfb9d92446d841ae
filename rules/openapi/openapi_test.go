package openapi_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/openapi"
)

// describe summarizes the schema at a dotted path, in which "[]" stands for the items of a list.
func describe(s *openapi.Schema, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		var allowed bool
		if step == "[]" {
			s = s.Items()
		} else if s, allowed = s.Field(step); !allowed {
			return "ruled out"
		}
	}
	switch {
	case s == nil:
		return "anything"
	case s.IsQuantity():
		return "quantity"
	case s.AtomicMap():
		return "atomic map"
	case s.Type() == "":
		return "number or string"
	}
	return strings.Join(append(strings.Fields(s.Type()+" "+s.ListType()), s.ListKeys()...), " ")
}

func expect(t *testing.T, s *openapi.Schema, want map[string]string) {
	t.Helper()
	for path, text := range want {
		if got := describe(s, path); got != text {
			t.Errorf("%s is %q, want %q", path, got, text)
		}
	}
}

func TestBuiltinFields(t *testing.T) {
	pod, _, _ := openapi.Builtin(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	expect(t, pod, map[string]string{
		"kind":                                          "string",
		"metadata.labels.anything":                      "string",
		"metadata.lables":                               "ruled out",
		"metadata.creationTimestamp":                    "string",
		"metadata.finalizers":                           "array set",
		"metadata.ownerReferences":                      "array map uid",
		"metadata.ownerReferences.[]":                   "atomic map",
		"metadata.labels":                               "object",
		"spec.nodeSelector":                             "atomic map",
		"spec.containers.[].env.[].valueFrom.fieldRef":  "atomic map",
		"spec.priority":                                 "integer",
		"spec.tolerations":                              "array atomic",
		"spec.containers":                               "array map name",
		"spec.containers.name":                          "ruled out",
		"spec.containers.[].ports":                      "array map containerPort protocol",
		"spec.ephemeralContainers.[].env":               "array map name",
		"spec.volumes.[].configMap.name":                "string",
		"spec.containers.[].resources.limits.cpu":       "quantity",
		"spec.containers.[].livenessProbe.httpGet.port": "number or string",
	})
	service, _, _ := openapi.Builtin(schema.GroupVersionKind{Version: "v1", Kind: "Service"})
	spec, _ := service.Field("spec")
	ports, _ := spec.Field("ports")
	if got := ports.KeyDefault("protocol"); got != "TCP" {
		t.Errorf("the default protocol is %v", got)
	}
}

// client-go's typed clients are generated from the same markers as the API server's resources, so they are an
// independent source for each kind's plural, scope and status subresource.
func TestBuiltinInfoAgreesWithTheTypedClients(t *testing.T) {
	compared := 0
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for getter := range group.Type.Out(0).Methods() {
			if getter.Type.NumOut() != 1 || getter.Type.Out(0).Kind() != reflect.Interface {
				continue
			}
			client := getter.Type.Out(0)
			create, ok := client.MethodByName("Create")
			if !ok {
				continue
			}
			kinds, _, err := scheme.Scheme.ObjectKinds(reflect.New(create.Type.Out(0).Elem()).Interface().(runtime.Object))
			if err != nil {
				t.Fatal(err)
			}
			_, hasStatus := client.MethodByName("UpdateStatus")
			want := openapi.Info{
				Plural:     strings.ToLower(getter.Name),
				Namespaced: getter.Type.NumIn() == 1,
				HasStatus:  hasStatus,
			}
			if _, got, _ := openapi.Builtin(kinds[0]); got != want {
				t.Errorf("%v is %+v, want %+v", kinds[0], got, want)
			}
			compared++
		}
	}
	if compared < 100 {
		t.Errorf("compared only %d kinds", compared)
	}
}

func TestFromCRD(t *testing.T) {
	var crd map[string]any
	err := yaml.Unmarshal([]byte(`
spec:
  group: example.com
  scope: Cluster
  names: {kind: Site, plural: sites}
  versions:
    - {name: v0, served: false}
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string}}}
            spec:
              type: object
              properties:
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, items: {type: string}}
                sizes: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: integer}}
                loose: {type: object, additionalProperties: true}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {n1: {type: number}}}
                inner: {type: object, x-kubernetes-embedded-resource: true, properties: {data: {type: string}}}
`), &crd)
	if err != nil {
		t.Fatal(err)
	}
	kinds, err := openapi.FromCRD(crd)
	if err != nil || len(kinds) != 1 {
		t.Fatal(kinds, err)
	}
	site := kinds[schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Site"}]
	if diff := cmp.Diff(openapi.Info{Plural: "sites", HasStatus: true}, site.Info); diff != "" {
		t.Error(diff)
	}
	expect(t, site.Schema, map[string]string{
		"metadata.uid":             "string",
		"status":                   "ruled out",
		"spec.port":                "number or string",
		"spec.tags":                "array atomic",
		"spec.sizes":               "atomic map",
		"spec.sizes.a":             "integer",
		"spec.loose.a.b":           "anything",
		"spec.extra.n1":            "number",
		"spec.extra.other":         "anything",
		"spec.inner.metadata.name": "string",
		"spec.inner.other":         "ruled out",
	})
	if _, err := openapi.FromCRD(map[string]any{"spec": map[string]any{"group": "example.com"}}); err == nil {
		t.Error("a definition with no names is accepted")
	}
}

func TestFromDocument(t *testing.T) {
	document := []byte(`{"components": {"schemas": {
		"Tree": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "g", "version": "v1", "kind": "Tree"}],
			"properties": {"root": {"allOf": [{"$ref": "#/components/schemas/Branch"}]}}},
		"Branch": {"type": "object", "properties": {
			"id": {"type": "integer", "default": 7},
			"size": {"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.api.resource.Quantity"},
			"raw": {"type": "object"},
			"branches": {"type": "array", "items": {"allOf": [{"$ref": "#/components/schemas/Branch"}]},
				"x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "id"}}}}}}`)
	parsed, err := openapi.ParseDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := parsed.Schema(schema.GroupVersionKind{Group: "g", Version: "v1", Kind: "Tree"})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, tree, map[string]string{
		"metadata.name":                     "string",
		"root.raw.a":                        "anything",
		"root.branches":                     "array map id",
		"root.branches.[].branches.[].size": "quantity",
		"root.branches.[].leaves":           "ruled out",
	})
	root, _ := tree.Field("root")
	if branches, _ := root.Field("branches"); branches.KeyDefault("id") != int64(7) {
		t.Errorf("the default id is %#v", branches.KeyDefault("id"))
	}
	_, err = parsed.Schema(schema.GroupVersionKind{Group: "g", Version: "v1", Kind: "Bush"})
	if !errors.Is(err, openapi.ErrNotDescribed) {
		t.Errorf("another kind gives %v", err)
	}
}
