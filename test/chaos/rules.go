package chaos

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/harness"
)

// The rules run in $NS. Parents are in $NS-home, and some children in $NS-away.

const (
	registrarFinalizer = "chaos.example/registrar"
	sentryFinalizer    = "chaos.example/sentry"
	// holdFinalizer stands for the finalizer of another controller.
	holdFinalizer = "chaos.example/hold"
)

// keeper is a revision of the rule that has children and no finalizer.
type keeper struct {
	number int
	// renamed changes the name of an action, legacy sets one more field, and extra adds the only action that applies a
	// Role.
	renamed, legacy, extra bool
	suspended              bool
	// limited puts the rule under the delete guard, which the random steps then trip now and then.
	limited bool
}

func (k keeper) text() string {
	only := func(present bool, text string) string {
		if present {
			return text
		}
		return ""
	}
	return harness.Rule("keeper", strings.NewReplacer(
		"RENAMED", only(k.renamed, "Renamed"),
		"NUMBER", fmt.Sprint(k.number),
		"LEGACY", only(k.legacy, "\n        legacy: present"),
		"EXTRA", only(k.extra, keeperExtra),
		"SUSPEND", only(k.suspended, "\nsuspend: true"),
		"UNLIMITED", only(!k.limited, "\ndeleteLimit: none"),
	).Replace(keeperSpec))
}

const keeperSpec = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-home, selector: kept=true}
match: object.spec.enabled SUSPEND UNLIMITED
related:
  gadgets: {apiVersion: test.example/v1, kind: Gadget, selector: {group: "${object.spec.group}"}}
  target: {apiVersion: v1, kind: ConfigMap, name: "target-${object.metadata.name}"}
  settings: {apiVersion: v1, kind: ConfigMap, name: "${object.spec.settings}"}
actions:
  - name: partsRENAMED
    forEach: object.spec.parts
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-${item}
      data:
        value: ${object.spec.value}
        revision: "NUMBER" LEGACY
  - name: mirrors
    forEach: related.gadgets
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        namespace: $NS-away
        name: ${object.metadata.name}-${item.metadata.name}
      data:
        value: ${item.spec.value}
  - name: password
    create:
      apiVersion: v1
      kind: Secret
      metadata:
        name: ${object.metadata.name}-password
      stringData:
        password: ${random(16)} EXTRA
  - name: switch
    when: object.spec.patches
    target: related.target
    revert: true
    patch:
      data:
        value: ${object.spec.value}
  - name: tuned
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-tuned
      data:
        value: ${related.settings.data.value}
  - name: squat
    when: object.spec.squats
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: foreign}
      data: {value: taken}
status:
  value: ${object.spec.value}
conditions:
  - type: Kept
    status: ${result.ok}
    reason: ${result.reason}
`

const keeperExtra = `
  - name: extra
    apply:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        name: ${object.metadata.name}-extra
        annotations:
          value: ${object.spec.value}`

// registrar returns a rule that keeps a record in the external service and a child in a remote cluster. The remote
// cluster is the same control plane, reached through a proxy.
func registrar(url string, revision int) string {
	return harness.Rule("registrar", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-home, selector: registered=true}
deleteLimit: none
actions:
  - name: record
    http:
      method: POST
      url: %[1]s/records
      json:
        owner: ${object.metadata.uid}
      key: ${object.metadata.uid}
      save: response.json.id
  - name: value
    http:
      method: PUT
      url: %[1]s/records/${actions.record}
      timeout: 3s
      json:
        value: ${object.spec.value}
  - name: ticket
    cluster: remote
    apply:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        namespace: $NS-away
        name: ${object.metadata.name}-ticket
        annotations:
          value: ${object.spec.value}
          revision: "%[2]d"
status:
  record: ${actions.record}
  edit: ${object.metadata.annotations.edit}
conditions:
  - type: Registered
    status: ${result.ok}
    reason: ${result.reason}
finalizer:
  name: %[3]s
  actions:
    - name: unregister
      when: actions.record != nil
      http:
        method: DELETE
        url: %[1]s/records/${actions.record}
        expect: [200, 404]
`, url, revision, registrarFinalizer))
}

// sentry returns a rule that has only a finalizer. Steps add and remove it. It matches every parent either way, but
// without a selector it makes all rules share one watch that the API server does not filter.
func sentry(hasSelector bool) string {
	var selector string
	if hasSelector {
		selector = ", selector: kept"
	}
	return harness.Rule("sentry", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-home`+selector+`}
finalizer:
  name: `+sentryFinalizer+`
  actions:
    - log: letting ${object.metadata.name} go`)
}

// customersRule returns a rule whose many parents all read one ConfigMap, so that a typo there would prune a child of
// each.
func customersRule() string {
	return harness.Rule("customers", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS-home, selector: customer=true}
related:
  plan: {apiVersion: v1, kind: ConfigMap, name: settings-plan}
actions:
  - name: password
    create:
      apiVersion: v1
      kind: Secret
      metadata:
        namespace: $NS-away
        name: ${object.metadata.name}-password
      stringData:
        password: ${random(16)}
  - name: quota
    when: related.plan.data.quota == "enforced"
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-quota
      data:
        value: ${object.spec.value}`)
}

// notifier returns a rule whose hooks tell the external service of each event. The body is the event's name.
func notifier(url string) string {
	return harness.Rule("notifier", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS-home, selector: notice=true}
hooks:
  added:
    - name: added
      http:
        url: %[1]s
        body: added ${object.metadata.uid}
  modified:
    - name: modified
      http:
        url: %[1]s
        body: modified ${object.metadata.uid} to ${object.spec.value}
  deleted:
    - name: deleted
      http:
        url: %[1]s
        body: deleted ${object.metadata.uid}`, url+eventsPath))
}
