package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestWhatTheServerNormalisesIsWrittenOnce(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Webhook("ConfigMap", func([]byte) (string, error) {
		return `[{"op": "add", "path": "/data", "value": {"stated": "rewritten", "injected": "x"}}]`, nil
	})
	h.Put("ResourceQuota/patched", `spec: {hard: {cpu: "2"}}`)
	engine := h.Run(harness.WidgetRule("normalised", `
related:
  quota: {apiVersion: v1, kind: ResourceQuota, name: patched}
actions:
  - name: pod
    apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: child, annotations: {}}
      spec:
        nodeSelector: {}
        hostNetwork: false
        volumes: []
        tolerations: [{key: ours, operator: Exists}]
        containers: [{name: main, image: app, ports: [{containerPort: 80}], resources: {requests: {memory: 1024Mi}}}]
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: child}
      spec:
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec: {containers: [{name: main, image: "${object.spec.image}", resources: {limits: {cpu: 0.5}}}]}
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}, data: {stated: original}}
  - name: quota
    target: related.quota
    patch: {spec: {hard: {cpu: 0.5}}}
`))
	h.Reconcile("a", "image: one")
	h.Expect("ConfigMap/child", `data: {stated: rewritten}`)
	h.Expect("ResourceQuota/patched", `spec: {hard: {cpu: 500m}}`)
	h.Reconcile("a", "unread: 1")
	h.NoWrites(func() {
		h.Patch("Deployment/child", `spec: {replicas: 7}`, "scale") // as an autoscaler would
		engine.Restart()
	})
	for _, resource := range []string{"pods", "deployments", "configmaps", "resourcequotas"} {
		if writes := h.Requests().Writes().Resource(resource); len(writes) != 1 {
			t.Errorf("want one write of %s, got %v", resource, writes)
		}
	}
	h.Reconcile("a", "image: two")
	h.Expect("Deployment/child", `spec: {replicas: 7, template: {spec: {containers: [{image: two}]}}}`)
}

func TestAFightWithAControllerBacksOffAndNamesIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("fighter", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}, data: {k: ours}}
`))
	h.Reconcile("a", "")
	h.AwaitAtLeast("a warning", 1, func() int {
		h.Patch("ConfigMap/child", `data: {k: theirs}`)
		return len(h.List("Event", ""))
	})
	h.AwaitEvent(`{type: Warning, involvedObject: {name: a}}`, objects.FieldManager)
	// The engine backs off, but still repairs the drift.
	h.Await("ConfigMap/child", `data: {k: ours}`)
}

func TestRulesThatUndoEachOtherOrFeedThemselvesBackOff(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.RuleFor("keeper", `
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: child}, data: {k: ours}}
`), harness.RuleFor("meddler", `
related:
  child: {apiVersion: v1, kind: ConfigMap, name: child}
actions:
  - name: undo
    target: related.child
    patch: {data: {k: theirs}}
`), harness.RuleFor("counter", `
actions:
  - name: count
    patch: {spec: {count: "${object.spec.count + 1}"}}
`), harness.RuleFor("tally", `
status:
  count: ${(object.status.count ?? 0) + 1}
`))
	for _, name := range []string{"keeper", "meddler", "counter", "tally"} {
		h.Widget(name, `spec: {count: 0}`)
	}
	h.AwaitEvent(`{type: Warning, involvedObject: {kind: Widget}}`, "windvane")
	h.AwaitEvent(`{type: Warning, involvedObject: {name: counter}}`, "")
	h.AwaitEvent(`{type: Warning, involvedObject: {name: tally}}`, "")
	// The engine can only settle if its backoff keeps growing.
	h.Settle()
}

func TestARuleThatWatchesItsOwnChildrenEnds(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("breed", `
actions:
  - name: child
    apply: {apiVersion: test.example/v1, kind: Widget, metadata: {name: "${object.metadata.name}x"}}
`))
	h.Widget("a", "")
	h.AwaitEvent(`{type: Warning}`, "its own children")
	h.Settle()
	if widgets := h.List("Widget", ""); len(widgets) > 10 {
		t.Errorf("got %d generations", len(widgets))
	}
}

func TestSendingTheWholeObjectDoesNotFeedItself(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.Rule("forward", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
finalizer: {}
actions:
  - name: forward
    http: {method: POST, url: "`+endpoint.URL+`", json: "${object}"}
`))
	h.Widget("a", `spec: {size: 1}`)
	endpoint.AwaitCalls(1)
	h.NoWrites(engine.Restart)
	if calls := endpoint.Calls(); len(calls) != 1 {
		t.Errorf("want one request, got %v", calls)
	}
}
