package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// hubAndSpoke is one test's share of two control planes, with the same $NS on both.
type hubAndSpoke struct {
	hub, spoke *harness.Test
	// proxy is in front of the spoke's API server.
	proxy *harness.Proxy
}

func newHubAndSpoke(t *testing.T, spokes *harness.Test) *hubAndSpoke {
	t.Parallel()
	hub := suite.Test(t)
	spoke := spokes.Neighbour(t, hub.Namespace)
	return &hubAndSpoke{hub: hub, spoke: spoke, proxy: spoke.NewProxy()}
}

// connect stores the spoke's kubeconfig in a Secret, and annotates it to allow use by objects in these namespaces.
func (p *hubAndSpoke) connect(secret, namespaces string) {
	p.store(secret, "kubeconfig", p.hub.ReadFile(p.proxy.User.Kubeconfig), namespaces)
}

func (p *hubAndSpoke) store(secret, key, kubeconfig, namespaces string) {
	annotations := "{}"
	if namespaces != "" {
		annotations = fmt.Sprintf("{windvane.dev/namespaces: %q}", namespaces)
	}
	p.hub.Put("Secret/"+secret,
		fmt.Sprintf("metadata: {annotations: %s}\nstringData: {%s: %q}", annotations, key, kubeconfig))
}

// noWrites asserts that act leads to no write on either cluster.
func (p *hubAndSpoke) noWrites(act func()) {
	p.spoke.NoWrites(func() { p.hub.NoWrites(act) })
}

// awaitRefusal waits until a Widget's Ready condition is False, with text in its message.
func (p *hubAndSpoke) awaitRefusal(widget, text string) {
	p.hub.Eventually(widget+" to be refused", func() error {
		message := p.hub.AwaitCondition("Widget/"+widget, "Ready", "False", "")
		if !strings.Contains(message, p.hub.Expand(text)) {
			return fmt.Errorf("want %q in %q", text, message)
		}
		return nil
	})
}

// remoteParts keeps a ConfigMap for each of a Widget's parts, in the cluster that the Widget names.
const remoteParts = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: parts
    forEach: object.spec.parts
    cluster: ${object.spec.cluster}
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${item}
      data: {by: rule}` + harness.Ready

func TestRemoteClusters(t *testing.T) {
	t.Parallel()
	spokes := suite.Isolated(t, controlplane.Options{NoControllers: true})
	for name, test := range map[string]func(*testing.T, *hubAndSpoke){
		"ChildrenAreRepairedPrunedAndFinalized": remoteChildren,
		"ChildrenGoWithoutAFinalizer":           remoteChildrenWithoutFinalizer,
		"LookupsPatchesAndDeletes":              remoteLookups,
		"ComputedNameNeedsConsent":              remoteConsent,
		"ClusterScopedObjectNeedsNoConsent":     remoteClusterScoped,
		"KubeconfigWithACommandOrAFile":         remoteUnsafeKubeconfigs,
		"UnreachableIsNotEmpty":                 remoteUnreachable,
		"SlowListAfterARestartWritesNothing":    remoteSlowList,
		"TwoSecretsForOneCluster":               remoteAliases,
		"SharedChild":                           remoteShared,
	} {
		t.Run(name, func(t *testing.T) { test(t, newHubAndSpoke(t, spokes)) })
	}
}

func remoteChildren(_ *testing.T, p *hubAndSpoke) {
	p.store("spoke", "value", p.hub.ReadFile(p.spoke.User.Kubeconfig), "$NS")
	engine := p.hub.Run(harness.Rule("parts", remoteParts+"finalizer: {}"))
	p.hub.Widget("w", `spec: {cluster: spoke, parts: [a, b]}`)
	p.spoke.AwaitNames("ConfigMap", "", "a b")
	p.spoke.Expect("ConfigMap/a", `metadata: {ownerReferences: null}`)
	p.hub.AwaitNames("ConfigMap", "")
	p.noWrites(engine.Restart)

	p.spoke.Patch("ConfigMap/a", `data: {by: someone, more: kept}`)
	p.spoke.Await("ConfigMap/a", `data: {by: rule, more: kept}`)
	p.spoke.Delete("ConfigMap/b")
	p.spoke.Await("ConfigMap/b", "")
	p.hub.Widget("w", `spec: {cluster: spoke, parts: [a]}`)
	p.spoke.AwaitGone("ConfigMap/b")

	p.spoke.Patch("ConfigMap/a", `metadata: {finalizers: [test.example/hold]}`)
	p.hub.Delete("Widget/w")
	p.hub.AwaitCondition("Widget/w", "Ready", "False", "Finalizing")
	p.spoke.Patch("ConfigMap/a", `metadata: {finalizers: null}`)
	p.hub.AwaitGone("Widget/w")
	p.spoke.AwaitNames("ConfigMap", "")
}

func remoteChildrenWithoutFinalizer(_ *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "$NS")
	engine := p.hub.Run(harness.Rule("parts", remoteParts))
	for _, name := range []string{"a", "b", "c"} {
		p.hub.Widget(name, "spec: {cluster: spoke, parts: ["+name+"]}")
	}
	p.spoke.AwaitNames("ConfigMap", "", "a b c")
	p.hub.Delete("Widget/a")
	p.spoke.AwaitNames("ConfigMap", "", "b c")

	engine.Kill()
	p.hub.Delete("Widget/b")
	p.hub.Delete("Widget/c")
	engine.Start()
	p.spoke.AwaitNames("ConfigMap", "")
}

// The rule's author chose a literal cluster name, so the Secret needs no annotation that allows it.
func remoteLookups(t *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "")
	for _, h := range []*harness.Test{p.hub, p.spoke} {
		h.Put("ConfigMap/old", `{metadata: {labels: {role: source}}, data: {state: expired}}`)
	}
	local := p.hub.Get("ConfigMap/old")
	p.hub.Run(harness.Rule("survey", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  sources: {apiVersion: v1, kind: ConfigMap, cluster: spoke, selector: role=source}
actions:
  - delete: filter(related.sources, .data.state == "expired")
    cluster: spoke
  - name: seen
    cluster: spoke
    target: filter(related.sources, .data.state != "expired")
    patch:
      metadata:
        labels: {seen: "true"}
status:
  states: ${map(related.sources, .data.state)}`))
	p.hub.Widget("w", "")
	p.spoke.AwaitGone("ConfigMap/old")
	p.spoke.Put("ConfigMap/new", `{metadata: {labels: {role: source}}, data: {state: fresh}}`)
	p.spoke.Await("ConfigMap/new", `metadata: {labels: {seen: "true"}}`)
	p.hub.Await("Widget/w", `status: {states: [fresh]}`)
	p.spoke.Patch("ConfigMap/new", `data: {state: ripe}`)
	p.hub.Await("Widget/w", `status: {states: [ripe]}`)
	p.hub.ExpectUntouched(local)
	if writes := p.hub.Requests().Writes().Resource("configmaps"); len(writes) > 0 {
		t.Errorf("want no write of a ConfigMap on the hub, got %v", writes)
	}
}

func remoteConsent(_ *testing.T, p *hubAndSpoke) {
	p.connect("silent", "")
	p.connect("others", "$NS-a,x$NS")
	p.connect("listed", "first, $NS")
	p.connect("all", "*")
	p.hub.Run(harness.Rule("parts", remoteParts), harness.Rule("peek", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  account: {apiVersion: v1, kind: ServiceAccount, name: default, cluster: "${object.spec.cluster}"}
status:
  peeked: ${related.account.metadata.name}`))
	for _, name := range []string{"silent", "others", "listed", "all"} {
		p.hub.Widget(name, fmt.Sprintf("spec: {cluster: %[1]s, parts: [%[1]s]}", name))
	}
	p.hub.Widget("unnamed", `spec: {parts: [unnamed]}`)
	p.awaitRefusal("silent", "windvane.dev/namespaces")
	p.awaitRefusal("others", "windvane.dev/namespaces")
	p.awaitRefusal("unnamed", "cluster")
	p.spoke.AwaitNames("ConfigMap", "", "all listed")
	p.hub.Await("Widget/listed", `status: {peeked: default}`)
	p.hub.Settle()
	for _, name := range []string{"silent", "others", "unnamed"} {
		p.hub.Expect("Widget/"+name, `status: {peeked: null}`)
	}
	p.hub.ExpectAbsent("ConfigMap/unnamed")

	// A refusal is an error, so it prunes nothing.
	p.connect("listed", "first")
	p.connect("silent", "$NS")
	p.awaitRefusal("listed", "windvane.dev/namespaces")
	p.spoke.AwaitNames("ConfigMap", "", "all listed silent")
}

func remoteClusterScoped(_ *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "")
	p.hub.Run(harness.Rule("fleet", `
watch: {apiVersion: test.example/v1, kind: ClusterWidget, name: $NS}
actions:
  - name: agent
    cluster: ${object.spec.cluster}
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {namespace: $NS, name: agent}`))
	p.hub.Put("ClusterWidget/$NS", `spec: {cluster: spoke}`)
	p.spoke.Await("ConfigMap/agent", "")
}

// Each kubeconfig would work, were it not refused.
func remoteUnsafeKubeconfigs(t *testing.T, p *hubAndSpoke) {
	ran := filepath.Join(p.hub.Dir, "ran")
	file := func(name string, content *[]byte) string {
		defer func() { *content = nil }()
		return p.hub.WriteFile(name, string(*content))
	}
	edits := map[string]func(*api.Cluster, *api.AuthInfo){
		"exec": func(_ *api.Cluster, user *api.AuthInfo) {
			*user = api.AuthInfo{Exec: &api.ExecConfig{
				APIVersion:      "client.authentication.k8s.io/v1",
				InteractiveMode: api.NeverExecInteractiveMode,
				Command:         "touch",
				Args:            []string{ran},
			}}
		},
		"tokenFile": func(_ *api.Cluster, user *api.AuthInfo) {
			*user = api.AuthInfo{
				TokenFile: p.hub.WriteFile("token", p.spoke.ServiceAccount("default").Config.BearerToken),
			}
		},
		"client-certificate": func(_ *api.Cluster, user *api.AuthInfo) {
			user.ClientCertificate = file("client.crt", &user.ClientCertificateData)
		},
		"client-key": func(_ *api.Cluster, user *api.AuthInfo) {
			user.ClientKey = file("client.key", &user.ClientKeyData)
		},
		"certificate-authority": func(cluster *api.Cluster, _ *api.AuthInfo) {
			cluster.CertificateAuthority = file("ca.crt", &cluster.CertificateAuthorityData)
		},
	}
	p.hub.Run(harness.Rule("parts", remoteParts))
	for field, edit := range edits {
		config, err := clientcmd.LoadFromFile(p.spoke.User.Kubeconfig)
		p.hub.Must(err)
		current := config.Contexts[config.CurrentContext]
		edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
		text, err := clientcmd.Write(*config)
		p.hub.Must(err)
		name := strings.ToLower(field)
		p.store(name, "kubeconfig", string(text), "*")
		p.hub.Widget(name, fmt.Sprintf("spec: {cluster: %s, parts: [a]}", name))
		if field == "exec" {
			p.awaitRefusal(name, "runs a command")
		} else {
			p.awaitRefusal(name, "names a local file")
		}
	}
	if _, err := os.Stat(ran); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the kubeconfig's command ran (%v)", err)
	}
	if requests := p.spoke.Requests(); len(requests) > 0 {
		t.Errorf("want no request to the spoke, got %v", requests)
	}
}

func remoteUnreachable(_ *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "$NS")
	p.spoke.Put("Gadget/source", "")
	engine := p.hub.Run(harness.Rule("parts", remoteParts+"finalizer: {}"), harness.Rule("mirror", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
related:
  sources: {apiVersion: test.example/v1, kind: Gadget, cluster: spoke}
actions:
  - name: mirrors
    forEach: related.sources
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${item.metadata.name}`+harness.Ready))
	p.hub.Put("Gadget/mirror", "")
	p.hub.Widget("edited", `spec: {cluster: spoke, parts: [before]}`)
	p.hub.Widget("deleted", `spec: {cluster: spoke, parts: [doomed]}`)
	p.spoke.AwaitNames("ConfigMap", "", "before doomed")
	p.hub.Await("ConfigMap/source", "")
	mirrored := p.hub.Get("ConfigMap/source")

	p.proxy.Inject(harness.On("", "", harness.Drop))
	p.proxy.Disconnect()
	p.hub.Widget("edited", `spec: {cluster: spoke, parts: [after]}`)
	p.hub.AwaitCondition("Widget/edited", "Ready", "False", "Waiting")
	// After a restart there is not even a stale cache.
	engine.Kill()
	p.hub.Delete("Widget/deleted")
	engine.Launch()
	p.hub.AwaitCondition("Gadget/mirror", "Ready", "False", "Waiting")
	p.hub.AwaitCondition("Widget/deleted", "Ready", "False", "")
	p.hub.Delete("Secret/spoke")
	p.awaitRefusal("edited", "Secret")
	p.hub.Settle()
	p.hub.AwaitDeleting("Widget/deleted")

	p.store("spoke", "kubeconfig", p.hub.ReadFile(p.spoke.User.Kubeconfig), "$NS")
	p.hub.AwaitGone("Widget/deleted")
	p.spoke.AwaitNames("ConfigMap", "", "after")
	p.hub.AwaitCondition("Gadget/mirror", "Ready", "True", "")
	p.hub.ExpectUntouched(mirrored)
}

func remoteSlowList(_ *testing.T, p *hubAndSpoke) {
	p.connect("spoke", "$NS")
	engine := p.hub.Run(harness.Rule("parts", remoteParts))
	p.hub.Reconcile("w", "cluster: spoke, parts: [a]")
	p.noWrites(func() {
		engine.Kill()
		slow, answer := context.WithCancel(p.hub.Context())
		defer answer()
		p.proxy.Inject(harness.On(http.MethodGet, "/configmaps",
			func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				<-slow.Done()
				forward.ServeHTTP(w, r)
			}))
		engine.Start()
		p.hub.AwaitAtLeast("a pass that gives up waiting", 1, func() int { return engine.Passes("parts") })
		p.hub.Settle()
	})
	p.hub.Reconcile("w", "parts: [b]")
}

// Both Secrets point at one cluster, so each informer also sees the children that were created through the other
// Secret.
func remoteAliases(t *testing.T, p *hubAndSpoke) {
	p.store("first", "kubeconfig", p.hub.ReadFile(p.spoke.User.Kubeconfig), "$NS")
	p.connect("second", "$NS")
	engine := p.hub.Run(harness.Rule("parts", remoteParts))
	p.hub.Widget("a", `spec: {cluster: first, parts: [a]}`)
	p.hub.Widget("b", `spec: {cluster: second, parts: [b]}`)
	p.spoke.AwaitNames("ConfigMap", "", "a b")
	p.noWrites(engine.Restart)

	p.hub.Widget("a", `spec: {cluster: second, parts: [a, c]}`)
	p.spoke.AwaitNames("ConfigMap", "", "a b c")

	// What cannot be seen or written through one Secret is not pruned through the other.
	p.proxy.Inject(harness.On("", "/configmaps", harness.Refuse(http.StatusUnauthorized)))
	engine.Kill()
	p.hub.Widget("b", `spec: {cluster: second, parts: [b, d]}`)
	engine.Launch()
	p.hub.AwaitCondition("Widget/b", "Ready", "False", "")
	p.spoke.Settle()
	if deletes := p.spoke.Requests().Verb("delete"); len(deletes) > 0 {
		t.Errorf("want no delete, got %v", deletes)
	}
}
