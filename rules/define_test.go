package rules_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

func TestDefinition(t *testing.T) {
	rule := mustLoad(t, document(`define:
  scope: Cluster
  shortNames: [st]
  spec: {type: object, required: [size], properties: {size: {type: integer}}}
  status: {type: object, properties: {since: {type: string, format: date-time}}}
  columns: [{name: Size, jsonPath: .spec.size, priority: 1}, {name: Since, jsonPath: .status.since}]`))
	want, err := yaml.YAMLToJSON([]byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Site, listKind: SiteList, singular: site, plural: sites, shortNames: [st]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Size, jsonPath: .spec.size, type: integer, priority: 1}
        - {name: Since, jsonPath: .status.since, type: date}
        - {name: Ready, jsonPath: '.status.conditions[?(@.type=="Ready")].status', type: string}
        - {name: Reason, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', type: string}
        - {name: Age, jsonPath: .metadata.creationTimestamp, type: date}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, required: [size], properties: {size: {type: integer}}}
            status:
              type: object
              properties:
                since: {type: string, format: date-time}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", "Unknown"]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
`))
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(rule.Definition)
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDefineAddsReadyUnlessDeclared(t *testing.T) {
	env := expression.NewEnv(
		expression.Values{"result": map[string]any{"ok": false, "reason": "Waiting", "message": "soon"}},
		time.Time{},
	)
	conditions := mustLoad(t, document("define: {}\nconditions: [{type: Other, status: true}]")).Conditions
	if len(conditions) != 2 || conditions[1].Type != "Ready" {
		t.Fatalf("got the conditions %+v, want Other and Ready", conditions)
	}
	status, _ := conditions[1].Status.Render(env)
	reason, _ := conditions[1].Reason.Render(env)
	message, _ := conditions[1].Message.Render(env)
	if diff := cmp.Diff([]any{false, "Waiting", "soon"}, []any{status, reason, message}); diff != "" {
		t.Error(diff)
	}
	if got := mustLoad(
		t,
		document("define: {}\nconditions: [{type: Ready, status: true}]"),
	).Conditions; len(got) != 1 ||
		got[0].Reason != nil {
		t.Errorf("got the conditions %+v, want only the stated one", got)
	}
}

func TestPlurals(t *testing.T) {
	for kind, want := range map[string]string{
		"WebApp":  "webapps",
		"Policy":  "policies",
		"Gateway": "gateways",
		"Class":   "classes",
		"Sandbox": "sandboxes",
		"Patch":   "patches",
	} {
		rule := mustLoad(t, document("watch: {apiVersion: example.com/v1, kind: "+kind+"}\ndefine: {}"))
		if got := (fields.Path{"metadata", "name"}).Get(rule.Definition); got != want+".example.com" {
			t.Errorf("%s is served as %v, want %s", kind, got, want)
		}
	}
}
