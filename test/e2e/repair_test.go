package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// webAction is an action whose Deployment takes its parts from the Widget. options are further keys of the action.
func webAction(options string) string {
	return `
actions:
  - name: web
    ` + options + `
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${object.metadata.name}"}
      spec:
        replicas: ${object.spec.replicas}
        minReadySeconds: ${object.spec.minReadySeconds}
        strategy: ${object.spec.strategy}
        selector: {matchLabels: {app: "${object.spec.app ?? 'web'}"}}
        template:
          metadata: {labels: {app: "${object.spec.app ?? 'web'}"}}
          spec:
            initContainers: ${object.spec.init}
            containers:
              - name: main
                image: ${object.spec.image ?? "app:1"}
                env: ${object.spec.env}
                ports: [{name: http, containerPort: 8080}]
`
}

// inMain returns a pattern for the fields of a Deployment's only container.
func inMain(fields string) string {
	return "spec: {template: {spec: {containers: [{" + fields + "}]}}}"
}

const mainPointer = "/spec/template/spec/containers/0"

func TestAnEditThatInvalidatesTheMergeIsRepairedInPlace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("web", webAction("")))
	h.Reconcile("a", "")
	child := h.Patch("Deployment/a", `
- {op: replace, path: `+mainPointer+`/ports/0/containerPort, value: 9090}
- {op: add, path: `+mainPointer+`/ports/-, value: {name: debug, containerPort: 6060}}
- {op: add, path: `+mainPointer+`/workingDir, value: /theirs}`)
	h.Await("Deployment/a", inMain(`workingDir: /theirs, ports: [{containerPort: 6060}, {containerPort: 8080}]`))
	h.AwaitEvent(`{type: Warning, reason: Repaired}`, "ports[containerPort=9090,protocol=TCP] (set by tester)")
	h.Expect("Deployment/a", fmt.Sprintf("metadata: {generation: %d}", child.GetGeneration()+1))

	h.Reconcile("a", "image: 'app:2'")
	h.Expect("Deployment/a", inMain(`image: "app:2"`))
	h.ExpectKept(child)

	// A manifest that is itself invalid costs nobody a field.
	child = h.Get("Deployment/a")
	h.Attempt("a", "env: [{name: 'a=b', value: x}]", "Failed", "a=b")
	h.ExpectUntouched(child)
}

func TestOnlyAnImmutableFieldRecreates(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("web", webAction("recreate: true")))
	h.Reconcile("a", "")
	child := h.Patch("Deployment/a", `spec: {replicas: 6}`)
	h.Reconcile("a", "strategy: {type: Recreate}")
	h.Expect("Deployment/a", `spec: {replicas: 6, strategy: {type: Recreate, rollingUpdate: null}}`)
	h.Reconcile("a", "strategy: null")
	h.Expect("Deployment/a", `spec: {replicas: 6, strategy: {type: RollingUpdate}}`)
	h.ExpectKept(child)

	// A policy refuses with the same status as an immutable field does.
	h.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]
  validations: [{expression: "false", message: there is a change freeze}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec:
  policyName: $NS
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}`)
	h.Eventually("the policy takes effect", func() error {
		if _, err := h.Client.Patch(h.Context(), "Deployment/a", `spec: {paused: false}`); err == nil {
			return errors.New("the update was admitted")
		}
		return nil
	})
	h.Attempt("a", "image: 'app:2'", "Failed", "change freeze")
	h.ExpectKept(child)
	h.Delete("ValidatingAdmissionPolicyBinding/$NS")

	h.Reconcile("a", "app: other")
	h.AwaitReplaced(child)
}

func TestAHeadlessServiceIsRecreatedOnlyForItsClusterIP(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("service", `
actions:
  - name: service
    recreate: true
    apply: {apiVersion: v1, kind: Service, metadata: {name: a}, spec: "${object.spec.service}"}
`))
	h.Reconcile("a", "service: {ports: [{port: 80}]}")
	child := h.Get("Service/a")
	h.Reconcile("a", "service: {clusterIP: None}")
	child = h.AwaitReplaced(child)

	// Without a selector it has got both IP families, which this cluster does not allow a Service with one.
	h.Reconcile("a", "service: {selector: {app: a}}")
	h.Expect("Service/a", `spec: {clusterIP: None, ipFamilies: [IPv4]}`)
	h.NoWrites(engine.Restart)
	h.Reconcile("a", "service: {selector: {app: b}}")
	h.ExpectKept(child)

	h.Reconcile("a", "service: {clusterIP: null}")
	h.AwaitReplaced(child)
}

func TestAPatchDisplacesOnlyTheAlternativeToWhatItSets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const (
		rolling = `strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}`
		secret  = `{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}`
	)
	h.Put("Deployment/target", `
spec:
  `+rolling+`
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: main, image: app, env: [{name: A, value: x}], resources: {limits: {cpu: 1}}}]}`)
	engine := h.Run(harness.WidgetRule("patcher", `
related:
  target: {apiVersion: apps/v1, kind: Deployment, name: target}
actions:
  - {name: lent, target: related.target, revert: true, patch: "${object.spec.lent}"}
  - {name: given, target: related.target, patch: "${object.spec.given}"}
`))
	container := func(fields string) string { return "{" + inMain("name: main, "+fields) + "}" }

	h.Reconcile("a", "lent: {spec: {strategy: {type: Recreate}}}")
	h.Expect("Deployment/target", `spec: {strategy: {type: Recreate, rollingUpdate: null}}`)
	h.NoWrites(engine.Restart)
	h.Reconcile("a", "lent: null")
	h.Expect("Deployment/target", "spec: {"+rolling+"}")

	h.Reconcile("a", "given: {spec: {strategy: {type: Recreate}}}")
	h.Reconcile("a", "given: null, lent: {spec: {strategy: {type: RollingUpdate}}}")
	h.Reconcile("a", "lent: null")
	h.Expect("Deployment/target", `spec: {strategy: {type: Recreate, rollingUpdate: null}}`)

	h.Reconcile("a", "given: "+container("env: ["+secret+"]"))
	target := h.Expect("Deployment/target", inMain("env: [{value: null, valueFrom: {secretKeyRef: {name: s}}}]"))
	h.Attempt("a", "given: "+container("resources: {requests: {cpu: 2}}"), "Failed", "limit")
	h.ExpectUntouched(target)
}

func TestReplicasAreHandedOverWhenARuleDropsThem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("web", webAction("")))
	h.Reconcile("a", "replicas: 8, minReadySeconds: 5")

	dropBoth := strings.NewReplacer("object.spec.replicas", "nil", "object.spec.minReadySeconds", "nil")
	edited := dropBoth.Replace(webAction(""))
	plan := h.Windvane("plan", h.WriteFile("edited.yaml", harness.WidgetRule("web", edited)), "-n", "$NS",
		"--instance", "$INSTANCE").Prints("minReadySeconds")
	if strings.Contains(plan.Stdout, "spec.replicas") {
		t.Errorf("the plan changes the replicas: %s", plan)
	}

	h.Reconcile("a", "replicas: null, minReadySeconds: null")
	h.Expect("Deployment/a", `spec: {replicas: 8, minReadySeconds: null}`)
	h.NoWrites(func() {
		h.Patch("Deployment/a", `spec: {replicas: 3}`, "scale")
		engine.Restart()
	})

	// No autoscaler would start a workload that is left with none.
	h.Reconcile("a", "replicas: 0")
	h.Reconcile("a", "replicas: null")
	h.Expect("Deployment/a", `spec: {replicas: 1}`)
}

func TestCreateOnlyFieldsAreSetOnceAndThenLeft(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	web := webAction("createOnly: [spec.replicas, spec.template.spec.containers.image]")
	engine := h.Run(harness.WidgetRule("web", web+`
  - name: secret
    createOnly: [stringData.token]
    apply:
      apiVersion: v1
      kind: Secret
      metadata: {name: a}
      stringData: {token: "${object.spec.image}", size: "${object.spec.minReadySeconds}"}
  - name: gadget
    createOnly: ["spec.atomic[*].token"]
    apply:
      apiVersion: test.example/v1
      kind: Gadget
      metadata: {name: a}
      spec:
        atomic: [{size: "${object.spec.minReadySeconds}", token: "${object.spec.image}"}]
`))
	h.Reconcile("a", "replicas: 2, image: one, minReadySeconds: 1")
	h.NoWrites(engine.Restart)
	if writes := h.During(func() { h.Reconcile("a", "replicas: 4, image: two") }).Writes().Named("a"); len(writes) != 1 {
		t.Errorf("want only the status written, got %v", writes)
	}

	h.Reconcile("a", "minReadySeconds: 2")
	h.Expect("Deployment/a", `spec: {replicas: 2, minReadySeconds: 2, template: {spec: {containers: [{image: one}]}}}`)
	h.Expect("Secret/a", `data: {token: b25l, size: Mg==}`)
	h.Expect("Gadget/a", `spec: {atomic: [{size: 2, token: one}]}`)

	h.NoWrites(func() {
		h.Patch("Deployment/a", `spec: {replicas: 9}`, "scale")
		h.Patch("Secret/a", `data: {token: eA==}`)
	})
	h.Patch("Gadget/a", `spec: {atomic: [{size: 7, token: theirs}]}`)
	h.Await("Gadget/a", `spec: {atomic: [{size: 2, token: theirs}]}`)
	requests := h.During(func() { h.Reconcile("a", "minReadySeconds: 3") }).Named("a").Resource("deployments", "secrets")
	if len(requests) != 2 {
		t.Errorf("want one request for each update, got %v", requests)
	}
	h.Expect("Deployment/a", `spec: {replicas: 9, minReadySeconds: 3}`)
	h.Expect("Secret/a", `data: {token: eA==, size: Mw==}`)

	h.Delete("Deployment/a")
	h.Await("Deployment/a", `spec: {replicas: 4, template: {spec: {containers: [{image: two}]}}}`)
}

func TestTheOrderOfEnvAndInitContainersIsRestored(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("web", webAction("")))
	h.Reconcile("a", `env: [{name: HOST, value: h}, {name: ADDRESS, value: $(HOST)}],
  init: [{name: one, image: i}, {name: two, image: i}]`)
	swap := func(list string) { h.Patch("Deployment/a", "[{op: move, from: "+list+"/1, path: "+list+"/0}]") }

	swap(mainPointer + "/env")
	h.Await("Deployment/a", inMain("env: [{name: HOST}, {name: ADDRESS}]"))
	engine.Kill()
	swap("/spec/template/spec/initContainers")
	engine.Start()
	h.Await("Deployment/a", `spec: {template: {spec: {initContainers: [{name: one}, {name: two}]}}}`)

	h.NoWrites(func() {
		h.Patch("Deployment/a", "[{op: add, path: "+mainPointer+"/env/1, value: {name: THEIRS, value: x}}]")
	})
}

func TestAChildWhoseManagedFieldsAreLostStillDropsKeys(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("copy", `
actions:
  - name: copy
    apply: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, data: "${object.spec.data}"}
`))
	const reset = `metadata: {managedFields: [{}]}`
	for _, name := range []string{"running", "stopped", "applied", "crowded"} {
		h.Reconcile(name, "data: {kept: eA==, revoked: eA==}")
		h.Patch("Secret/"+name, `metadata: {labels: {theirs: x}}`)
	}
	h.Patch("Secret/running", `data: {theirs: eA==}`)
	h.Patch("Secret/running", reset)
	h.Settle()
	h.Reconcile("running", "data: {revoked: null}")
	h.Expect("Secret/running", `{metadata: {labels: {theirs: x}}, data: {kept: eA==, revoked: null, theirs: eA==}}`)

	// Past ten managers that update, the server merges the oldest entries, of which the engine's POST is one.
	h.Reconcile("crowded", "data: {kept: eQ==}")
	secrets, _, err := h.Client.Locate("Secret/crowded")
	h.Must(err)
	for i := range 12 {
		patch := fmt.Appendf(nil, `{"data": {"theirs-%d": "eA=="}}`, i)
		options := metav1.PatchOptions{FieldManager: fmt.Sprint("writer-", i)}
		_, err := secrets.Patch(h.Context(), "crowded", types.MergePatchType, patch, options)
		h.Must(err)
	}
	if managers := h.Field("Secret/crowded", "metadata.managedFields[*].manager"); !strings.Contains(managers, "ancient") {
		t.Fatalf("the server has merged no entries: %s", managers)
	}
	h.Settle()
	h.Reconcile("crowded", "data: {revoked: null}")
	h.Expect("Secret/crowded", `data: {kept: eQ==, revoked: null, theirs-0: eA==}`)

	engine.Kill()
	h.Patch("Secret/stopped", reset)
	h.Patch("Secret/applied", reset)
	h.Put("Secret/applied", `data: {theirs: eA==}`)
	h.Patch("Widget/stopped", `spec: {data: {revoked: null}}`)
	h.Patch("Widget/applied", `spec: {data: {revoked: null}}`)
	engine.Start()
	h.Await("Secret/stopped", `{metadata: {labels: {theirs: x}}, data: {kept: eA==, revoked: null}}`)
	h.Await("Secret/applied", `data: {kept: eA==, revoked: null, theirs: eA==}`)
	h.NoWrites(engine.Restart)
}

func TestARepeatedMergeKey(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const twice = "env: [{name: A, value: first}, {name: B, value: b}, {name: A, value: last}]"
	rule := harness.RuleFor("a", webAction("key: ${object.spec.release}"))
	h.Run(rule, harness.RuleFor("deduplicated", strings.Replace(webAction(""),
		"${object.spec.env}", `"${map(values(groupBy(object.spec.env, .name)), last(#))}"`, 1),
	), harness.RuleFor("patcher", `
related:
  pod: {apiVersion: v1, kind: PodTemplate, name: target}
actions:
  - name: set
    target: related.pod
    patch: {template: {spec: {containers: [{name: main, env: [{name: A, value: patched}]}]}}}
`))
	h.Attempt("a", "release: 1, "+twice, "Failed", "env[0] and", "env[2] both have name=A", "groupBy")
	h.Windvane("explain", "widget/a", "-n", "$NS", "--instance", "$INSTANCE").Prints("both have name=A")
	h.Reconcile("a", "env: null")
	child := h.Get("Deployment/a")
	h.Attempt("a", "release: 2, "+twice, "Failed", "both have name=A")
	h.ExpectUntouched(child)

	h.Reconcile("deduplicated", twice)
	h.Expect("Deployment/deduplicated", inMain("env: [{name: A, value: last}, {name: B}]"))

	h.Put("PodTemplate/target", `template: {spec: {containers: [{name: main, image: app}]}}`)
	h.Patch("PodTemplate/target", `template: {spec: {containers: [{name: main, image: app, `+twice+`}]}}`)
	h.Reconcile("patcher", "")
	h.Expect("PodTemplate/target", `template: {spec: {containers: [{env: [{value: first}, {}, {value: patched}]}]}}`)
}

func TestABlockedChildDoesNotWaitForABackoff(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", `data: {theirs: x}`)
	h.Run(harness.WidgetRule("blocked", `
actions:
  - {name: child, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {ours: x}}}
`))
	h.Attempt("a", "", "Conflict")
	// explain shows the timer that each such pass sets, however long the backoff has grown.
	h.Windvane("explain", "widget/a", "-n", "$NS", "--instance", "$INSTANCE").Prints("(in 3s)")
	h.Delete("ConfigMap/a")
	h.Await("ConfigMap/a", `data: {ours: x}`)
}

func TestAFightNamesItsFieldAndHidesNoOtherFailure(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(options string) string {
		return harness.WidgetRule("roles", `
actions:
  - name: role
    `+options+`
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: $NS}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}
      rules: []
  - name: later
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: later}, data: {"${object.spec.key}": x}}
`)
	}
	h.Put("ClusterRole/$NS-part", `
metadata: {labels: {part-of: $NS}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	engine := h.Run(rule(""))
	h.Widget("a", "spec: {key: one}")
	h.AwaitEvent(`{type: Warning, reason: Fight}`, "createOnly: [rules]")
	h.AwaitResult("Widget/a", "Conflict", "clusterrole-aggregation-controller")

	h.Attempt("a", "key: not valid", "Failed", "not valid")
	h.Patch("Widget/a", "spec: {key: two}")
	h.Await("ConfigMap/later", `data: {two: x}`)

	engine.Load(rule("createOnly: [rules]"))
	h.AwaitResult("Widget/a", "Reconciled")
	h.Await("ClusterRole/$NS", `rules: [{resources: [pods]}]`)
	h.NoWrites(engine.Restart)
}

func TestExplainSaysThatAnUpdateIsWithheld(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("web", webAction("update: 'false'")))
	explain := func() harness.Result {
		return h.Windvane("explain", "widget/a", "-n", "$NS", "--instance", "$INSTANCE").OK()
	}
	h.Reconcile("a", "replicas: 2")
	explain().Prints("web (apply): done")
	h.Reconcile("a", "replicas: 3")
	explain().Prints("the update of Deployment", "is withheld")
	h.Reconcile("a", "replicas: 2")
	h.Patch("Deployment/a", `spec: {replicas: 9}`)
	explain().Prints("is withheld")
}

func TestAChangeToKeepRemovesTheOwnerWithGeneratedPermissions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := func(reclaim, key string) string {
		return harness.WidgetRule("data", `
actions:
  - name: claim
    `+map[string]string{"delete": "reclaim: delete"}[reclaim]+`
    apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: a}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - {name: doomed, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: a}}}
  - name: config
    reclaim: `+reclaim+`
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {"`+key+`": x}}
`)
	}
	// The ConfigMap's update is refused, which must not keep it tied to its parent either.
	kept := rule("keep", "not valid")
	rbacGenerate(h, kept)
	engine := h.Run(rule("delete", "valid"))
	h.Reconcile("a", "")
	children := []objects.Object{h.Get("PersistentVolumeClaim/a"), h.Get("ConfigMap/a")}

	engine.Load(kept)
	h.Await("PersistentVolumeClaim/a", `metadata: {ownerReferences: null}`)
	h.Await("ConfigMap/a", `metadata: {ownerReferences: null}`)
	h.Delete("Widget/a")
	h.AwaitGone("LimitRange/a")
	rbacExpectNoDenial(t, h)
	h.ExpectKept(children...)
}

func TestASettledOrUpdatedWorkloadCostsNoFurtherRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("web", webAction("recreate: true")))
	h.Reconcile("a", "replicas: 2, minReadySeconds: 5, env: [{name: A, value: a}, {name: B, value: b}]")
	for _, step := range []struct {
		what     string
		act      func()
		requests int
	}{
		{"a pass", func() { h.Reconcile("a", "unread: 1") }, 0},
		{"a restart", engine.Restart, 0},
		{"an unrelated edit", func() { h.Patch("Deployment/a", `spec: {paused: true}`) }, 0},
		{"a new image", func() { h.Reconcile("a", "image: 'app:2'") }, 1},
		{"a dropped field", func() { h.Reconcile("a", "minReadySeconds: null, env: [{name: B, value: b}]") }, 1},
		// One read finds out who has changed what, for the log.
		{"drift", func() { h.Patch("Deployment/a", `spec: {replicas: 7}`) }, 2},
	} {
		requests := h.During(step.act).Resource("deployments").Where(func(r controlplane.Request) bool {
			return r.Verb != "watch" && r.Verb != "list"
		})
		if len(requests) != step.requests {
			t.Errorf("%s: want %d requests for the child, got %v", step.what, step.requests, requests)
		}
	}
}

// The in-memory cluster of windvane test must do what the API server does.
func TestRuleTestsAgreeOnHowChildrenConverge(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.Rule("web", "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-shop}"+
		webAction("createOnly: [spec.minReadySeconds]"))
	file := h.WriteFile("test.yaml", rule+`
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: converge}
spec:
  steps:
    - give:
        Widget $NS-shop/a: {spec: {replicas: 8, minReadySeconds: 1, env: [{name: B, value: b}, {name: A, value: a}]}}
    - name: replicas and createOnly are handed over
      give:
        Widget $NS-shop/a: {spec: {replicas: null, minReadySeconds: 2}}
      expect:
        Deployment $NS-shop/a: {spec: {replicas: 8, minReadySeconds: 1}}
    - name: env is put back in order
      give:
        Deployment $NS-shop/a:
          `+inMain(`name: main, image: "app:1", ports: [{name: http, containerPort: 8080}],
            env: [{name: A, value: a}, {name: B, value: b}]`)+`
      expect:
        Deployment $NS-shop/a: {`+inMain("env: [{name: B}, {name: A}]")+`}
    - name: a repeated name is explained
      give:
        Widget $NS-shop/a: {spec: {env: [{name: A, value: a}, {name: A, value: b}]}}
      errors: [both have name=A]
`)
	h.Windvane("test", file).OK()
	h.Windvane("test", file, "--live").OK()
}
