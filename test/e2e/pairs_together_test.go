package e2e

import (
	"fmt"
	"slices"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// kitLibrary has a child of each kind of lifetime. It lacks the value of its last key.
const kitLibrary = `
actions:
  part:
    args: [part]
    actions:
      - name: seed
        once: true
        create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${part}-seed"}}
      - name: common
        shared: true
        apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "common-${part}"}, data: {release: "${vars.release}"}}
      - name: own
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${object.metadata.name}-${part}"}
          data: {release: "${vars.release}"}
vars:
  release: `

// kitRule lacks the namespace of its watch.
const kitRule = `
use: [kit]
watch: {apiVersion: test.example/v1, kind: Widget, namespace: %s, selector: tier=gold, existing: false}
related:
  input: {apiVersion: v1, kind: ConfigMap, name: input}
rollout: {steps: [{selector: id=w0, pause: manual}]}
actions:
  - name: parts
    forEach: split(related.input.data.parts ?? "", ",")
    when: item != ""
    include: kit.part
    with: {part: "${item}"}
`

// installation is two replicas that run kitRule in a namespace.
type installation struct {
	*harness.Test
	namespace, rule string
	leader, standby *harness.Engine
	// ship gives the engine the rule, and the library with a release.
	ship func(release string)
}

func (in *installation) ref(kind, name string) string { return kind + "/" + in.namespace + "/" + name }

func (in *installation) children() []objects.Object { return in.List("ConfigMap/"+in.namespace, ours) }

// failOver hands the Lease to the standby, and asserts that no child changes.
func (in *installation) failOver() {
	in.Settle()
	before := in.children()
	in.leader.Stop()
	in.AwaitAtLeast("a pass of the new leader", 1, func() int { return in.standby.Passes(in.rule) })
	in.leader.Start()
	in.leader, in.standby = in.standby, in.leader
	in.Settle()
	in.ExpectUntouched(before...)
}

func TestFeaturesTogetherForATenant(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	in := &installation{Test: h, namespace: h.NewTenant("a"), rule: h.Expand("$NS-a/r")}
	h.AwaitRBAC()
	start := func() *harness.Engine {
		engine := h.NewEngine().ServeObjects("--max-deletes", "2")
		engine.LeaderElect = true
		engine.Start()
		return engine
	}
	in.ship = func(release string) {
		h.Apply(libraryIn("$NS", "kit", "public: true"+kitLibrary+release) +
			harness.RuleIn("$NS-a", "r", "serviceAccount: default"+fmt.Sprintf(kitRule, "$NS-a")))
	}
	h.InstallRuleCRDs()
	in.playTogether(start)
}

func TestFeaturesTogetherUnderHelm(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	in := &installation{Test: h, namespace: h.NewNamespace("work"), rule: "r"}
	h.WriteFile("crd.yaml", objects.CRD("test.example", "Widget", "Namespaced"))
	h.WriteFile("r.yaml", harness.Rule("r", fmt.Sprintf(kitRule, in.namespace)))
	in.ship = func(release string) {
		h.WriteFile("kit.yaml", libraryOf("kit", kitLibrary+release))
		r.helm(`helm upgrade --install $INSTANCE charts/windvane -n $NS --set maxDeletes=2 \
			-f <(windvane rbac r.yaml kit.yaml crd.yaml -o values) --set-file rules.r=r.yaml,libraries.kit=kit.yaml`)
		h.AwaitRBAC()
	}
	in.playTogether(r.startPod)
}

// playedTogether is the features that playTogether uses, by their names in pairedFeatures.
const playedTogether = "guard rollout libraries groups shared once existing restore selectors failover"

// playTogether leads the rule through a rollout, during which everything else happens. start starts a replica.
func (in *installation) playTogether(start func() *harness.Engine) {
	const widgets = 4
	in.Put(in.ref("ConfigMap", "input"), "data: {parts: a}")
	in.Put(in.ref("Widget", "old"), "metadata: {labels: {tier: gold, id: w0}}")
	in.ship("one")
	in.leader = start()
	in.leader.AwaitState(in.rule, "Running")
	in.User = in.leader.User
	awaitWatches(in.Test, "widgets", "tier=gold|")
	in.standby = start()
	label := func(tier string) {
		for i := range widgets {
			in.Put(in.ref("Widget", fmt.Sprint("w", i)), fmt.Sprintf("metadata: {labels: {tier: %s, id: w%d}}", tier, i))
		}
	}
	label("gold")
	// The seeds of w0, which moves first, and of w1 are deleted once they have been made.
	const names = "common-a w0-a w1-a w2-a w2-a-seed w3-a w3-a-seed"
	in.AwaitNames("ConfigMap/"+in.namespace, ours, names, "w0-a-seed w1-a-seed")
	in.Delete(in.ref("ConfigMap", "w0-a-seed"))
	in.Delete(in.ref("ConfigMap", "w1-a-seed"))
	expectMoved := func() {
		in.leader.AwaitRollout(in.rule, "Paused", 1)
		in.leader.AwaitState(in.rule, "RollingOut")
		in.Settle()
		in.AwaitNames("ConfigMap/"+in.namespace, ours, names)
		for name, release := range map[string]string{"w0-a": "two", "w1-a": "one", "common-a": "one"} {
			in.Expect(in.ref("ConfigMap", name), "data: {release: "+release+"}")
		}
	}

	// An edit of the library is staged.
	in.ship("two")
	expectMoved()

	// An input loses its key. The hold outlasts a failover and an upgrade that changes nothing.
	children := in.children()
	in.Put(in.ref("ConfigMap", "input"), "data: {prats: a}")
	in.leader.AwaitState(in.rule, "Held")
	in.failOver()
	in.ship("two")
	in.leader.AwaitState(in.rule, "Held")
	in.Put(in.ref("ConfigMap", "input"), "data: {parts: a}")
	expectMoved()
	in.ExpectKept(children...)

	// While no engine runs, the namespace is restored. A script then takes all objects out of the selector.
	in.standby.Stop()
	in.leader.Stop()
	backup := slices.Concat(in.children(), in.List("Widget/"+in.namespace, "tier=gold")[1:])
	lose(in.Test, backup...)
	children = velero.restore(in.Test, backup...)[:len(children)]
	in.leader.Start()
	expectMoved()
	in.leader.Stop()
	label("glod")
	in.leader.Start()
	in.leader.AwaitState(in.rule, "Held")
	label("gold")
	expectMoved()

	in.leader.Windvane("rollout", "promote", in.rule).OK()
	in.leader.AwaitState(in.rule, "Running")
	for _, name := range []string{"w1-a", "common-a"} {
		in.Await(in.ref("ConfigMap", name), "data: {release: two}")
	}
	in.AwaitNames("ConfigMap/"+in.namespace, ours, names)
	in.ExpectKept(children...)
	in.Expect(in.ref("Widget", "old"), "metadata: {annotations: null}")
}
