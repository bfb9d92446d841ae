package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules/jsonvalue"
)

func TestAppliedTakesThePlaceOfTheLastManifest(t *testing.T) {
	parse := func(text string) (value map[string]any) {
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	const head = "apiVersion: a.example/v1\nkind: App\n"
	for _, applier := range []string{
		"manager: kubectl-client-side-apply, operation: Update", "manager: kustomize-controller, operation: Apply",
	} {
		stored, err := object.FromValue("", parse(head+`
metadata:
  name: a
  labels: {dropped: x, theirs: x}
  managedFields:
    - {manager: labeller, operation: Update, fieldsV1: {"f:metadata": {"f:labels": {"f:theirs": {}}}}}
    - {manager: autoscaler, operation: Update, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}
    - {`+applier+`, fieldsV1: {"f:metadata": {"f:labels": {"f:dropped": {}}}, "f:spec": {"f:image": {}, "f:port": {}}}}
spec: {image: old, port: 80, replicas: 3}`))
		if err != nil {
			t.Fatal(err)
		}
		got := applied(stored, parse(head+"metadata: {name: a}\nspec: {image: new}"), nil)
		want := parse(head + "metadata: {name: a, labels: {theirs: x}}\nspec: {image: new, replicas: 3}")
		if !jsonvalue.Equal(got, want) {
			t.Errorf("after %s, the object lacks %v", applier, merge.Diff(got, want))
		}
	}
}
