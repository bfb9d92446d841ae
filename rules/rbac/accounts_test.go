package rbac_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/rbac"
)

const tenantRule = `
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r, namespace: shop}
spec:
  serviceAccount: shop/worker
  watch: {apiVersion: v1, kind: Service}
  finalizer: {timeout: 1h}
  actions:
    - {name: web, apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}}
    - {name: login, apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}}
`

func deriveTenant(t *testing.T, reader bool) *rbac.Permissions {
	t.Helper()
	set := rules.LoadIn("ops", rules.File{Data: []byte(tenantRule)})
	describe := func(kind schema.GroupVersionKind) (openapi.Info, error) {
		_, info, _ := openapi.Builtin(kind)
		return info, nil
	}
	permissions, err := rbac.Derive(set.Rules, rbac.Options{Describe: describe, Reader: reader})
	if err != nil || len(set.Rules) != 1 {
		t.Fatal(err, set.Errors())
	}
	return permissions
}

func TestTenantRuleDoesAllAsItsAccount(t *testing.T) {
	want := []string{
		"all services get,list,patch",
		"shop serviceaccounts=worker impersonate",
		"shop/worker@shop deployments create,delete,get,list,patch,watch",
		"shop/worker@shop events create",
		"shop/worker@shop secrets create,delete,get,list,patch,watch",
		"shop/worker@shop services get,list,patch,watch",
	}
	if diff := cmp.Diff(want, lines(deriveTenant(t, false).Values())); diff != "" {
		t.Error(diff)
	}
}

func TestReaderGetsNoWriteAndNoSecret(t *testing.T) {
	permissions := deriveTenant(t, true)
	var got []string
	for _, role := range permissions.ReaderManifests("ops", types.NamespacedName{}) {
		for _, rule := range role.Rules {
			got = append(got, strings.Join(slices.Concat([]string{role.Metadata.Namespace}, rule.Resources, rule.Verbs), " "))
		}
	}
	want := []string{
		"ops configmaps get list watch", "ops leases get", "ops libraries rules get list watch",
		"shop pods services get list watch", "shop deployments replicasets get list watch",
		"shop libraries rules get list watch",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(permissions.Notes) != 1 {
		t.Error(diff, permissions.Notes)
	}
}
