package e2e

import (
	"encoding/base64"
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

// bcrypt() gives a placeholder until the engine knows that the child is to be made. None may reach a child, also not
// through a var or a library's function.
func TestCreateWritesRealHashes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Run(harness.WidgetRule("login", `
use: [hashing]
vars:
  hash: ${bcrypt("pass")}
  line: admin:${vars.hash}
actions:
  - name: first
    key: ${object.spec.rotation}
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: first}
      stringData:
        direct: ${bcrypt("pass")}
        called: ${hashing.of("pass")}
        hash: ${vars.hash}
  - name: second
    key: ${object.spec.rotation}
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: second}
      stringData:
        hash: ${vars.hash}
        line: ${vars.line}
`) + `---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: hashing}
spec:
  functions:
    of:
      args: [password]
      value: ${bcrypt(password)}
`)
	seen := map[string]bool{}
	for _, spec := range []string{"rotation: 1", "rotation: 2"} {
		h.Reconcile("a", spec)
		value := func(secret, key string) string {
			text, err := base64.StdEncoding.DecodeString(objects.Field(h.Get("Secret/"+secret), "data."+key))
			h.Must(err)
			return string(text)
		}
		for _, key := range []string{"direct", "called", "hash"} {
			hash := value("first", key)
			if !regexp.MustCompile(`^\$2a\$10\$[./A-Za-z0-9]{53}$`).MatchString(hash) || seen[hash] {
				t.Fatalf("with %s, %s is %q after %v", spec, key, hash, seen)
			}
			seen[hash] = true
		}
		if hash := value("first", "hash"); value("second", "hash") != hash || value("second", "line") != "admin:"+hash {
			t.Fatalf("with %s, the second child does not have the var's value %q", spec, hash)
		}
	}
}
