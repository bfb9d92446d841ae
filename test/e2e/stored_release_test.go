package e2e

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

var recordStored = flag.String("record-stored", "",
	"write what this build stores to new fixtures for this version, in place of opening the last ones")

// storedFixture returns the path of a fixture. Between them, the parts "settled" and "unfinished" hold all that a
// version's engine stores.
func storedFixture(version, part string) string {
	return "test/e2e/testdata/stored-" + version + "-" + part + ".yaml"
}

// storedKeysRule stores held deletes, marks with a UID and with adopted managers, and the checkpoint of hooks and
// ticks.
const storedKeysRule = `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: shared}
deleteLimit: 0
every: 24h
related: {list: {apiVersion: v1, kind: ConfigMap, name: list}}
actions:
  - name: key
    forEach: commaList(related.list.data.keys)
    create:
      apiVersion: v1
      kind: Secret
      metadata: {namespace: $NS-far, name: "key-${item}"}
      stringData: {value: "${random(8)}"}
  - name: taken
    adopt: {managers: [helm]}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {a: b}}
hooks: {deleted: [{log: gone}]}`

// storedAppRule stores a rollout with its move records, a history, copies of a library, the marks of a group's items
// and of a shared child, and the receipt of a child with once.
const storedAppRule = `
use: [settings]
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
rollout: {steps: [{selector: env=dev, pause: manual}]}
actions:
  - name: zones
    forEach: object.spec.zones
    actions:
      - name: config
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "${object.metadata.name}-${item}"}
          data: {version: "${settings.version}"}
  - name: common
    shared: true
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: common}}
  - name: welcome
    once: true
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-welcome"}}`

// storedBulkRule stores the time of a first run. An edit of it is stored as a held revision.
const storedBulkRule = `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, selector: bulk, existing: false}
actions:
  - name: copy
    forEach: 1..4
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item}"}}`

// storedTenantRule stores a tenant's entry, finalizer and marks, and the status of a Rule object.
const storedTenantRule = `
serviceAccount: default
use: [settings]
watch: {apiVersion: test.example/v1, kind: Gadget}
actions:
  - name: note
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {version: "${settings.version}"}}
finalizer: {}`

// storedInstance is a storedSite that also serves Rule objects and a tenant.
type storedInstance struct {
	storedSite
	tenant string
}

func newStoredInstance(t *testing.T, name string) storedInstance {
	t.Helper()
	s := storedInstance{storedSite: newStoredSite(suite.Test(t).Neighbour(t, name))}
	s.tenant = s.NewTenant("team")
	s.AwaitRBAC()
	s.engine.ServeObjects("--max-deletes", "3").LeaderElect = true
	return s
}

func (s storedInstance) putSettings(namespace, version string) {
	s.Put("Library/"+namespace+"/settings", "spec: {vars: {version: "+version+"}}")
}

// holdDeletesAndAnEdit leaves the rule keys with held deletes, and the rule bulk with a held revision. It needs the
// ConfigMap shared.
func (s storedInstance) holdDeletesAndAnEdit() {
	s.Put("ConfigMap/list", "data: {keys: 'x,y'}")
	putRules(s.Test, "key-rules", "$INSTANCE", harness.Rule("keys", storedKeysRule))
	s.Await("ConfigMap/taken", "")
	s.Put("ConfigMap/list", "data: {keys: x}")
	s.engine.AwaitState("keys", "Held")

	putRules(s.Test, "bulk-rules", "$INSTANCE", harness.Rule("bulk", storedBulkRule))
	s.engine.AwaitState("bulk", "Running")
	s.Put("ConfigMap/late", "metadata: {labels: {bulk: a}}")
	s.Await("ConfigMap/late-4", "")
	putRules(s.Test, "bulk-rules", "$INSTANCE", harness.Rule("bulk", strings.Replace(storedBulkRule, "1..4", "5..5", 1)))
	s.engine.AwaitState("bulk", "Held")
}

// awaitApproved waits for the effects of approving both holds of holdDeletesAndAnEdit.
func (s storedInstance) awaitApproved() {
	s.AwaitNames("Secret/"+s.far, "", "key-x")
	s.Await("ConfigMap/late-5", "")
	s.AwaitGone("ConfigMap/late-4")
}

func (s storedInstance) populateSettled() {
	s.Put("ConfigMap/early", "metadata: {labels: {bulk: a}}")
	s.Put("ConfigMap/shared", "data: {user: nobody}")
	s.Put("Gadget/dev", "{metadata: {labels: {env: dev}}, spec: {zones: [east, west]}}")
	s.Put("Gadget/prod", "spec: {zones: [east]}")
	s.Put("Gadget/"+s.tenant+"/a", "")
	s.putSettings(s.Namespace, "one")
	s.putSettings(s.tenant, "own")
	s.Apply(harness.RuleIn(s.Namespace, "app", storedAppRule) + harness.RuleIn(s.tenant, "notes", storedTenantRule))
	putRules(s.Test, "rules", "$INSTANCE", storedRule(s.Namespace, s.far))
	s.engine.Start()
	s.Await("ConfigMap/"+s.tenant+"/note", "")

	s.Reconcile("finalized", "size: 2")
	s.Delete("Widget/finalized")
	s.AwaitGone("Widget/finalized")
	s.Reconcile("a", "size: 1")
	s.holdDeletesAndAnEdit()

	s.Await("ConfigMap/prod-welcome", "")
	s.Delete("ConfigMap/prod-welcome")
	s.putSettings(s.Namespace, "two")
	s.engine.AwaitRollout("app", "Paused", 1)
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.engine.AwaitRollout("app", "", 0)
	s.putSettings(s.Namespace, "three")
	s.engine.AwaitRollout("app", "Paused", 1)
	s.Settle()
	s.engine.Stop()
}

// record writes the objects of the instance's namespaces, and any others, to a fixture that must not exist.
func (s storedInstance) record(part string, stored ...objects.Object) {
	file, err := os.OpenFile(s.Path(storedFixture(*recordStored, part)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	s.Must(err)
	stored = append(stored, s.List("ConfigMap", publishedStatus)...)
	for _, namespace := range []string{s.Namespace, s.far, s.tenant} {
		for _, kind := range []string{"Widget", "Gadget", "Deployment", "Rule", "Library", "Secret", "ConfigMap", "Lease"} {
			stored = append(stored, s.List(kind+"/"+namespace, "")...)
		}
	}
	text := "# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.\n"
	for _, object := range stored {
		object.SetResourceVersion("")
		document, err := yaml.Marshal(object.Object)
		s.Must(err)
		text += "---\n" + string(document)
	}
	_, err = file.WriteString(text)
	s.Must(err)
	s.Must(file.Close())
}

// expectStates asserts the states that the fixture's rules were left in.
func (s storedInstance) expectStates() {
	for rule, state := range map[string]string{
		"site": "Running", "keys": "Held", "bulk": "Held", "app": "RollingOut", s.tenant + "/notes": "Running",
	} {
		s.engine.AwaitState(rule, state)
	}
	s.engine.AwaitRollout("app", "Paused", 1)
}

// firstTick returns the time from which the checkpoint on the Lease counts the ticks of the rule keys.
func (s storedInstance) firstTick() string {
	checkpoint := s.Get("Lease/windvane.$INSTANCE").GetAnnotations()["windvane.dev/checkpoint"]
	return regexp.MustCompile(`"since":\d+`).FindString(checkpoint)
}

func TestStoredFixtureOfAReleaseIsTakenUpWithNoWrite(t *testing.T) {
	t.Parallel()
	s := newStoredInstance(t, "release")
	if *recordStored != "" {
		s.populateSettled()
		s.record("settled")
		return
	}
	s.load(storedFixture("0.2.0", "settled"))

	t.Log("with no engine, a reader gets the published status, and an administrator the history")
	s.Grant("reader", `{apiGroups: [""], resources: [configmaps], verbs: [list]}`)
	s.engine.Windvane("status", "--kubeconfig", s.ServiceAccount("reader").Kubeconfig).Exits(1).
		Prints("RollingOut", "Held", s.tenant+"/notes")
	s.engine.Windvane("history", "app").OK().Prints("candidate", "stable", "replaced")
	s.engine.Windvane("history", "app", "--diff").OK().Prints("-    version: two", "+    version: three")

	t.Log("an engine starts with no write and no request, and goes on from the checkpoint")
	firstTick := s.firstTick()
	s.expectQuietStart()
	s.expectStates()
	s.endpoint.ExpectCalls()
	s.engine.Stop()
	if got := s.firstTick(); got != firstTick || got == "" {
		t.Errorf("the ticks counted from %s, and now do from %s", firstTick, got)
	}
	s.engine.Start()

	t.Log("the holds can be approved")
	s.engine.Windvane("approve", "keys", "--yes").OK().Prints("key-y")
	s.engine.Windvane("approve", "bulk", "--yes").OK()
	s.awaitApproved()

	t.Log("the rollout ends, and makes no child with once again")
	s.Expect("ConfigMap/dev-east", "data: {version: three}")
	s.Expect("ConfigMap/prod-east", "data: {version: two}")
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.Await("ConfigMap/prod-east", "data: {version: three}")
	s.engine.AwaitState("app", "Running")
	s.Settle()
	s.ExpectAbsent("ConfigMap/prod-welcome", "ConfigMap/early-5")

	t.Log("the marks verify, so the children of a group, a shared child and a tenant's child are pruned")
	s.Patch("Gadget/dev", "spec: {zones: [east]}")
	s.AwaitGone("ConfigMap/dev-west")
	s.Delete("Gadget/dev")
	s.Delete("Gadget/prod")
	s.AwaitGone("ConfigMap/common")
	s.Delete("Gadget/" + s.tenant + "/a")
	s.AwaitGone("Gadget/" + s.tenant + "/a")
	s.ExpectAbsent("ConfigMap/" + s.tenant + "/note")
	s.expectCleanUp(t, 0)
}
