// Package harness is what end-to-end tests are written with. They drive the
// built windvane binary against a real control plane.
//
//	func TestWidgetGetsAConfigMap(t *testing.T) {
//		t.Parallel()
//		h := suite.Test(t)
//		engine := h.Run(`
//	apiVersion: windvane.dev/v1alpha1
//	kind: Rule
//	metadata: {name: sizes}
//	spec:
//	  watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
//	  actions:
//	    - name: config
//	      apply:
//	        apiVersion: v1
//	        kind: ConfigMap
//	        metadata:
//	          name: ${object.metadata.name}
//	        data:
//	          size: ${object.spec.size}
//	`)
//		h.Widget("a", `spec: {size: 3}`)
//		h.Await("ConfigMap/a", `data: {size: "3"}`)
//
//		h.NoWrites(engine.Restart)
//
//		h.Delete("Widget/a")
//		h.AwaitGone("ConfigMap/a")
//	}
//
// [WidgetRule] and [Test.Reconcile] shorten the usual case: a rule over Widgets,
// an edit of one, and a wait for the pass on that edit.
//
// # What a test gets
//
// Tests share one control plane. Each has its own namespace, instance name, API
// group and user, which stand in any text or argument as $NS, $INSTANCE, $GROUP
// and $USERNAME. Objects stay after their test, so a rule says `namespace: $NS`,
// or its test takes a control plane of its own with [Suite.Isolated].
//
// The kinds Widget, Gadget and ClusterWidget of test.example/v1 are there from
// the start. They take any fields and have a status subresource. The garbage
// collector is slow to learn of other CRDs: see [Test.AwaitGarbageCollector].
//
// The test itself acts as the admin. Engines and commands act as [Test.User],
// whose requests the API server records: see [Test.Requests].
//
// Objects are named "Kind/name" or "Kind/namespace/name", and patterns are those
// of [objects.Match]. A method that fails ends the test, so call it from the
// test's own goroutine; [Test.Client] returns errors instead. A failed test shows
// its engines' logs. A panic or a race report from the binary fails the test.
//
// # Environment
//
//	WINDVANE_BINARY    a binary to test, instead of building one
//	WINDVANE_PATIENCE  how long to wait for a condition (default 90s)
//	KUBEBUILDER_ASSETS a folder with etcd, kube-apiserver and kube-controller-manager
package harness
