package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/openapi"
)

var podKind = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}

func podSchema() *openapi.Schema {
	known, _, _ := openapi.Builtin(podKind)
	return known
}

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func parseMap(t *testing.T, text string) map[string]any {
	t.Helper()
	return CopyMap(parse(t, text))
}

func expectValue(t *testing.T, got any, want string) {
	t.Helper()
	if diff := cmp.Diff(parse(t, want), got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
