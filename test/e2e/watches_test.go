package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/process"
)

func TestWatchMakesUpForAGap(t *testing.T) {
	t.Parallel()
	pass := func(w http.ResponseWriter, r *http.Request, forward http.Handler) { forward.ServeHTTP(w, r) }
	for name, next := range map[string]harness.Fault{"resumed": pass, "expired": harness.Refuse(http.StatusGone)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			proxy, endpoint, far := h.UseProxy(), h.NewEndpoint(), h.NewNamespace("far")
			h.Widget("kept", "spec: {}")
			gone, old := h.Widget("gone", "spec: {}"), h.Widget("reborn", "spec: {}")
			// The children are in another namespace, so only the engine can remove them.
			h.Run(harness.WidgetRule("r", fmt.Sprintf(`
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: "${object.metadata.uid}"}}
hooks:
  added: [{name: added, http: {method: POST, url: "%s/added/${object.metadata.uid}"}}]
  deleted: [{name: deleted, http: {method: POST, url: "%[2]s/deleted/${object.metadata.uid}"}}]
`, far, endpoint.URL)))
			h.AwaitAtLeast("children", 3, func() int { return len(h.List("ConfigMap/"+far, "")) })
			h.Settle()

			proxy.HoldWatches()
			h.Delete("Widget/gone")
			h.Delete("Widget/reborn")
			reborn := h.Widget("reborn", "spec: {}")
			proxy.Inject(harness.Times(1, harness.On(http.MethodGet, "/widgets?", func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				proxy.Heal()
				next(w, r, forward)
			})))
			proxy.Disconnect()

			h.AwaitNames("ConfigMap/"+far, "windvane.dev/instance", string(h.Get("Widget/kept").GetUID()), string(reborn.GetUID()))
			endpoint.AwaitCalls(3)
			h.Settle()
			var told []string
			for _, call := range endpoint.Calls() {
				told = append(told, call.URI)
			}
			want := []string{"/deleted/" + string(old.GetUID()), "/added/" + string(reborn.GetUID())}
			if others := slices.DeleteFunc(slices.Clone(told), func(uri string) bool { return uri == "/deleted/"+string(gone.GetUID()) }); len(told) != 3 || !slices.Equal(others, want) {
				t.Errorf("got %q, want one deletion and %q", told, want)
			}
		})
	}
}

// silentRelay passes TCP connections on to a server. After silence, those that
// are open stay so, and carry nothing more, as when a NAT forgets them.
func silentRelay(t *testing.T, server string) (address string, silence func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var era atomic.Int32
	var relaying sync.WaitGroup
	carry := func(to, from net.Conn, born int32) {
		defer context.AfterFunc(t.Context(), func() { _ = from.Close() })()
		_, _ = io.Copy(gatedWriter{to, func() bool { return era.Load() == born }}, from)
	}
	relaying.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			born := era.Load()
			relaying.Go(func() { carry(far, near, born) })
			relaying.Go(func() { carry(near, far, born) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		relaying.Wait()
	})
	return listener.Addr().String(), func() { era.Add(1) }
}

// gatedWriter drops what is written while it is not open.
type gatedWriter struct {
	to   io.Writer
	open func() bool
}

func (w gatedWriter) Write(data []byte) (int, error) {
	if !w.open() {
		return len(data), nil
	}
	return w.to.Write(data)
}

func TestWatchRecoversFromASilentConnection(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	server := h.NewProxy().User.Config
	address, silence := silentRelay(t, strings.TrimPrefix(server.Host, "https://"))
	engine := h.NewEngine(stampRule("r", "1"))
	var err error
	engine.User, err = h.Cluster.Through("https://"+address, server.CAData, h.User.Name)
	h.Must(err)
	engine.Start()
	expectStamping(h, "r", "1", 1)
	h.Settle()
	silence()
	h.Widget("b", "spec: {size: 1}")
	// Silence takes most of a minute to tell from a quiet cluster.
	ctx, cancel := context.WithTimeout(h.Context(), 3*time.Minute)
	defer cancel()
	h.Must(process.Await(ctx, func() error {
		_, err := h.Client.Get(ctx, "ConfigMap/r-b")
		return err
	}))
}

func TestWatchOutlivesTheServerAndABrokenAggregatedAPI(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Put("APIService/v1.broken.example", `spec: {group: broken.example, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
  insecureSkipTLSVerify: true, service: {namespace: $NS, name: absent}}`)
	h.AwaitCondition("APIService/v1.broken.example", "Available", "False", "")
	engine := h.Run(stampRule("r", "1"))
	expectStamping(h, "r", "1", 1)
	h.Windvane("trigger", "widget/a", "-n", "$NS").OK()
	h.Settle()
	child := h.Get("ConfigMap/r-a")

	h.Must(h.Cluster.Compact(h.Context()))
	h.Widget("b", "spec: {size: 1}")
	h.Await("ConfigMap/r-b", "")
	h.Settle()
	h.ExpectUntouched(child)
	engine.AwaitState("r", "Running")
}

func TestWatchWaitsForAKindThatComesAndGoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(harness.Rule("late", `
watch: {apiVersion: $GROUP/v1, kind: Comet}
actions: [{name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}}]`))
	engine.Start()
	for _, name := range []string{"first", "second"} {
		if status := engine.AwaitState("late", "Waiting"); !strings.Contains(status.Message, "Comet") {
			t.Errorf("the message names no kind: %+v", status)
		}
		// Its further looks for the kind go unlogged.
		looks := func() int {
			return len(h.Requests().Where(func(r controlplane.Request) bool { return strings.Contains(r.URI, h.Group+"/v1") }))
		}
		h.AwaitAtLeast("a look for the kind", looks()+1, looks)
		logged := engine.Log()
		h.AwaitAtLeast("more looks for the kind", looks()+2, looks)
		if more := strings.TrimPrefix(engine.Log(), logged); more != "" {
			t.Errorf("it logs while it waits:\n%s", more)
		}
		h.NewKind("Comet")
		engine.AwaitState("late", "Running")
		h.Put("Comet/"+name, "spec: {}")
		h.Await("ConfigMap/"+name, "")
		h.Delete("CustomResourceDefinition/comets.$GROUP")
		h.AwaitGone("CustomResourceDefinition/comets.$GROUP")
	}
}

func TestWatchThatIsDeniedHoldsUpOnlyItsRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	grant := func(kinds string) {
		h.Grant("engine", `{apiGroups: [""], resources: [secrets, configmaps, events], verbs: ["*"]}`,
			`{apiGroups: [test.example], resources: [`+kinds+`], verbs: [get, list, watch]}`)
	}
	grant("widgets")
	h.User = h.ServiceAccount("engine")
	h.Put("Gadget/a", "spec: {size: 1}")
	engine := h.NewEngine(stampRule("allowed", "1"), strings.Replace(stampRule("denied", "1"), "Widget", "Gadget", 1))
	engine.Start()
	message := engine.AwaitState("denied", "Forbidden").Message
	if !strings.Contains(message, "gadgets") || !strings.Contains(message, "list") && !strings.Contains(message, "watch") {
		t.Errorf("the message names no right: %s", message)
	}
	expectStamping(h, "allowed", "1", 1)

	grant("widgets, gadgets")
	engine.AwaitState("denied", "Running")
	awaitStamp(h, "denied", "1")
}

func TestWatchKeepsOnlyTheSecretsThatAreUsed(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// A watch has room for 4 MiB of objects that nobody has asked for, which the first batch fills.
	const batch, used, size = 40, 3, 400 << 10
	put := func(from, to int) {
		for i := from; i < to; i++ {
			h.Put(fmt.Sprint("Secret/s", i), "stringData: {value: x"+rand.String(size)+"}")
		}
	}
	put(0, batch)
	engine := h.NewEngine(harness.WidgetRule("r", `
related: {input: {apiVersion: v1, kind: Secret, name: "${object.spec.secret}"}}
status: {digest: "${hash(related.input.data)}"}`))
	engine.Flags = []string{"--pprof"}
	heap := func(round string) float64 {
		engine.Start()
		defer engine.Stop()
		for i := range used {
			h.Reconcile(fmt.Sprint(round, i), fmt.Sprint("secret: s", i))
		}
		return liveHeap(h, engine)
	}
	few := heap("few")
	put(batch, 2*batch)
	if grown := heap("many") - few; grown > batch*size/10 {
		t.Errorf("%d MiB more of Secrets that no rule uses cost %.1f MiB", batch*size>>20, grown/(1<<20))
	}
}
