package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// The tests in this file follow the procedures of docs/guides/takeover.md.

const shopChart = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app: shop, helm.sh/chart: shop-1.0.0}
  annotations: {chart-only: "yes"}
spec:
  replicas: 3
  minReadySeconds: 7
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 8080}]
          env: [{name: MODE, value: live}]
          resources: {requests: {cpu: "0.5"}}
          livenessProbe: {httpGet: {port: 8080}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
  labels: {app: shop, helm.sh/chart: shop-1.0.0}
spec:
  selector: {app: shop}
  ports: [{name: http, port: 80}, {name: chart-only, port: 81}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {mode: live, chart-only: "yes"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: chart-only}
`

// shopRule renders the objects of shopChart, without what is called chart-only there.
func shopRule(adopt string) string {
	return harness.WidgetRule("shop", strings.ReplaceAll(`
actions:
  - name: deployment
    adopt: ADOPT
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: shop, labels: {app: shop}}
      spec:
        selector: {matchLabels: {app: shop}}
        template:
          metadata: {labels: {app: shop}}
          spec:
            containers:
              - name: main
                image: shop:1
                ports: [{containerPort: 8080}]
                env: '${object.spec.bare == true ? nil : [{name: "MODE", value: "live"}]}'
                resources: '${object.spec.bare == true ? nil : {requests: {cpu: "0.5"}}}'
                livenessProbe: '${object.spec.bare == true ? nil : {httpGet: {port: 8080}}}'
  - name: service
    adopt: ADOPT
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: shop, labels: {app: shop}}
      spec: {selector: {app: shop}, ports: [{name: http, port: 80}]}
  - name: config
    adopt: ADOPT
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: shop}
      data: {mode: '${object.spec.bare == true ? nil : "live"}'}
`, "ADOPT", adopt))
}

func shopObjects(h *harness.Test) []objects.Object {
	return []objects.Object{h.Get("Deployment/shop"), h.Get("Service/shop"), h.Get("ConfigMap/shop")}
}

// expectShopUndisturbed asserts that the objects have their UIDs, and the Deployment its Pods.
func expectShopUndisturbed(t *testing.T, h *harness.Test, before []objects.Object) {
	t.Helper()
	h.ExpectKept(before...)
	after := h.Expect("Deployment/shop", "spec: {replicas: 3}")
	template := func(o objects.Object) any { return o.Object["spec"].(map[string]any)["template"] }
	if !reflect.DeepEqual(template(before[0]), template(after)) {
		t.Errorf("the Pod template was %v, and is %v", template(before[0]), template(after))
	}
	h.Expect("Service/shop", fmt.Sprintf("spec: {clusterIP: %s}", objects.Field(before[1], "spec.clusterIP")))
}

func expectNothingOfTheChart(t *testing.T, h *harness.Test) {
	t.Helper()
	for _, object := range shopObjects(h) {
		text, err := object.MarshalJSON()
		h.Must(err)
		for _, trace := range []string{"chart-only", "helm", "minreadyseconds", "last-applied"} {
			if strings.Contains(strings.ReplaceAll(strings.ToLower(string(text)), h.Namespace, ""), trace) {
				t.Errorf("%s is left in %s", trace, text)
			}
		}
	}
}

// expectDroppedFieldsGo has the rule stop setting fields that the objects had before their adoption.
func expectDroppedFieldsGo(h *harness.Test) {
	h.Reconcile("shop", "bare: true")
	h.Expect("Deployment/shop",
		"spec: {template: {spec: {containers: [{env: null, livenessProbe: null, resources: {requests: null}}]}}}")
	h.Expect("ConfigMap/shop", "data: {mode: null}")
}

// createShop creates the objects of shopChart as a client that does not use server-side apply.
func createShop(h *harness.Test, manager string, annotations map[string]string) {
	manifests, err := objects.Parse(shopChart)
	h.Must(err)
	for _, manifest := range manifests {
		if annotations != nil {
			manifest.SetAnnotations(annotations)
		}
		resource, _, err := h.Client.Locate(manifest.GetKind() + "/" + manifest.GetName())
		h.Must(err)
		_, err = resource.Create(h.Context(), manifest, metav1.CreateOptions{FieldManager: manager})
		h.Must(err)
	}
}

func installShop(t *testing.T, h *harness.Test, serverSide bool) *chartRelease {
	t.Helper()
	release := newChartRelease(t, h, "shop", "$NS")
	h.WriteFile("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	h.WriteFile("shop/templates/all.yaml", shopChart)
	release.helm(h.Expand(fmt.Sprint("helm install shop ./shop -n $NS --server-side=", serverSide)))
	return release
}

func TestTakeoverFromHelm(t *testing.T) {
	t.Parallel()
	for name, serverSide := range map[string]bool{"server-side apply": true, "client-side apply": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			release := installShop(t, h, serverSide)
			h.Patch("Deployment/shop", "metadata: {annotations: {theirs: stays}}")
			before := shopObjects(h)
			h.Widget("shop", "spec: {}")

			rule := shopRule("{managers: [helm]}")
			engine := h.NewEngine(rule)
			plan, text := planOf(t, h, 0, rule)
			text.Prints("chart-only", "minReadySeconds")
			for _, change := range plan.Rules[0].Changes {
				for _, field := range change.Diff {
					// A client-side install owns the server's defaults too, which plan shows as removed.
					mayBeDefault := !serverSide && field.After == nil
					if strings.HasPrefix(field.Path, "spec.template") && !mayBeDefault || field.Path == "spec.replicas" {
						t.Errorf("plan shows a change of %s", field.Path)
					}
				}
			}
			engine.Start()
			h.AwaitResult("Widget/shop", "Reconciled")

			preview := release.helm(h.Expand("helm uninstall shop -n $NS --dry-run"))
			if strings.Count(preview, "would skip") != len(before) {
				t.Errorf("want Helm to say that it would skip each adopted object, got %s", preview)
			}
			release.helm(h.Expand("helm uninstall shop -n $NS"))
			h.AwaitGone("ConfigMap/chart-only")
			h.NoWrites(engine.Restart)
			expectShopUndisturbed(t, h, before)
			expectNothingOfTheChart(t, h)
			h.Expect("Deployment/shop", "metadata: {annotations: {theirs: stays}}")
			expectDroppedFieldsGo(h)
		})
	}
}

func TestTakeoverFromHelmByDeletingItsRecord(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	release := installShop(t, h, false)
	before := shopObjects(h)
	h.Run(shopRule("{managers: [helm]}"))
	h.Reconcile("shop", "")
	lose(h, h.List("Secret", "owner=helm,name=shop")...)
	if releases := release.helm(h.Expand("helm list -n $NS")); strings.Contains(releases, "shop") {
		t.Errorf("Helm still lists the release: %s", releases)
	}
	expectShopUndisturbed(t, h, before)
	expectNothingOfTheChart(t, h)
}

func TestTakeoverFromKubectlApply(t *testing.T) {
	t.Parallel()
	lastApplied := map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "{}"}
	t.Run("what the rule sets", func(t *testing.T) {
		t.Parallel()
		h := suite.Test(t)
		createShop(h, "kubectl-client-side-apply", lastApplied)
		before := shopObjects(h)
		h.Run(shopRule("true"))
		h.Reconcile("shop", "")
		expectShopUndisturbed(t, h, before)
		expectDroppedFieldsGo(h)
		h.Expect("ConfigMap/shop", `data: {chart-only: "yes"}`)
		h.Expect("Deployment/shop", `spec: {minReadySeconds: 7}`)
	})
	t.Run("and then the rest", func(t *testing.T) {
		t.Parallel()
		h := suite.Test(t)
		createShop(h, "kubectl-client-side-apply", lastApplied)
		before := shopObjects(h)
		engine := h.Run(shopRule("true"))
		h.Reconcile("shop", "")
		engine.Load(shopRule("{managers: [kubectl-client-side-apply, kubectl]}"))
		h.Await("ConfigMap/shop", `data: {chart-only: null}`)
		h.NoWrites(engine.Restart)
		expectShopUndisturbed(t, h, before)
		expectNothingOfTheChart(t, h)

		requests := h.During(func() { h.Reconcile("shop", "bare: true") })
		if updates := requests.Resource("deployments"); len(updates) != 1 {
			t.Errorf("want one request for an update, got %v", updates)
		}
	})
}

func TestTakeoverOfAFrozenChildFollowsItsFirstUpdate(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	createShop(h, "helm", nil)
	h.Run(shopRule("{managers: [helm]}\n    update: object.spec.thawed == true"))
	h.Reconcile("shop", "")
	h.Expect("ConfigMap/shop", `data: {chart-only: "yes"}`)
	h.Reconcile("shop", "thawed: true")
	expectNothingOfTheChart(t, h)
}

func TestTakeoverFromAnotherOperator(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	createShop(h, "shop-operator", nil)
	owner, stranger := h.Put("Gadget/shop", ""), h.Put("Secret/stranger", "")
	for _, ref := range []string{"Deployment/shop", "Service/shop", "ConfigMap/chart-only"} {
		h.Patch(ref, "metadata: {"+harness.OwnedBy(owner)+"}")
	}
	h.Patch("ConfigMap/shop", "metadata: {"+harness.OwnedBy(stranger)+"}")
	before := shopObjects(h)

	engine := h.Run(shopRule("{managers: [shop-operator]}"))
	h.Attempt("shop", "", "Conflict", "Deployment $NS/shop", "has another controller")
	h.ExpectUntouched(before...)
	engine.Load(shopRule("{managers: [shop-operator], owner: {apiVersion: test.example/v1, kind: Gadget}}"))
	h.AwaitResult("Widget/shop", "Conflict", "ConfigMap $NS/shop", "has another controller")
	h.ExpectUntouched(before[2])
	h.Patch("ConfigMap/shop", "metadata: {"+harness.OwnedBy(owner)+"}")
	parent := h.Reconcile("shop", "retry: true")
	for _, object := range before {
		h.Expect(refTo(object), "metadata: {"+harness.OwnedBy(parent)+"}")
	}

	h.Delete("Gadget/shop")
	h.AwaitGone("ConfigMap/chart-only")
	h.NoWrites(engine.Restart)
	expectShopUndisturbed(t, h, before)
	expectNothingOfTheChart(t, h)
}

func TestTakeoverOfAnOperatorsOwnKind(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	createShop(h, "shop-operator", nil)
	parent := h.Widget("shop", "spec: {}")
	for _, object := range shopObjects(h) {
		h.Patch(refTo(object), "metadata: {"+harness.OwnedBy(parent)+"}")
	}
	before := shopObjects(h)
	engine := h.Run(shopRule("{managers: [shop-operator]}"))
	h.AwaitResult("Widget/shop", "Reconciled")
	h.NoWrites(engine.Restart)
	expectShopUndisturbed(t, h, before)
	expectNothingOfTheChart(t, h)
}

func TestTakeoverInARuleTest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("adopt/rule.yaml", harness.Rule("adopt", `
watch: {apiVersion: v1, kind: ServiceAccount}
actions:
  - name: config
    adopt: {managers: [windvane-test]}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}, data: {mode: live}}
`))
	h.WriteFile("adopt/test.yaml", `
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: adopt}
spec:
  steps:
    - give:
        ConfigMap shop/a: {data: {mode: live, old: "yes"}}
        ServiceAccount shop/a: {}
      assert:
        - objects["ConfigMap shop/a"].data.mode == "live" && len(objects["ConfigMap shop/a"].data) == 1
`)
	suite.Offline(t, h.Dir, "test", "adopt").OK()
}
