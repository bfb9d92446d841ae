// Package harness provides the helpers for end-to-end tests, which run the windvane binary against a real control
// plane.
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
// [WidgetRule] and [Test.Reconcile] cover the usual case: run a rule that watches Widgets, edit a Widget, and wait for
// the resulting pass.
//
// # What a test gets
//
// Tests share one control plane. Each has its own namespace, instance name, API group and user, which replace $NS,
// $INSTANCE, $GROUP and $USERNAME in any text or argument. Objects are not cleaned up after a test, so a rule must set
// `namespace: $NS`, unless its test uses [Suite.Isolated].
//
// The kinds Widget, Gadget and ClusterWidget of test.example/v1 are always installed. They accept any fields and have a
// status subresource. The garbage collector is slow to discover other CRDs: see [Test.AwaitGarbageCollector].
//
// The test itself acts as the admin. Engines and commands act as [Workspace.User], whose requests are read from the API
// server's audit log: see [Test.Requests].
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
//	WINDVANE_HELM      a helm binary to use, instead of building Helm 4
//	KUBEBUILDER_ASSETS a folder with etcd, kube-apiserver and kube-controller-manager
package harness
