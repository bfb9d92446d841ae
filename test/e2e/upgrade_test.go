//go:build upgrade

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// lastRelease is the commit of version 0.1.0.
const lastRelease = "51eb2edf933ce638e90631ae60cc56e56fa70199"

// upgrade is a Helm release that runs every example of lastRelease.
type upgrade struct {
	*harness.Test
	t       *testing.T
	release *chartRelease
	// oldSource holds the files of lastRelease, and oldBinary is built from them.
	oldSource, oldBinary string
	// endpoint stands for every host that the examples call.
	endpoint *harness.Endpoint
	// spoke is the identity with which the engine writes to its remote cluster, which is the same cluster.
	spoke controlplane.Identity
	// examples holds the names of the examples.
	examples []string
}

func newUpgrade(t *testing.T) *upgrade {
	t.Helper()
	source, binary, err := build.Release(t.Context(), lastRelease, os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	h := suite.Isolated(t, controlplane.Options{})
	u := &upgrade{
		Test: h, t: t, release: newChartRelease(t, h, "wv", "ops"), oldSource: source, oldBinary: binary,
		endpoint: h.NewEndpoint(),
	}
	u.endpoint.Answer(http.StatusOK, `{"id": "r-7"}`)
	u.spoke, err = h.Cluster.User("spoke", controlplane.Operators)
	h.Must(err)
	files, err := filepath.Glob(filepath.Join(source, "examples", "*", "rule.yaml"))
	h.Must(err)
	for _, file := range files {
		u.examples = append(u.examples, filepath.Base(filepath.Dir(file)))
	}
	return u
}

// writeRules copies the examples of a checkout to the folder rules, and returns the flags that give them to Helm. It
// points their URLs at the endpoint, and makes it night for off-hours.
func (u *upgrade) writeRules(checkout string) (flags string) {
	edits := strings.NewReplacer(
		"https://hooks.example", u.endpoint.URL, "https://dns.example", u.endpoint.URL,
		"https://alerts.example", u.endpoint.URL, "0 19 * * MON-FRI", "* * * * *", "0 7 * * MON-FRI", "0 0 29 2 *",
	)
	for _, name := range u.examples {
		folder := filepath.Join(checkout, "examples", name)
		u.WriteFile("rules/"+name+".yaml", edits.Replace(u.ReadFile(filepath.Join(folder, "rule.yaml"))))
		flags += fmt.Sprintf(" --set-file rules.%s=rules/%[1]s.yaml", name)
		if crds, err := os.ReadFile(filepath.Join(folder, "crds.yaml")); err == nil {
			u.Apply(string(crds))
		}
	}
	return flags
}

// startPod starts a replica of the Deployment as it is now, with the old binary or, if that is empty, the new one.
func (u *upgrade) startPod(binary string) *harness.Engine {
	u.release.binary = binary
	return u.release.startPod()
}

// awaitLeader waits until an engine leads, and has been through all its objects.
func (u *upgrade) awaitLeader(engine *harness.Engine) {
	u.t.Helper()
	u.AwaitAtLeast("leaders", 1, func() int { return int(engine.Metrics().Sum("windvane_leader")) })
	for _, rule := range rulesWithObjects {
		u.AwaitAtLeast("passes of "+rule, 1, func() int { return engine.Passes(rule) })
	}
	u.Settle()
}

// writes returns what the release has written so far, as its ServiceAccount and in its remote cluster. It leaves out
// the ledger and the published status.
func (u *upgrade) writes() (own, remote controlplane.Requests) {
	own, err := u.Cluster.Requests("system:serviceaccount:ops:wv-windvane")
	u.Must(err)
	remote, err = u.Cluster.Requests(u.spoke.Name)
	u.Must(err)
	isOwnState := func(r controlplane.Request) bool {
		return r.Resource == controlplane.StatusConfigMaps || r.Resource == "secrets" && r.Namespace == "ops"
	}
	return own.Writes().Where(func(r controlplane.Request) bool { return !isOwnState(r) }), remote.Writes()
}

// expectWrites asserts that act causes no HTTP request, and one write to each of these objects and to no other. They
// are named as RESOURCE/NAME.
func (u *upgrade) expectWrites(act func(), want ...string) {
	u.t.Helper()
	ownBefore, remoteBefore := u.writes()
	if len(ownBefore) == 0 || len(remoteBefore) == 0 {
		u.t.Fatal("this check cannot fail: the engine's writes have not been recorded")
	}
	u.expectSent(act)
	own, remote := u.writes()
	writes := slices.Concat(own[len(ownBefore):], remote[len(remoteBefore):])
	var got []string
	for _, write := range writes {
		// An annotation raises a Deployment's generation, so its controller writes the status. If that comes between
		// the engine's read and its write, the write's precondition fails, and the engine rightly tries again.
		if name := write.Resource + "/" + write.Name; write.Code != http.StatusConflict || !slices.Contains(want, name) {
			got = append(got, name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		u.t.Errorf("want writes to %v, got %v", want, writes)
	}
}

// handOver stops the leader, and asserts that the next one makes only these writes.
func (u *upgrade) handOver(from, to *harness.Engine, writes ...string) {
	u.t.Helper()
	u.expectWrites(func() {
		from.Stop()
		u.awaitLeader(to)
	}, writes...)
}

// definedCRDs lists the CRDs of the examples' define, each of which the new version writes once.
func definedCRDs() (crds []string) {
	for _, name := range []string{
		"backends.apps", "nodesets.slurm", "passwords.secrets", "releases.apps", "webapps", "works.work",
	} {
		crds = append(crds, "customresourcedefinitions/"+name+".example.com")
	}
	return crds
}

func TestUpgradeFromTheLastRelease(t *testing.T) {
	u := newUpgrade(t)
	const target = " -n ops --instance wv"
	u.release.helm(fmt.Sprintf("helm install wv %s/charts/windvane -n ops --create-namespace "+
		"%s -f <(%s rbac rules --live -o values)", u.oldSource, u.writeRules(u.oldSource), u.oldBinary))
	oldLeader := u.startPod(u.oldBinary)
	u.populate()
	oldStandby := u.startPod(u.oldBinary)
	u.awaitLeader(oldLeader)
	oldImage := u.Field(u.release.ref("Deployment", ""), "spec.template.spec.containers[0].image")

	t.Log("the checks that the changelog begins with pass, and the upgrade itself changes nothing")
	u.Windvane("test", filepath.Join(u.oldSource, "examples")).OK()
	u.release.helm("windvane check rules --live")
	plan := u.release.helm("windvane plan rules" + target)
	if !strings.Contains(plan, fmt.Sprintf("Plan: 0 to create, %d to change, 0 to delete.", len(definedCRDs()))) {
		t.Errorf("the plan is:\n%s", plan)
	}
	var first *harness.Engine
	u.expectWrites(func() {
		u.release.binary = ""
		u.release.helm("helm upgrade wv charts/windvane -n ops --reuse-values")
		first = u.startPod("")
		oldStandby.Stop()
	})
	if image := u.Field(u.release.ref("Deployment", ""), "spec.template.spec.containers[0].image"); image == oldImage {
		t.Errorf("the Deployment still has the image %s, so no Pod is replaced", image)
	}

	t.Log("a new replica takes the lead")
	u.handOver(oldLeader, first, definedCRDs()...)
	u.register("under-new")

	t.Log("an old replica gets it back, as in a rollback, and puts the new one's receipts into its own format")
	oldStandby.Start()
	u.handOver(first, oldStandby, "services/under-new")
	u.register("under-old-again")

	t.Log("the last old replica goes")
	second := u.startPod("")
	u.handOver(oldStandby, second)
	u.register("under-new-again")
	u.release.helm("windvane status --wait --rules rules" + target)

	t.Log("a trigger makes the old receipts and revert records fit for a backup")
	u.expectWrites(func() { u.Windvane("trigger", "service/under-old", "deployment/sleeper", "-n", "$NS").OK() },
		"deployments/sleeper", "services/under-old")
	u.expectNamesItself("Service/under-old", "Deployment/sleeper")

	t.Log("the examples of this version take the objects over, and replace or restart nothing")
	children := u.children()
	u.expectSent(func() {
		u.release.helm("helm upgrade wv charts/windvane -n ops" + u.writeRules(u.Path(".")) +
			" -f <(windvane rbac rules --live -o values) && windvane status --wait --rules rules" + target)
	})
	u.ExpectUntouched(children...)
	u.Expect("Deployment/reloaded", "spec: {template: {metadata: {annotations: null}}}")

	t.Log("what the old version stored serves to clean up")
	u.expectCleanUp()

	t.Log("a rollback to the old release changes no child either")
	children = u.children()
	u.expectSent(func() {
		u.release.binary = u.oldBinary
		u.release.helm("helm rollback wv 1 -n ops")
		last := u.startPod(u.oldBinary)
		second.Stop()
		u.awaitLeader(last)
	})
	u.release.helm(u.oldBinary + " status" + target)
	u.ExpectUntouched(children...)
}
