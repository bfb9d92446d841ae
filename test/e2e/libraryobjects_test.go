package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func libraryIn(namespace, name, spec string) string {
	return strings.Replace(harness.RuleIn(namespace, name, spec), "kind: Rule", "kind: Library", 1)
}

func TestTenantsUseTheirOwnLibrariesAndPublicOnes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithTenants(h, "--log-level", "debug")
	const public = `
public: true
use: [private]
vars: {registry: "${private.host}/public"}
actions:
  elsewhere:
    actions: [{name: c, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: $NS}}}]`
	const user = `use: [images, own]
status: {image: "${images.registry}/${own.name}"}`
	h.Apply(libraryIn("$NS", "private", "vars: {host: one.example}") + libraryIn("$NS", "images", public) +
		libraryIn("$NS-a", "own", "vars: {name: a}") + libraryIn("$NS-b", "own", "public: true\nvars: {name: b}") +
		tenantRule("$NS-a", "w", user) + tenantRule("$NS-b", "w", user))
	for _, tenant := range []string{"a", "b"} {
		h.Widget("$NS-"+tenant+"/w", "")
		h.Await("Widget/$NS-"+tenant+"/w", "status: {image: one.example/public/"+tenant+"}")
	}
	h.AwaitCondition("Library/$NS-a/own", "Ready", "True", "Valid")

	// An edit of a library compiles its users, and no other rule.
	compiled := func() int { return len(engine.LogLines(`"msg":"compiled"`)) }
	before := compiled()
	h.Apply(libraryIn("$NS-a", "own", "vars: {name: new}"))
	h.Await("Widget/$NS-a/w", "status: {image: one.example/public/new}")
	if got := compiled() - before; got != 1 {
		t.Errorf("the edit compiled %d rules", got)
	}
	h.Apply(libraryIn("$NS", "private", "vars: {host: two.example}"))
	h.Await("Widget/$NS-b/w", "status: {image: two.example/public/b}")

	// A broken library leaves its users on their last good text, also after a restart.
	h.Apply(libraryIn("$NS-a", "own", "vrs: {name: a}"))
	h.AwaitObjectState("Library/$NS-a/own", "Invalid")
	h.Expect("Library/$NS-a/own", "status: {errors: [{field: spec.vrs}]}")
	h.AwaitObjectState("Rule/$NS-a/w", "Invalid", "library/$NS-a/own: spec.vrs")
	h.NoWrites(engine.Restart)
	h.SetStatus("Widget/$NS-a/w", "image: other")
	h.Await("Widget/$NS-a/w", "status: {image: two.example/public/new}")

	// A tenant sees no private library, and nobody sees another tenant's. Limits hold for what a library adds.
	includes := "use: [large]\nactions:"
	for i := range 10 {
		includes += fmt.Sprintf("\n  - {name: g%d, include: large.text}", i)
	}
	h.Apply(tenantRule("$NS-b", "spy", "use: [private]") + harness.RuleFor("platform", "use: [own]") +
		tenantRule("$NS-b", "outside", "use: [images]\nactions: [{name: g, include: images.elsewhere}]") +
		libraryIn("$NS-b", "large", "actions: {text: {actions: [{log: "+strings.Repeat("x", 5<<10)+"}]}}") +
		tenantRule("$NS-b", "includes", includes))
	h.AwaitObjectState("Rule/$NS-b/spy", "Invalid", `there is no library "private"`)
	h.AwaitObjectState("Rule/platform", "Invalid", `there is no library "own"`)
	h.AwaitObjectState("Rule/$NS-b/outside", "Invalid", "works only in namespace $NS-b")
	h.AwaitObjectState("Rule/$NS-b/includes", "Invalid", "limit of 32 KiB")
}
