package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestPatchOfStringDataSettlesAndIsRepaired(t *testing.T) {
	t.Parallel()
	for verb, action := range map[string]string{
		"patch":     `patch: {stringData: {mode: strict}}`,
		"jsonPatch": `jsonPatch: [{op: add, path: /stringData/mode, value: strict}]`,
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			h.Put("Secret/settings", `stringData: {other: kept}`)
			engine := h.Run(harness.WidgetRule("harden", `
related:
  settings: {apiVersion: v1, kind: Secret, name: settings}
actions:
  - {name: mode, target: related.settings, `+action+`}
`))
			const patched = `data: {mode: c3RyaWN0, other: a2VwdA==}`
			h.Reconcile("a", "")
			h.Expect("Secret/settings", patched)
			h.NoWrites(engine.Restart)

			h.Patch("Secret/settings", `stringData: {mode: lax}`)
			h.Await("Secret/settings", patched)
		})
	}
}

func TestAnEmptyMapInAPatchLeavesWhatIsThere(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/g", `spec: {filled: {theirs: 1}}`)
	engine := h.Run(harness.WidgetRule("mark", `
related:
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: g}
actions:
  - name: mark
    when: object.spec.enabled
    target: related.gadget
    revert: true
    patch: {spec: {size: 1, filled: {}, absent: {}}}
`))
	h.Reconcile("a", "enabled: true")
	h.NoWrites(engine.Restart)

	h.Reconcile("a", "enabled: false")
	h.Expect("Gadget/g", `spec: {size: null, filled: {theirs: 1}, absent: null}`)
}
