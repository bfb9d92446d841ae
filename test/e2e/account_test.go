package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func TestServiceAccountBoundsWhatARuleReadsAndDoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	account := h.ServiceAccount("limited")
	var permissions []string
	grant := func(group, resources, verbs string) {
		permissions = append(permissions, `{apiGroups: ["`+group+`"], resources: [`+resources+`], verbs: [`+verbs+`]}`)
		h.Grant("limited", permissions...)
	}
	grant("test.example", "widgets", "get, list, watch")
	grant("test.example", "widgets/status", "patch")
	grant("", "configmaps", "get, list, watch")
	h.Put("Gadget/private", `spec: {value: classified}`)
	const copies = `
related:
  private: {apiVersion: test.example/v1, kind: Gadget, name: private}
actions:
  - name: copy
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: "${related.private.spec}"
`
	engine := h.Run(harness.RuleFor("trusted", copies))
	h.Reconcile("trusted", "")

	// The engine itself has the Gadget cached and may write ConfigMaps. Neither may benefit the rule that impersonates
	// the ServiceAccount.
	h.Widget("limited", "")
	engine.WriteRule(harness.RuleFor("limited", "serviceAccount: $NS/limited\nfinalizer: {}"+copies))
	engine.AwaitStatus("limited", func(s harness.RuleStatus) bool {
		return s.State == "Forbidden" && strings.Contains(s.Message, "gadgets")
	})
	h.Settle()
	if asked := h.Requests().Resource("configmaps").Named("limited"); len(asked) > 0 {
		t.Fatalf("the rule got as far as its child: %v", asked)
	}

	grant("test.example", "gadgets", "get, list, watch")
	h.AwaitResult("Widget/limited", "Failed", "forbidden", account.Name)
	h.ExpectAbsent("ConfigMap/limited")

	grant("", "configmaps", "create, patch, delete")
	h.Await("ConfigMap/limited", `data: {value: classified}`)
	h.Expect("Widget/limited", `metadata: {finalizers: [limited.$INSTANCE.windvane.dev/finalizer]}`)
	h.Delete("Widget/limited")
	h.AwaitGone("Widget/limited")
	h.Settle()

	// The engine writes the finalizer as itself, and impersonates the ServiceAccount for every other write.
	wrong := h.Requests().Writes().Named("limited").Where(func(r controlplane.Request) bool {
		return (r.As == account.Name) == (r.Resource == "widgets")
	})
	if len(wrong) > 0 {
		t.Errorf("these were made as the wrong user: %v", wrong)
	}
}
