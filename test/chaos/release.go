package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const (
	fleetSize  = 6
	maxUnready = 2
)

// release is a revision of the rule "staged", which has a rollout. Its parents are alone in $NS-fleet.
type release struct {
	number int
	// bad makes every pass wait for ever, after it has made a child that names the release.
	bad bool
}

func (r release) text() string {
	return harness.Rule("staged", fmt.Sprintf(`
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-fleet}
deleteLimit: none
rollout: {maxUnready: %d, timeout: 1h, steps: [{percent: 30, pause: 1s}]}
actions:
  - name: main
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-main
      data:
        value: ${object.spec.value}
        release: "%[2]d"
  - name: damage
    when: %[3]v
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-damage-%[2]d
  - wait: %[4]v`, maxUnready, r.number, r.bad, !r.bad))
}

// fleet changes the rule "staged" and its parents, and judges what the rollouts do.
type fleet struct {
	*client
	engine *harness.Engine
	// saved is the release in the rule's file, and lastGood the last one that was not bad.
	saved, lastGood release
	releases        int
	// damaged holds, by the number of a bad release, the parents that it has reached.
	damaged map[string]sets.Set[string]
	// uids holds the UID of each main child, which no rollout may change.
	uids map[string]types.UID
}

func newFleet(c *client, engine *harness.Engine) *fleet {
	f := &fleet{client: c, engine: engine, damaged: map[string]sets.Set[string]{}, uids: map[string]types.UID{}}
	c.h.NewNamespace("fleet")
	for i := range fleetSize {
		f.hotfix(i)
	}
	f.save(release{})
	return f
}

func (f *fleet) save(r release) {
	f.note("save release %+v", r)
	if f.saved = r; !r.bad {
		f.lastGood = r
	}
	f.engine.WriteRule(r.text())
}

func (f *fleet) ship(bad bool) {
	f.releases++
	f.save(release{number: f.releases, bad: bad})
}

func (f *fleet) revert() { f.save(f.lastGood) }

func (f *fleet) hotfix(parent int) {
	f.put(fmt.Sprint("Widget/fleet/app", parent), fmt.Sprintf("spec: {value: v%d}", len(f.journal)))
}

// abort runs as the admin, so that its write does not count as the engine's. It fails if there is no rollout.
func (f *fleet) abort() {
	result := f.engine.Windvane("rollout", "abort", "staged", "--kubeconfig", f.h.Cluster.Admin.Kubeconfig)
	f.note("abort: exit status %d", result.Code)
}

// checkWrite returns an error if a write of the engine takes a bad release too far, or deletes a main child.
func (f *fleet) checkWrite(write controlplane.Request) error {
	if !strings.HasSuffix(write.Namespace, "-fleet") || write.Resource != "configmaps" {
		return nil
	}
	parent, number, isDamage := strings.Cut(write.Name, "-damage-")
	switch {
	case !isDamage && write.Verb == "delete":
		return fmt.Errorf("pruned: %s, by a rollout", write.Name)
	case isDamage && write.Verb != "delete":
		f.damaged[number] = f.damaged[number].Union(sets.New(parent))
		if len(f.damaged[number]) > maxUnready {
			return fmt.Errorf("spread: the bad release %s has reached %v", number, sets.List(f.damaged[number]))
		}
	}
	return nil
}

// judge returns an error unless every parent runs the saved release, which must be good, and nothing else is left.
func (f *fleet) judge() error {
	children, err := f.h.Client.List(f.h.Context(), f.ref("ConfigMap/fleet"), "")
	if err == nil && len(children) != fleetSize {
		err = fmt.Errorf("the fleet has %d children, want %d", len(children), fleetSize)
	}
	for _, child := range children {
		name := child.GetName()
		parent := f.get("Widget/fleet/" + strings.TrimSuffix(name, "-main"))
		if f.uids[name] == "" {
			f.uids[name] = child.GetUID()
		}
		got := objects.Field(child, "data.release") + " " + objects.Field(child, "data.value")
		if parent == nil || got != fmt.Sprint(f.saved.number, " ", objects.Field(parent, "spec.value")) ||
			f.uids[name] != child.GetUID() {
			err = errors.Join(err, fmt.Errorf("wrong: %s has %q and the UID %s", name, got, child.GetUID()))
		}
	}
	return err
}

// changeFleet is the random step for rollouts. It aborts only bad releases, because a good one must end up everywhere.
func changeFleet(t *trial) {
	f, parent := t.fleet, t.random.IntN(fleetSize)
	pick(t,
		func() { f.ship(false) },
		func() { f.ship(true) },
		func() { f.ship(true) },
		f.revert,
		func() { f.hotfix(parent) },
		func() {
			if f.saved.bad {
				f.abort()
			}
		},
	)()
}

// drillRollout ships a bad release and then a good one, and kills the engine before the answer to some of their writes.
func drillRollout(t *trial) {
	var writes atomic.Int64
	writes.Store(int64(t.variant()))
	t.trapAPI("kill -9 after every third write of a rollout", func(r *http.Request) harness.Fault {
		if !isWrite(r) || !strings.Contains(r.URL.Path, "-fleet/") || writes.Add(1)%3 != 0 {
			return nil
		}
		return killBeforeAnswer(t.killAll)
	})
	t.fleet.ship(true)
	t.await("the bad release to reach its limit", func() error {
		if reached := t.fleet.damaged[fmt.Sprint(t.fleet.saved.number)]; len(reached) < maxUnready {
			return fmt.Errorf("it has reached %v", sets.List(reached))
		}
		return nil
	})
	t.letWork()
	t.fleet.ship(false)
	t.converge()
	t.stopFaults()
}
