package e2e

import (
	"regexp"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

func TestCreateMakesAChildAndNeverUpdatesIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	foreign := h.Put("ConfigMap/taken", "")
	engine := h.Run(harness.WidgetRule("token", `
actions:
  - name: token
    when: '!object.spec.disabled'
    key: ${object.spec.rotation}
    create:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data:
        token: ${random(24)}
        size: ${object.spec.size}
`))
	h.Reconcile("a", "size: 1, rotation: 1")
	tokens := map[string]bool{}
	expectNewToken := func(child objects.Object) {
		t.Helper()
		token := objects.Field(child, "data.token")
		if !regexp.MustCompile(`^[A-Za-z0-9]{24}$`).MatchString(token) || tokens[token] {
			t.Fatalf("got the token %q after %v", token, tokens)
		}
		tokens[token] = true
	}
	expectNewToken(h.Get("ConfigMap/a"))

	child := h.Patch("ConfigMap/a", `data: {size: edited}`)
	h.Reconcile("a", "size: 2")
	h.NoWrites(engine.Restart)
	h.ExpectUntouched(child)

	h.Delete("ConfigMap/a")
	child = h.AwaitReplaced(child)
	expectNewToken(child)
	h.Expect("ConfigMap/a", `data: {size: "2"}`)

	h.Reconcile("a", "rotation: 2")
	expectNewToken(h.AwaitReplaced(child))

	h.Reconcile("a", "disabled: true")
	h.ExpectAbsent("ConfigMap/a")

	h.Attempt("taken", "rotation: 1", "Conflict", "taken")
	h.ExpectUntouched(foreign)
}
