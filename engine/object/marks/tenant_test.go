package marks_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/object/marks"
)

func TestNamesOfTenantRulesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 62)
	seen := map[string]string{}
	for _, instance := range []string{"a", "a.a", "a.a.a", strings.Repeat("i", marks.MaxInstanceName)} {
		for _, rule := range []string{"a", long + "1", "a/a", "a/b", "b/a", long + "1/" + long, long + "2/" + long} {
			for _, name := range checkedNames(t, instance, rule) {
				if other, taken := seen[name]; taken {
					t.Errorf("%s of %s and %s both have %s", rule, instance, other, name)
				}
				seen[name] = rule + " of " + instance
			}
		}
	}
}

// checkedNames returns the finalizer and the field managers of a rule, after it has checked each.
func checkedNames(t *testing.T, instance, rule string) []string {
	finalizer := marks.Finalizer(instance, rule)
	if problems := validation.IsQualifiedName(finalizer); problems != nil {
		t.Errorf("%s: %v", finalizer, problems)
	}
	if got, _ := marks.FinalizerInstance(finalizer, rule); got != instance {
		t.Errorf("%s is of the instance %q", finalizer, got)
	}
	if want := instance == "a" && strings.HasPrefix(rule, "a/"); marks.IsTenantFinalizer(finalizer, "a", "a") != want {
		t.Errorf("%s is a finalizer of the tenant a of the instance a: want %v", finalizer, want)
	}
	status := marks.StatusManager(instance, rule)
	if _, taken := marks.StatusInstance(status, "a"); taken != (rule == "a") || len(status) > 128 {
		t.Errorf("%s is too long, or is mistaken for the manager of another rule", status)
	}
	return []string{finalizer, status, marks.PatchManager(instance, rule)}
}
