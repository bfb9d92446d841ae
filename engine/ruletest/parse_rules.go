package ruletest

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// ruleVersion is the rules under test between two changes, with the files that they come from.
type ruleVersion struct {
	files []rules.File
	*catalog.Catalog
}

// current returns the rules as the steps that have been parsed leave them.
func (p *parser) current() ruleVersion { return p.versions[len(p.versions)-1] }

func (v ruleVersion) names() (names []string) {
	for _, rule := range v.Rules {
		names = append(names, rule.Name)
	}
	return names
}

func (v ruleVersion) revisions() map[string]string {
	revisions := map[string]string{}
	for _, rule := range v.Rules {
		revisions[rule.Name] = rule.Revision
	}
	return revisions
}

// replaceRules parses the key rules of a step.
func (p *parser) replaceRules(e yamlnode.Entry) {
	errorCount := len(p.errors)
	files := p.loader.namedFiles(p.test.Position.File, e, p.validator)
	if len(p.errors) > errorCount {
		return
	}
	next := ruleVersion{files: files, Catalog: p.loader.catalog(files)}
	if p.errors = append(p.errors, next.Errors...); len(next.Errors) == 0 {
		p.changeRules(e.Key, next)
		p.versions = append(p.versions, next)
	}
}

// editRules parses the key edit. All its patches make one change, as those of one commit would.
func (p *parser) editRules(e yamlnode.Entry) {
	errorCount := len(p.errors)
	files := p.current().files
	for _, patch := range e.Value.Entries {
		if p.hasType(patch, patch.Name(), "object", "a map") {
			files = p.patchDocument(files, patch)
		}
	}
	if len(p.errors) > errorCount {
		return
	}
	next := ruleVersion{files: files, Catalog: catalog.Load(files...)}
	if errs := p.loader.vet(next.Catalog); len(errs) > 0 {
		p.errorf(e.Key, "after this edit, %s: %s", errs[0].Position, errs[0].Message).Suggest(errs[0].Suggestion)
		return
	}
	if maps.Equal(next.revisions(), p.current().revisions()) {
		p.errorf(e.Key, "this edit changes no rule").Suggest("check that it is under spec, and that its names are in use")
	}
	p.changeRules(e.Key, next)
	p.versions = append(p.versions, next)
}

// patchDocument returns files in which a merge patch has been applied to the rule or library that its key names.
func (p *parser) patchDocument(files []rules.File, patch yamlnode.Entry) []rules.File {
	var editable []string
	for i, file := range files {
		documents, _ := yamlnode.Read(file) // The files have loaded without an error.
		for j, document := range documents {
			if !isEditable(document) {
				continue
			}
			if editable = append(editable, titleOf(document)); titleOf(document) == patch.Name() {
				documents[j].Value = merge.Patch(document.Value, patch.Value.Value.(map[string]any))
				return slices.Concat(files[:i], asObjects(documents), files[i+1:])
			}
		}
	}
	p.errorf(patch.Key, "the files under test have no %s", patch.Name()).
		Suggest(didYouMean(patch.Name(), editable, "write Rule NAME or Library NAME"))
	return files
}

func isEditable(document rules.Document) bool {
	kind := document.Value["kind"]
	return document.Value["apiVersion"] == rules.APIVersion && (kind == "Rule" || kind == "Library")
}

func titleOf(document rules.Document) string {
	return object.TextAt(document.Value, "kind") + " " + object.TextAt(document.Value, "metadata", "name")
}

// asObjects returns a file for each document. Its errors name a field, because an edited document has no lines.
func asObjects(documents []rules.Document) (files []rules.File) {
	for _, document := range documents {
		data, _ := json.Marshal(document.Value) // A value that was read from YAML always marshals.
		files = append(files, rules.File{Name: titleOf(document), Data: data, Object: true})
	}
	return files
}

// revertRules parses the key revert, which undoes the last change that has not been undone.
func (p *parser) revertRules(e yamlnode.Entry) {
	switch last := len(p.versions) - 1; {
	case !e.Value.IsTrue():
	case last == 0:
		p.errorf(e.Key, "there is no change of the rules to revert")
	default:
		p.changeRules(e.Key, p.versions[last-1])
		p.versions = p.versions[:last]
	}
}

// changeRules adds a change from the current rules to others.
func (p *parser) changeRules(at *yamlnode.Node, next ruleVersion) {
	for _, name := range p.current().names() {
		if !slices.Contains(next.names(), name) {
			p.errorf(at, "this would remove or rename the rule %s, which a test cannot do", name)
		}
	}
	p.addCRDs(at, next.Others)
	p.kinds.add(next.Rules, p.test.crds)
	p.step.changes = append(p.step.changes, change{at: at.At.Position(), rules: next.Rules})
}

// addCRDs adds the new CRDs among some documents to those that are installed before the first step.
func (p *parser) addCRDs(at *yamlnode.Node, documents []rules.Document) {
	for _, document := range documents {
		if !openapi.IsCRD(document.Value) {
			continue
		}
		name := object.TextAt(document.Value, "metadata", "name")
		isSame := func(crd map[string]any) bool { return object.TextAt(crd, "metadata", "name") == name }
		if i := slices.IndexFunc(p.test.crds, isSame); i < 0 {
			p.test.crds = append(p.test.crds, document.Value)
		} else if !reflect.DeepEqual(p.test.crds[i]["spec"], document.Value["spec"]) {
			p.errorf(at, "this would change the CustomResourceDefinition %s, which only define can do in a test", name)
		}
	}
}

// commands parses the key rollout, whose values are the words of `windvane rollout`.
func (p *parser) commands(byRule *yamlnode.Node) {
	verbs := map[string]progress.Verb{
		"promote": progress.Promote, "promote --full": progress.PromoteFully, "abort": progress.Abort,
	}
	for _, e := range byRule.Entries {
		p.checkRuleName(e.Key)
		p.checkWord(e, slices.Sorted(maps.Keys(verbs)))
		p.step.changes = append(p.step.changes, change{at: e.Key.At.Position(), rule: e.Name(), verb: verbs[e.Value.Str()]})
	}
}

// states parses the key state. It is called after the step's changes, which may add a rule.
func (p *parser) states(byRule *yamlnode.Node) {
	states := []string{ledger.Running, ledger.RollingOut, ledger.Halted, ledger.Held, ledger.Invalid, ledger.Suspended}
	for _, e := range byRule.Pairs() {
		p.checkRuleName(e.Key)
		p.checkWord(e, states)
		p.step.states = append(p.step.states, stateExpectation{at: e.Key.At.Position(), rule: e.Name(), state: e.Value.Str()})
	}
}

func (p *parser) checkRuleName(key *yamlnode.Node) {
	if names := p.current().names(); !slices.Contains(names, key.Raw) {
		p.errorf(key, "there is no rule %q", key.Raw).
			Suggest(didYouMean(key.Raw, names, "the rules are "+strings.Join(names, ", ")))
	}
}

func (p *parser) checkWord(e yamlnode.Entry, words []string) {
	if !slices.Contains(words, e.Value.Str()) {
		p.errorf(e.Key, "the value for %s must be %s", e.Name(), validate.Enumerate(words, "or"))
	}
}
