package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// platformTeam runs the Apps of examples/platform on two replicas, and kills the leader in the middle of rollouts.
type platformTeam struct {
	*harness.Test
	t        *testing.T
	replicas []*harness.Engine
	// doomed has a channel for each replica, which is signalled when the answer to one of its writes is withheld.
	doomed []chan struct{}
	// killEvery is after how many writes for Apps a leader is killed before it gets the answer. Zero means never.
	killEvery, writes atomic.Int64
	kills             int
}

const (
	goodAgent = "agent:1.4.0"
	// inlineAction is an action of the App rule that the test later moves into the library.
	inlineAction = `{name: token, create: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, ` +
		`stringData: {token: "${random(16)}"}}}`
)

// write saves the example with an image for the agent, and with edits, which are pairs of an old and a new text.
func (p *platformTeam) write(agent string, edits ...string) {
	p.replicas[0].WriteFile("platform.yaml", p.text(agent, edits...))
}

func (p *platformTeam) text(agent string, edits ...string) string {
	edits = append(edits, goodAgent, agent, "platform.example.com", "$GROUP", "pause: 30m", "pause: 1s",
		"pause: manual", "pause: 1s", "    - name: network\n", "    - "+inlineAction+"\n    - name: network\n")
	var texts []string
	for _, file := range []string{"settings.yaml", "workload.yaml", "app.yaml", "worker.yaml", "crontask.yaml"} {
		texts = append(texts, referenceFile(p.Test, "platform/"+file))
	}
	return strings.NewReplacer(edits...).Replace(strings.Join(texts, "---\n"))
}

func (p *platformTeam) addReplica() {
	proxy, replica := p.NewProxy(), p.NewEngine()
	p.replicas = append(p.replicas, replica)
	replica.User, replica.Rules, replica.LeaderElect = proxy.User, p.replicas[0].Rules, true
	replica.Flags = []string{"--namespaces", "$NS"}
	killed := make(chan struct{}, 1)
	proxy.Inject(func(r *http.Request) harness.Fault {
		forApp, every := r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/app-"), p.killEvery.Load()
		if !forApp || every == 0 || p.writes.Add(1)%every != 0 {
			return nil
		}
		return harness.AfterWrite(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			select {
			case killed <- struct{}{}:
			default:
			}
			<-r.Context().Done()
		})
	})
	p.doomed = append(p.doomed, killed)
}

// await polls a check. Meanwhile it kills each replica that waits for an answer which will not come, ends its Lease so
// that the other takes over, and starts it again.
func (p *platformTeam) await(what string, check func() error) {
	p.t.Helper()
	p.Eventually(what, func() error {
		for i, replica := range p.replicas {
			select {
			case <-p.doomed[i]:
				replica.Kill()
				p.kills++
				p.Patch("Lease/windvane.$INSTANCE", `spec: {holderIdentity: ""}`)
				replica.Launch()
			default:
			}
		}
		return check()
	})
}

// agents returns the names of the Deployments whose agent has an image with this text.
func (p *platformTeam) agents(text string) (names []string) {
	for _, deployment := range p.List("Deployment", "") {
		if strings.Contains(objects.ImagesOf(deployment), text) {
			names = append(names, deployment.GetName())
		}
	}
	return names
}

func (p *platformTeam) awaitAgents(text string, count int) {
	p.t.Helper()
	p.await(text, func() error {
		if found := len(p.agents(text)); found != count {
			time.Sleep(200 * time.Millisecond) // Each poll lists all Deployments.
			return fmt.Errorf("%d Deployments have it, want %d", found, count)
		}
		return nil
	})
}

func (p *platformTeam) childUIDs() (uids []types.UID) {
	kinds := []string{"Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget", "NetworkPolicy", "Secret"}
	for _, kind := range kinds {
		for _, child := range p.List(kind, "windvane.dev/instance") {
			uids = append(uids, child.GetUID())
		}
	}
	return uids
}

// WINDVANE_APPS is the number of Apps.
func TestPlatformSurvivesABadImage(t *testing.T) {
	t.Parallel()
	const maxUnready = 5
	apps, err := strconv.Atoi(cmp.Or(os.Getenv("WINDVANE_APPS"), "24"))
	p := &platformTeam{Test: suite.Test(t).Allowing(time.Duration(apps) * time.Second), t: t}
	p.Must(err)
	deployments := p.RunDeployments()
	p.addReplica()
	p.addReplica()
	p.write(goodAgent)
	for _, replica := range p.replicas {
		replica.Start()
	}
	engine := p.replicas[0]
	p.AwaitKind("App")
	for i := range apps {
		env := map[bool]string{true: "staging", false: "production"}[i%4 == 0]
		p.Put(fmt.Sprint("App/app-", i), "{metadata: {labels: {env: "+env+"}}, spec: {image: web}}")
	}
	p.awaitAgents(goodAgent, apps)
	p.Settle()
	before := p.childUIDs()
	if len(before) != 6*apps {
		t.Fatalf("%d Apps have %d children", apps, len(before))
	}

	plan := engine.Windvane("plan", p.WriteFile("edit.yaml", p.text("agent:bad"))).OK().Prints("agent:bad").Stdout
	lines := strings.Count(plan, "\n")
	if lines > 40 {
		t.Errorf("the plan of a one-line edit has %d lines:\n%s", lines, plan)
	}

	p.killEvery.Store(2)
	p.write("agent:bad")
	p.awaitAgents("agent:bad", maxUnready)
	p.killEvery.Store(0)
	p.write("agent:bad", "timeout: 10m", "timeout: 2s")
	p.await("the halt", func() error {
		if status := engine.Status()["app"]; status.State != "Halted" {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	p.Patch("App/app-1", "spec: {image: hotfix}")
	p.awaitAgents("hotfix", 1)

	p.write(goodAgent)
	p.awaitAgents(goodAgent, apps)
	engine.AwaitState("app", "Running")
	if reached := deployments.Reached("agent:bad"); len(reached) != maxUnready || p.kills == 0 {
		t.Fatalf("after %d kills, the bad image has reached %v", p.kills, reached)
	}

	p.killEvery.Store(int64(apps))
	p.write("agent:1.5.0",
		"    - name: network\n", "    - {name: auth, include: workload.auth}\n    - name: network\n",
		"    isolate:\n", "    auth: {actions: ["+inlineAction+"]}\n    isolate:\n")
	p.awaitAgents("agent:1.5.0", apps)
	p.killEvery.Store(0)
	p.await("the end of the rollout", func() error {
		if status := engine.Status()["app"]; status.State != "Running" {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	if !slices.Equal(p.childUIDs(), before) {
		t.Error("some children have been made again")
	}
	t.Logf("%d Apps, a plan of %d lines, %d kills of the leader", apps, lines, p.kills)
}
