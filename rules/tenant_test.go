package rules_test

import (
	"testing"

	"windvane.dev/windvane/rules"
)

func ruleOfNamespace(namespace, name, more string) rules.File {
	return rules.File{Name: namespace + "-" + name, Data: []byte(`
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: ` + name + `, namespace: ` + namespace + `}
spec:
  serviceAccount: rules
  watch: {apiVersion: v1, kind: Pod}
  ` + more)}
}

func TestAnEditCompilesOnlyThatTenantRule(t *testing.T) {
	loader := rules.InstanceLoader{Namespace: "home"}
	files := []rules.File{
		ruleOfNamespace("home", "r", ""), ruleOfNamespace("a", "r", ""), ruleOfNamespace("a", "s", "formerly: q"),
		ruleOfNamespace("b", "r", ""),
	}
	before := loader.Load(files...)
	files[1] = ruleOfNamespace("a", "r", "every: 1h")
	after := loader.Load(files...)
	if len(after.Rules) != len(files) {
		t.Fatal(after.Errors())
	}
	for i, name := range []string{"r", "a/r", "a/s", "b/r"} {
		if rule := after.Rules[i]; rule.Name != name || (rule == before.Rules[i]) != (name != "a/r") {
			t.Errorf("rule %d is %s, and is reused: %v", i, rule.Name, rule == before.Rules[i])
		}
	}
	if formerly := after.Rules[2].Formerly; formerly != "a/q" {
		t.Errorf("formerly is %s", formerly)
	}
}

func TestTheStoredTextOfATenantRuleStaysConfined(t *testing.T) {
	file := ruleOfNamespace("a", "r", "")
	if rule := rules.LoadStored("a/r", file); rule.Name != "a/r" || len(rule.Watch[0].Namespaces) != 1 {
		t.Errorf("got %s, which watches %v", rule.Name, rule.Watch[0].Namespaces)
	}
	if rule := rules.LoadStored("b/r", file); rule != nil {
		t.Error("the text of one tenant loads as the rule of another")
	}
	if rule := rules.LoadStored("r", file); rule.Tenant() != "" {
		t.Errorf("the namespace of a platform rule makes it %s", rule.Name)
	}
}
