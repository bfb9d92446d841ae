package harness

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/objects"
)

// InstallRuleCRDs applies the CRDs of Rule and Library, as `windvane schema -o crds` prints them.
func (h *Test) InstallRuleCRDs() {
	h.t.Helper()
	h.Apply(h.Windvane("schema", "-o", "crds").OK().Stdout)
}

// ServeObjects makes an engine that has not started read the Rule objects of $NS and of the test's tenants.
func (e *Engine) ServeObjects(flags ...string) *Engine {
	e.h.t.Helper()
	e.h.InstallRuleCRDs()
	e.Flags = append(append(e.Flags, "--rule-objects", "--tenants", "tenant-of=$NS"), flags...)
	return e
}

// NewTenant makes the namespace $NS-suffix, which [Engine.ServeObjects] selects, and returns its name. Its account
// "default" is bound to cluster-admin within it. Call [Test.AwaitRBAC] before relying on that.
func (h *Test) NewTenant(suffix string) string {
	h.t.Helper()
	namespace := h.NewNamespace(suffix, "tenant-of: $NS")
	h.Put("RoleBinding/"+namespace+"/rules",
		"{roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default}]}")
	return namespace
}

// RuleIn is like [Rule], for an object of a namespace.
func RuleIn(namespace, name, spec string) string {
	return strings.Replace(Rule(name, spec), "metadata:\n", "metadata:\n  namespace: "+namespace+"\n", 1)
}

// AwaitObjectState waits until the status of a Rule or Library object is about its present generation, has this state,
// and has these texts in its message.
func (h *Test) AwaitObjectState(ref, state string, texts ...string) objects.Object {
	h.t.Helper()
	return h.AwaitThat(ref, func(object objects.Object) error {
		observed := objects.Field(object, "status.observedGeneration") == objects.Field(object, "metadata.generation")
		if !observed || objects.Field(object, "status.state") != state {
			return fmt.Errorf("want the state %s for this generation", state)
		}
		for _, text := range texts {
			if !strings.Contains(objects.Field(object, "status.message"), h.Expand(text)) {
				return fmt.Errorf("want %q in the message", h.Expand(text))
			}
		}
		return nil
	})
}
