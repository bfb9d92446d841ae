package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules"
)

func namedRule(name, spec string) string {
	return "---\n" + strings.Replace(document(spec), "name: test", "name: "+name, 1)
}

func ruleFile(documents ...string) rules.File {
	return rules.File{Name: "rule.yaml", Data: []byte(strings.Join(documents, ""))}
}

func TestLoaderCompilesOnlyWhatChanged(t *testing.T) {
	var loader rules.Loader
	a := namedRule("a", "")
	first := loader.Load(ruleFile(a, namedRule("b", "every: 1m"))).Rules
	second := loader.Load(ruleFile(a, namedRule("b", "every: 2m"))).Rules
	if second[0] != first[0] {
		t.Error("the unchanged rule was compiled again")
	}
	if second[1].Revision == first[1].Revision {
		t.Error("the changed rule was not compiled again")
	}
	loader.Load()
	if loader.Load(ruleFile(a)).Rules[0] == first[0] {
		t.Error("the loader kept a rule whose document was gone")
	}
}

func TestLoaderAgreesWithLoad(t *testing.T) {
	describe := func(set *rules.Set) (lines []string) {
		for _, rule := range set.Rules {
			lines = append(lines, fmt.Sprint(rule.Name, rule.Revision, rule.Position, rule.PositionOf("watch")))
		}
		for _, err := range set.Errors() {
			lines = append(lines, err.Rule+err.Error()+err.LineText)
		}
		return lines
	}
	a := namedRule("a", "")
	invalid := namedRule("b", "match: objct")
	var loader rules.Loader
	for i, file := range []rules.File{
		ruleFile(a, invalid),
		ruleFile(a, invalid),
		ruleFile("# Both rules move down.\n", a, invalid),
		ruleFile(invalid, a),
		// The error about a duplicate name must go away with the duplicate.
		ruleFile(a, a),
		ruleFile(a),
	} {
		if diff := cmp.Diff(describe(rules.Load(file)), describe(loader.Load(file))); diff != "" {
			t.Errorf("version %d (-Load +Loader):\n%s", i, diff)
		}
	}
}
