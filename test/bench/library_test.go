package bench

import (
	"strconv"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// isolationActions has three children, with labels and selectors that are each written out or come from a function.
// A change of the key id in the ConfigMap round causes passes that write nothing, and one of tier rewrites a child.
const isolationActions = `
  - name: config
    when: ROUND.data.id != ""
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}", labels: LABELS}
      data: {message: "${MESSAGE}", image: "REGISTRY/web:${ROUND.data.tier}"}
  - name: budget
    apply:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: "${object.metadata.name}", labels: LABELS}
      spec: {maxUnavailable: 1, selector: {matchLabels: LABELS}}
  - name: policy
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: "${object.metadata.name}", labels: LABELS}
      spec: {podSelector: {matchLabels: LABELS}, policyTypes: [Ingress]}
`

func writtenOutRule() string {
	return harness.Rule("job", roundRule+"\nactions:"+strings.NewReplacer(
		"ROUND", "related.round", "MESSAGE", "object.spec.message", "REGISTRY", "registry.example",
		"LABELS", `{app: "${object.metadata.name}", team: blue}`,
	).Replace(isolationActions))
}

func ruleWithLibrary() string {
	actions := strings.NewReplacer(
		"\n", "\n    ", "ROUND", "round", "MESSAGE", "message", "REGISTRY", "${vars.registry}",
		"LABELS", `"${workload.labels(object.metadata.name)}"`,
	).Replace(isolationActions)
	library := harness.Rule("workload", `
vars: {registry: registry.example, team: blue}
functions:
  labels: {args: [name], value: {app: "${name}", team: "${vars.team}"}}
actions:
  isolate:
    args: [round, message]
    actions:`+actions)
	return harness.Rule("job", roundRule+`
use: [workload]
actions:
  - name: app
    include: workload.isolate
    with: {round: "${related.round}", message: "${object.spec.message}"}
`) + strings.Replace(library, "kind: Rule", "kind: Library", 1)
}

// BenchmarkLibrary compares the CPU time of a rule that uses a library with that of the same rule written out. Each has
// an engine and a namespace on the same control plane, and their rounds alternate.
func BenchmarkLibrary(b *testing.B) {
	workload(b, func() {
		type side struct {
			lab
			engine          *harness.Engine
			idle, rewriting cost
		}
		count, round := size(500), 0
		put := func(l lab, tier int) {
			round++
			l.Put("ConfigMap/round", `data: {id: "`+strconv.Itoa(round)+`", tier: "`+strconv.Itoa(tier)+`"}`)
		}
		start := func(l lab, rule string) *side {
			l.seedWidgets(count)
			put(l, 0)
			s := &side{lab: l, engine: l.engine(rule)}
			s.engine.Start()
			l.awaitRunning(s.engine, 1)
			l.idle(s.engine)
			return s
		}
		pass := func(s *side, tier int) {
			want := s.engine.Passes("job") + count
			put(s.lab, tier)
			s.AwaitAtLeast("passes", want, func() int { return s.engine.Passes("job") })
		}
		first := newLab(b)
		written, library := start(first, writtenOutRule()), start(first.beside(b), ruleWithLibrary())
		const idleRounds = 20
		for tier := 1; tier <= *runs; tier++ {
			for _, s := range []*side{written, library} {
				s.rewriting.measure(s.lab, s.engine, count, func() { pass(s, tier) })
				s.idle.measure(s.lab, s.engine, idleRounds*count, func() {
					for range idleRounds {
						pass(s, tier)
					}
				})
			}
		}
		rows := results.section("A library, over %d parents", count)
		rows.versus("CPU per pass with a write", "ms", library.rewriting.cpu, "written out", written.rewriting.cpu, 1.1)
		rows.versus("CPU per pass with no write", "ms", library.idle.cpu, "written out", written.idle.cpu, 1.1)
	})
}
