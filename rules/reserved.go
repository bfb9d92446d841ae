package rules

import (
	"strings"

	"windvane.dev/windvane/rules/yamlnode"
)

// IsReserved reports whether a label or annotation key belongs to the engine, so that no action may write it.
func IsReserved(key string) bool {
	name, ours := strings.CutPrefix(key, Group+"/")
	return ours && name != "paused" && name != "requested-at"
}

func (a *actionCompiler) refuseReserved(key string, at yamlnode.Cursor) {
	if IsReserved(key) {
		a.Errorf(at, "%s is reserved: of the keys under %s/, an action may write only paused and requested-at", key, Group).
			Suggest("use a prefix of your own")
	}
}

// checkMarks reports a manifest or patch that writes one of the engine's labels or annotations.
func (a *actionCompiler) checkMarks(f *formula) {
	for _, section := range []string{"labels", "annotations"} {
		for _, e := range f.yaml.Get("metadata", section).Pairs() {
			a.refuseReserved(e.Name(), e.Key.At)
		}
		// Keys that come from a var are visible only in the compiled template.
		for _, key := range a.rule.written(f.template, "metadata", section).Keys() {
			a.refuseReserved(key, f.yaml.KeyAt("metadata", section, key))
		}
	}
}
