package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// lossesRule keeps a ConfigMap for each Widget. A wait action before it blocks the pass once the ConfigMap "gate"
// exists.
func lossesRule(options, rest string) string {
	return harness.Rule("r", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  gate: {apiVersion: v1, kind: ConfigMap, name: gate, optional: true}
  missing: {apiVersion: v1, kind: ConfigMap, name: missing}
  spares: {apiVersion: v1, kind: ConfigMap, selector: spare}
actions:
  - wait: related.gate == nil
  - {name: config,
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "r-${object.metadata.name}"}, data: {stamp: one}},
    `+options+`}
`+rest)
}

func TestLossesThatAPassCannotShow(t *testing.T) {
	t.Parallel()
	base := lossesRule("", "")
	restamp := func(rule string) string { return strings.Replace(rule, "stamp: one", "stamp: two", 1) }
	dropped, _, _ := strings.Cut(base, "    - {name: config")
	const list = "  - {name: list, http: {url: ENDPOINT, save: response.json}}\n"
	for name, c := range map[string]struct {
		good, edit string
		// open means that the wait action does not block. count is the number of deletions that the Held message
		// reports, or zero if the edit is not Held.
		open  bool
		count int
	}{
		"content":              {good: base, edit: restamp(base)},
		"content beside a key": {good: lossesRule("key: a", ""), edit: restamp(lossesRule("key: a", ""))},
		"when":                 {good: base, edit: lossesRule("when: 'object.spec.size > 100'", ""), count: 4},
		"when of withParent": {
			good: lossesRule("reclaim: withParent", ""),
			edit: lossesRule("reclaim: withParent, when: 'false'", ""),
		},
		"dropped action": {good: base, edit: dropped, count: 4},
		"key":            {good: lossesRule("key: a", ""), edit: lossesRule("key: b", ""), count: 4},
		"key of withParent": {
			good:  lossesRule("reclaim: withParent, key: a", ""),
			edit:  lossesRule("reclaim: withParent, key: b", ""),
			count: 4,
		},
		"key that cannot render": {
			good:  lossesRule("key: a", ""),
			edit:  lossesRule("key: '${related.missing.data.k}'", ""),
			count: 4,
		},
		"recreate": {
			good:  lossesRule("recreate: true", ""),
			edit:  restamp(lossesRule("recreate: true", "")),
			count: 4,
		},
		"recreate of a label": {
			good: lossesRule("recreate: true", ""),
			edit: strings.Replace(lossesRule("recreate: true", ""), `{name: "r-`, `{labels: {a: b}, name: "r-`, 1),
		},
		"delete": {good: base, edit: lossesRule("", "  - delete: related.spares"), count: 5},
		"delete of nothing": {
			good: base,
			edit: lossesRule("", "  - {delete: object, when: 'object.spec.size > 100'}"),
		},
		"delete by an answer": {
			good:  base,
			edit:  lossesRule("", list+"  - delete: filter(related.spares, .metadata.name not in actions.list)"),
			open:  true,
			count: 5,
		},
		"delete by a timed hook": {
			good:  base,
			edit:  lossesRule("", "every: 1s\nhooks: {generic: [{delete: object}]}"),
			open:  true,
			count: 4,
		},
		"match that waits": {
			good:  base,
			edit:  lossesRule("", "match: related.missing.data.k == 'v'"),
			open:  true,
			count: 4,
		},
		"match that fails": {
			good:  base,
			edit:  lossesRule("", "match: object.spec.none > 1"),
			open:  true,
			count: 4,
		},
		"finalizer": {
			good:  lossesRule("reclaim: keep", "finalizer: {}"),
			edit:  lossesRule("reclaim: keep", "finalizer: {}\nmatch: 'false'"),
			count: 4,
		},
		"finalizer that waits": {
			good:  lossesRule("", "finalizer: {}"),
			edit:  lossesRule("", "finalizer: {actions: [{wait: 'false'}]}\nmatch: 'false'"),
			count: 8,
		},
		"suspension of a bad one": {good: base, edit: lossesRule("", "match: 'false'\nsuspend: true")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, engine := heldSetUp(t, c.good)
			kept := h.AwaitNames("ConfigMap", "windvane.dev/instance", "r-a r-b r-c r-d")
			for i := range 5 {
				kept = append(kept, h.Put(fmt.Sprint("ConfigMap/spare", i), "metadata: {labels: {spare: 'yes'}}"))
			}
			if !c.open {
				h.Put("ConfigMap/gate", "data: {}")
			}
			h.Settle()
			before := engine.AwaitState("r", "Running").Revision
			endpoint := h.NewEndpoint()
			engine.WriteRule(strings.Replace(c.edit, "ENDPOINT", endpoint.URL, 1))
			status := engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Revision != before })
			held := status.State == "Held" && strings.Contains(status.Message, fmt.Sprintf(" %d objects", c.count))
			runs := status.State == "Running" || status.State == "Suspended"
			if c.count > 0 && !held || c.count == 0 && !runs {
				t.Errorf("want %d losses: %+v", c.count, status)
			}
			h.Settle()
			h.ExpectKept(kept...)
			if calls := endpoint.Calls(); len(calls) > 0 {
				t.Errorf("a held revision sent %v", calls)
			}
			h.AwaitNames("Widget", "", "a b c d")
		})
	}
}

// An edit that fixes a stuck finalizer must not be Held because of objects that users have already deleted.
func TestLossesLeaveOutWhatUsersHaveDeleted(t *testing.T) {
	t.Parallel()
	h, engine := heldSetUp(t, lossesRule("", "finalizer: {actions: [{wait: 'false'}]}"))
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "r-a r-b r-c r-d")
	for _, name := range []string{"a", "b", "c", "d"} {
		h.Delete("Widget/" + name)
	}
	engine.Load(lossesRule("", "finalizer: {}"))
	h.AwaitNames("Widget", "")
}

func TestLossesAreNotCountedLowBehindAnUnreachableCluster(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	spoke := h.Neighbour(t, h.Namespace+"-spoke")
	h.Put("Secret/spoke", fmt.Sprintf("stringData: {value: %q}", h.ReadFile(spoke.User.Kubeconfig)))
	good := lossesRule("cluster: spoke", "")
	h.Widget("a", "spec: {size: 1}")
	engine := h.Run(good)
	h.Await("ConfigMap/r-a", "")
	h.Delete("Secret/spoke")
	engine.Restart()

	engine.Load(strings.Replace(good, "stamp: one", "stamp: two", 1))
	edit := lossesRule("cluster: spoke, when: 'false'", "")
	engine.WriteRule(edit)
	status := engine.AwaitStatus("r", func(s harness.RuleStatus) bool {
		return strings.Contains(s.Message, "cannot tell")
	})
	engine.WriteRule(heldApproved(edit, status.Revision))
	engine.AwaitState("r", "Running")
}
