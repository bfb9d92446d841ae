package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// The steps pass only if the cluster in memory accepts and refuses what the API server does.
func TestFieldsAreEnforcedInMemoryAsOnTheServer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	dir := "rules"
	h.WriteFile(dir+"/rule.yaml", harness.Rule("store", `
watch: {apiVersion: $GROUP/v1, kind: Store}
define:
  fields:
    tier: string | enum=hot,cold default=hot
    host: string | pattern=^[a-z]+$
    cpu: quantity | default=0.5
    env: "[]core/v1.EnvVar"
    port: integer
    disk:
      storage-class: string | immutable
    range:
      $type: object | default={}
      $validations: [{rule: self.min <= self.max, message: min is above max}]
      min: integer | default=1
      max: integer | default=3
    users:
      $type: "[]object | listMapKeys=name maxItems=9"
      name: string | required
      id: integer | immutable
actions:
  - name: service
    when: object.spec.port != nil
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: "${object.metadata.name}"}
      spec:
        clusterIP: None
        ports: [{name: web, port: "${object.spec.port}"}]
`))
	step := func(spec, refusal string) string {
		text := "\n    - give: {Store $NS-shop/a: {spec: " + spec + "}}"
		if refusal != "" {
			text += "\n      errors: ['" + refusal + "']"
		}
		return text
	}
	h.WriteFile(dir+"/test.yaml", ruleTest("store", `
    - give: {Store $NS-shop/a: {}}
      expect: {Store $NS-shop/a: {spec: {tier: hot, cpu: "0.5", range: {min: 1, max: 3}}}}`+
		step(`{tier: warm}`, "spec.tier")+
		step(`{host: A}`, "spec.host")+
		step(`{cpu: lots}`, "spec.cpu")+
		step(`{env: [{value: a}]}`, "spec.env[0].name")+
		step(`{env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}]}`, "")+
		step(`{range: {min: 4}}`, "min is above max")+
		step(`{disk: {storage-class: fast}, users: [{name: a, id: 1}]}`, "")+
		step(`{disk: {storage-class: slow}}`, "field is immutable")+
		step(`{disk: {storage-class: null}}`, "storage-class is immutable, and cannot be removed")+
		step(`{disk: null}`, "disk.storage-class is immutable, and cannot be removed")+
		step(`{users: [{name: a, id: 2}]}`, "field is immutable")+
		step(`{users: [{name: b, id: 2}, {name: b, id: 2}]}`, "Duplicate value")+
		step(`{users: [{name: b, id: 2}]}`, "")+
		step(`{port: 0}`, "spec.ports[0].port")))
	h.Windvane("test", dir).OK()
	h.Windvane("test", dir, "--live").OK()

	h.WriteFile(dir+"/test.yaml", ruleTest("store", step(`{range: {min: 4}}`, "")))
	h.Windvane("test", dir).Exits(1).Prints("cannot give", "min is above max")
}

func TestTheServerAcceptsBuiltInTypesAsFields(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.Rule("bundle", `
watch: {apiVersion: $GROUP/v1, kind: Bundle}
define:
  fields:
    job: batch/v1.CronJobSpec
    claim: core/v1.PersistentVolumeClaim
    service: core/v1.ServiceSpec
    ingress: networking/v1.IngressSpec
    policy: networking/v1.NetworkPolicySpec
    autoscaler: autoscaling/v2.HorizontalPodAutoscalerSpec
    selectors: map[string]meta/v1.LabelSelector
    revision: apps/v1.ControllerRevision
    secret: core/v1.Secret
    template: core/v1.PodTemplateSpec | immutable
actions:
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${object.metadata.name}"}
      spec:
        selector: {matchLabels: {app: a}}
        template: ${object.spec.template}
`))
	const template = `
  template:
    metadata: {labels: {app: a}}
    spec:
      containers:
        - name: a
          image: app
          resources: {limits: {cpu: "1", memory: 1Gi}}
          livenessProbe: {grpc: {port: 9}}
          readinessProbe: {httpGet: {port: web}}`
	h.Put("Bundle/a", "spec:"+template)
	h.Await("Deployment/a", "spec:"+template)
}

func TestADefinedKindScales(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{Controllers: []string{"horizontalpodautoscaling"}})
	h.Run(harness.Rule("pool", `
watch: {apiVersion: $GROUP/v1, kind: Pool}
define:
  fields: {replicas: integer | default=1 minimum=0}
  statusFields: {available: integer, selector: string}
  scale: {replicas: spec.replicas, status: status.available, selector: status.selector}
  categories: [all]
status:
  available: ${object.spec.replicas}
  selector: app=${object.metadata.name}
`))
	h.Expect("CustomResourceDefinition/pools.$GROUP", `status: {acceptedNames: {categories: [all]}}`)
	h.Put("Pool/a", `spec: {}`)
	h.Await("Pool/a", `status: {available: 1}`)

	// This is the request that kubectl scale sends.
	scale := h.Patch("Pool/a", `spec: {replicas: 2}`, "scale")
	status, _ := scale.Object["status"].(map[string]any)
	if selector, _ := status["selector"].(string); !strings.HasPrefix(selector, "app=a") {
		t.Errorf("the Scale is %v", scale.Object)
	}
	h.Await("Pool/a", `{spec: {replicas: 2}, status: {available: 2}}`)

	// The controller manager must start after the kind exists, to find it at once.
	h.AwaitGarbageCollector("Pool")
	h.Put("HorizontalPodAutoscaler/a", `
spec: {scaleTargetRef: {apiVersion: $GROUP/v1, kind: Pool, name: a}, minReplicas: 4, maxReplicas: 9}`)
	h.Await("Pool/a", `{spec: {replicas: 4}, status: {available: 4}}`)
}
