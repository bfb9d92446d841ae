package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/yamlnode"
)

// copyAnnotation marks a library as a copy of what one rule uses of it. Only that rule can use the copy, and only from
// the same file. So the texts of several rules can be loaded together, and beside the libraries themselves.
const copyAnnotation = Group + "/copy-for"

// addToRevision makes what the rule uses of its libraries a part of its hashes and of its text.
func (l *linker) addToRevision() error {
	rule := l.rule
	if !rule.spec.Has(sectionUse) {
		return nil
	}
	used, staged := map[string]any{}, map[string]any{}
	for _, k := range l.links {
		used[k.key] = k.usedSpec()
		if code := k.usedCode(); len(code) > 0 {
			staged[k.key] = code
		}
	}
	rule.Revision = revision([]any{rule.spec.Value, used})

	// A change of fields applies at once, and so does the use of a library for nothing else.
	own, _ := stagedPart(rule.spec.Value).(map[string]any)
	delete(own, sectionUse)
	rule.Staged = revision(own)
	if len(staged) > 0 {
		rule.Staged = revision([]any{own, l.own.codeUses, staged})
	}

	var text strings.Builder
	text.WriteString(rule.Text)
	for _, key := range slices.Sorted(maps.Keys(used)) {
		document, err := yamlnode.Marshal(map[string]any{
			"apiVersion": APIVersion,
			"kind":       "Library",
			"metadata":   map[string]any{"name": key, "annotations": map[string]any{copyAnnotation: rule.Name}},
			"spec":       used[key],
		})
		if err != nil {
			return err
		}
		text.WriteString("---\n" + document)
	}
	rule.Text = text.String()
	if len(rule.Text) > MaxFileSize {
		return fmt.Errorf("with what it uses of libraries, the rule is over the limit of %d MiB", MaxFileSize>>20)
	}
	return nil
}

// usedSpec returns the spec of a library that has only what the rule uses.
func (k *link) usedSpec() map[string]any {
	spec := map[string]any{}
	for section, parts := range k.parts {
		spec[section] = parts
	}
	use := maps.Clone(k.codeUses)
	maps.Copy(use, k.fieldUses)
	if len(use) > 0 {
		spec[sectionUse] = use
	}
	return spec
}

// usedCode is usedSpec without what only define uses.
func (k *link) usedCode() map[string]any {
	code := *k
	code.parts, code.fieldUses = maps.Clone(k.parts), nil
	delete(code.parts, sectionFields)
	return code.usedSpec()
}
