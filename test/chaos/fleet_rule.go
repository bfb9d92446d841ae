package chaos

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/harness"
)

const maxUnready = 2

// layout says where the fleet's actions are written. All layouts render the same children.
type layout int

const (
	flat layout = iota
	grouped
	included
	layouts
)

// release is a revision of the fleet's rule. Its layout is in the rule's text, and the rest in the library's.
type release struct {
	number int
	// bad makes every pass wait for ever, after it has made a child that names the release.
	bad bool
	// broken puts an error in the library, so that an earlier release runs on.
	broken bool
	layout layout
}

// manifests returns the objects that hold a release.
func (r release) manifests(source fleetSource) string {
	const configMap = `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rules
  labels: {windvane.dev/rules: $INSTANCE}
data:
  rules.yaml: %q
`
	tenantRule := harness.RuleIn("$NS-fleet", "staged", "serviceAccount: default"+r.rule())
	switch source {
	case tenant:
		return r.library("$NS-fleet") + tenantRule
	case tenantWithPublicLibrary:
		return fmt.Sprintf(configMap, r.library("$NS")+"  public: true\n") + tenantRule
	default:
		return fmt.Sprintf(configMap, r.library("$NS")+harness.Rule("staged", r.rule()))
	}
}

func (r release) library(namespace string) string {
	number := fmt.Sprint(r.number)
	if r.broken {
		number = "${objct}"
	}
	inLibrary := strings.NewReplacer("stack.release", "vars.release", "\n", "\n        ")
	return fmt.Sprintf(`---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: stack, namespace: %s}
spec:
  vars: {release: %q, bad: %v}
  functions:
    child:
      args: [suffix]
      value: ${object.metadata.name}-${suffix}
  actions:
    core:
      actions:%s
    zone:
      args: [zone]
      actions:%s
`, namespace, number, r.bad, inLibrary.Replace(coreActions), inLibrary.Replace(zoneActions))
}

func (r release) rule() string {
	const zones = "\n- name: zones\n  forEach: object.spec.zones\n  with:\n    zone: ${item}\n  "
	actions := coreActions + zones + "actions:" + indent(zoneActions)
	switch r.layout {
	case grouped:
		actions = "\n- name: all\n  actions:" + indent(actions)
	case included:
		actions = "\n- name: core\n  include: stack.core" + zones + "include: stack.zone"
	}
	return fmt.Sprintf(`
use: [stack]
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-fleet, selector: fleet=true, existing: false}
rollout: {maxUnready: %d, timeout: 1h, steps: [{percent: 30, pause: 1s}]}
related:
  plan: {apiVersion: v1, kind: ConfigMap, name: settings-plan}
conditions:
  - type: Ready
    status: ${result.ok}
    reason: ${result.reason}
    message: ${result.message}
actions:%s`, maxUnready, actions+lastActions)
}

func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n    ") }

const coreActions = `
- name: main
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("main")}
    data:
      value: ${object.spec.value}
      release: ${stack.release}
- name: password
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("password")}
    data:
      password: ${random(16)}
- name: migrate
  once: true
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("job")}-${object.spec.run}`

// zoneActions run in a group, for each zone of an app.
const zoneActions = `
- name: policy
  shared: true
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: policy-${zone}
    data:
      value: ${zone}
      release: ${stack.release}
- name: warm
  once: true
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("job")}-${object.spec.run}-${zone}
- name: config
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("zone")}-${zone}
    data:
      value: ${zone}`

const lastActions = `
- name: budget
  forEach: object.spec.budgets
  when: related.plan.data.quota == "enforced"
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("budget")}-${item}
- name: damage
  when: stack.bad
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${stack.child("damage")}-${stack.release}
- wait: "!stack.bad"`
