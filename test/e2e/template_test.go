package e2e

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestTemplatesKeepTypesAndDropNil(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("render", `
actions:
  - name: typed
    apply:
      apiVersion: test.example/v1
      kind: Gadget
      metadata:
        name: typed
        labels:
          size: ${object.spec.size}
        annotations:
          large: ${object.spec.size > 2}
      spec:
        size: ${object.spec.size}
        tags: ${object.spec.tags}
        text: size ${object.spec.size}
        absent: ${object.spec.no.such.field}
        list: [first, "${object.spec.list[9]}", last]
        ${object.spec.key}: computed
        script: echo $${HOME}
        sorted: ${keys(object.spec.tags)}
        when: ${date("2030-01-02T03:04:05Z")}
  - name: pod
    apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: typed}
      spec:
        containers: [{name: main, image: app, env: [{name: SIZE, value: "${object.spec.size}"}]}]
  - when: object.spec.broken
    log: the colour is ${object.spec.colour}
`))
	h.Reconcile("a", "size: 3, key: chosen, list: [only], tags: {b: 1, a: true}")
	h.Expect("Gadget/typed", `
metadata: {labels: {size: "3"}, annotations: {large: "true"}}
spec:
  size: 3
  tags: {a: true, b: 1}
  text: size 3
  absent: null
  list: [first, last]
  chosen: computed
  script: echo ${HOME}
  sorted: [a, b]
  when: "2030-01-02T03:04:05Z"
`)
	h.Expect("Pod/typed", `spec: {containers: [{env: [{value: "3"}]}]}`)

	h.Attempt("a", "broken: true", "Failed", "object.spec.colour", "nil")
	h.Attempt("a", "colour: [red]", "Failed", "object.spec.colour", "list")
}

func TestVarsAreLazyAndFollowActions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("lazy", `
vars:
  full: ${vars.base}-${object.spec.suffix}
  base: ${object.metadata.name}
  ratio: ${object.spec.missing * 2}
  uid: ${actions.second.metadata.uid ?? "none"}
actions:
  - log: before, the child is ${vars.uid}
  - wait: '!object.spec.hold'
  - name: second
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${vars.full}"}}
  - name: third
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: after}, data: {uid: "${vars.uid}"}}
  - when: object.spec.ratio
    log: ${vars.ratio}
status:
  uid: ${vars.uid}
`))
	h.Attempt("a", "suffix: b, hold: true", "Waiting")
	h.Expect("Widget/a", `status: {uid: none}`)

	h.Reconcile("a", "hold: false")
	uid := h.Field("ConfigMap/a-b", "metadata.uid")
	h.Expect("ConfigMap/after", "data: {uid: "+uid+"}")

	// An expression can still read the child of an action that the pass does not reach.
	h.Attempt("a", "hold: true", "Waiting")
	h.Expect("Widget/a", "status: {uid: "+uid+"}")

	h.Attempt("a", "hold: false, ratio: true", "Failed", "??")
}

func TestExpressionsSeeNoBookkeeping(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", `metadata: {annotations: {note: x, kubectl.kubernetes.io/last-applied-configuration: "{}"}}`)
	h.Run(harness.WidgetRule("inspect", `
actions:
  - name: call
    http: {method: PUT, url: "`+h.NewEndpoint().URL+`"}
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a}, annotations: {own: x}}}
status:
  hidden: >-
    ${count(concat(keys(object.metadata), keys(actions.child.metadata)),
    {# in ["resourceVersion", "managedFields"]})}
  annotations: ${concat(keys(object.metadata.annotations), keys(actions.child.metadata.annotations))}
  labels: ${keys(actions.child.metadata.labels)}
`))
	h.AwaitResult("Widget/a", "Reconciled")
	// By the second pass the Widget has a receipt annotation, which must be hidden too.
	h.Reconcile("a", "again: true")
	h.Expect("Widget/a", `status: {hidden: 0, annotations: [note, own], labels: [app]}`)
}

func TestNilInAnItemNeverWidens(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("narrow", `
actions:
  - name: policies
    forEach:
      - {name: fixed, labels: {app: fixed}}
      - {name: track, labels: {app: web, track: "${object.spec.track}"}}
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: "${item.name}"}
      spec: {podSelector: {matchLabels: "${item.labels}"}}
`))
	h.Attempt("a", "", "Failed", "matchLabels", "object.spec.track")
	h.AwaitNames("NetworkPolicy", "", "fixed")
	h.Reconcile("a", "track: blue")
	h.Expect("NetworkPolicy/track", `spec: {podSelector: {matchLabels: {app: web, track: blue}}}`)
}

func TestValuesStayWhatTheyAre(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("copy", `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: copy}
      data:
        whole: ${object.spec.text}
        inside: <${object.spec.text}>
        million: ${object.spec.million}
        large: is ${object.spec.large + 2}
        parsed: ${fromJSON(toJSON(object.spec)).large}
  - name: gadget
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: copy}, spec: "${object.spec}"}
status:
  text: ${object.spec.text}
  large: ${object.spec.large}
`))
	const numbers = "million: 1000000, large: 9007199254740993"
	for _, text := range []string{
		"yes", "1e3", "null", "${object.kind}", "$${x}", "a: 1\nkind: Secret\n---\n- b", "\"' #é\t\u2028",
	} {
		h.Reconcile("a", fmt.Sprintf("text: %q, %s", text, numbers))
		h.Expect("ConfigMap/copy", fmt.Sprintf(`data: {whole: %q, inside: %q}`, text, "<"+text+">"))
		h.Expect("Gadget/copy", fmt.Sprintf(`spec: {text: %q, %s}`, text, numbers))
		h.Expect("Widget/a", fmt.Sprintf(`status: {text: %q, large: 9007199254740993}`, text))
	}
	h.Expect("ConfigMap/copy", `data: {million: "1000000", large: is 9007199254740995, parsed: "9007199254740993"}`)
	h.NoWrites(engine.Restart)
}

func TestNilNeverWidens(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("narrow", `
actions:
  - name: role
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: a, namespace: "${object.spec.namespace}"}
      rules: [{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: ["${object.spec.secret}"]}]
  - name: policy
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: a}
      spec: {podSelector: {matchLabels: {app: "${object.spec.app}"}}}
  - name: service
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: a}
      spec: {selector: {app: a, track: "${object.spec.track}"}, ports: [{port: 80}]}
  - name: remote
    when: object.spec.remote
    cluster: ${object.spec.cluster}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`))
	const whole = "namespace: $NS, secret: s, app: a, track: t"
	h.Reconcile("a", whole)
	children := []objects.Object{h.Get("Role/a"), h.Get("NetworkPolicy/a"), h.Get("Service/a")}
	for field, place := range map[string]string{
		"namespace": "namespace",
		"secret":    "resourceNames",
		"app":       "matchLabels",
		"track":     "selector",
	} {
		h.Attempt("a", field+": null", "Failed", place)
		h.Reconcile("a", whole)
	}
	h.Attempt("a", "remote: true", "Failed", "cluster")
	h.ExpectAbsent("ConfigMap/a")
	h.ExpectUntouched(children...)
}
