package ui

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
)

// diffLine is one line of a unified diff. Sign is "+", "-" or " ".
type diffLine struct{ Sign, Text string }

// diffOfTexts compares two texts line by line.
func diffOfTexts(before, after string) (diff []diffLine) {
	const context = 3
	for sign, text := range console.Diff(lines(before), lines(after), context) {
		diff = append(diff, diffLine{Sign: sign, Text: text})
	}
	return diff
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// diffOfFields shows the changed fields of an object as YAML. Package plan has masked their Secret values.
func diffOfFields(changed []plan.Field) (diff []diffLine) {
	for _, field := range changed {
		before, after := fieldYAML(field.Path, field.Before), fieldYAML(field.Path, field.After)
		if before == after { // The values differ only in what is masked.
			diff = slices.Concat(diff, diffOfTexts(before, ""), diffOfTexts("", after))
		} else {
			diff = append(diff, diffOfTexts(before, after)...)
		}
	}
	return diff
}

func fieldYAML(path string, value any) string {
	if value == nil {
		return ""
	}
	text, _ := yaml.Marshal(map[string]any{path: value}) // Every value of an object can be written as YAML.
	return string(text)
}
