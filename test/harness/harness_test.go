package harness_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// Other tests rely on the harness to record writes, inject faults and wait long enough. These tests check that it does.

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

func clientAs(h *harness.Test, user controlplane.Identity) *objects.Client {
	client, err := objects.NewClient(user.Config, h.Namespace)
	h.Must(err)
	return client
}

// anyVersion starts a watch wherever the API server's cache is. With no version at all, Kubernetes 1.34 waits for that
// cache to reach etcd's revision, and fails the watch if no object of the kind changes meanwhile.
const anyVersion = "0"

func watchConfigMaps(h *harness.Test, client *objects.Client, version string) watch.Interface {
	resource, _, err := client.Locate("ConfigMap/")
	h.Must(err)
	events, err := resource.Watch(h.Context(), metav1.ListOptions{ResourceVersion: version})
	h.Must(err)
	return events
}

func TestRequestsAreThoseOfTheUser(t *testing.T) {
	h := suite.Test(t)
	h.Widget("a", `spec: {size: 3}`)
	client := clientAs(h, h.User)
	requests := h.During(func() {
		h.SetStatus("Widget/a", `by: admin`)
		_, err := client.Patch(t.Context(), "Widget/a", `status: {also: user}`, "status")
		h.Must(err)
		t.Cleanup(watchConfigMaps(h, client, anyVersion).Stop)
	})
	h.Expect("Widget/a", `{spec: {size: 3, colour: null}, status: {by: admin, also: user}}`)
	if len(requests.Writes()) != 1 || len(requests.Writes().Resource("widgets/status").Named("a")) != 1 ||
		len(requests.Open()) != 1 {
		t.Errorf("want one write of the status and one open watch, got %v", requests)
	}
}

func TestServiceAccountHasOnlyItsPermissions(t *testing.T) {
	h := suite.Test(t)
	client := clientAs(h, h.ServiceAccount("reader"))
	for _, resource := range []string{"secrets", "pods"} {
		h.Grant("reader", `{apiGroups: [""], resources: [`+resource+`], verbs: [list]}`)
		if _, err := client.List(t.Context(), "Secret", ""); apierrors.IsForbidden(err) != (resource == "pods") {
			t.Errorf("with permission to list %s, a list of Secrets returns %v", resource, err)
		}
	}
}

func TestGarbageCollectorLearnsANewKind(t *testing.T) {
	h := suite.Test(t)
	h.NewKind("Owner")
	h.AwaitGarbageCollector("Owner")
	uid := h.Put("Owner/a", "").GetUID()
	h.Put("ConfigMap/a",
		fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: $GROUP/v1, kind: Owner, name: a, uid: %s}]}`, uid))
	h.AwaitNames("ConfigMap", "", "a")
	h.Delete("Owner/a")
	h.AwaitGone("ConfigMap/a")
}

func TestProxyFaults(t *testing.T) {
	h := suite.Test(t)
	proxy := h.NewProxy()
	client := clientAs(h, proxy.User)
	for name, c := range map[string]struct {
		fault          harness.Fault
		fails, written bool
	}{
		"dropped":       {harness.Drop, true, false},
		"refused":       {harness.Refuse(http.StatusInternalServerError), true, false},
		"throttled":     {harness.Refuse(http.StatusTooManyRequests), false, true},
		"dropped-after": {harness.AfterWrite(harness.Drop), true, true},
	} {
		proxy.Inject(harness.Times(1, harness.On(http.MethodPatch, "/configmaps/", c.fault)))
		_, err := client.Apply(t.Context(), "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")
		if written := h.Exists("ConfigMap/" + name); (err != nil) != c.fails || written != c.written {
			t.Errorf("%s: error %v, written %v", name, err, written)
		}
	}
}

func TestProxyHoldsWatchEvents(t *testing.T) {
	h := suite.Test(t)
	proxy := h.NewProxy()
	events := watchConfigMaps(h, clientAs(h, proxy.User), anyVersion).ResultChan()
	direct := watchConfigMaps(h, h.Client, anyVersion).ResultChan()
	proxy.HoldWatches()
	h.Put("ConfigMap/a", "")
	<-direct // The API server has sent the event, so only the proxy can be holding it back.
	select {
	case event := <-events:
		t.Fatalf("got %v from a held watch", event)
	case <-time.After(300 * time.Millisecond):
	}
	proxy.Heal()
	if event := <-events; event.Type != watch.Added {
		t.Errorf("got %v, want the new ConfigMap", event)
	}
}

func TestCompactExpiresWatches(t *testing.T) {
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	version := h.Put("ConfigMap/a", "").GetResourceVersion()
	h.Must(h.Cluster.Compact(t.Context()))
	h.Expect("ConfigMap/a", "")
	event := <-watchConfigMaps(h, h.Client, version).ResultChan()
	if err := apierrors.FromObject(event.Object); !apierrors.IsResourceExpired(err) {
		t.Errorf("got %v, want 410", err)
	}
}

// fatalRecorder records the message of a fatal failure without failing the real test.
type fatalRecorder struct {
	testing.TB
	message string
}

func (r *fatalRecorder) Fatal(args ...any) {
	r.message = fmt.Sprint(args...)
	runtime.Goexit()
}

func (r *fatalRecorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

// failureOf returns the message with which check fails, or "" if it passes.
func failureOf(t *testing.T, h *harness.Test, check func(*harness.Test)) string {
	recorder := &fatalRecorder{TB: t}
	var done sync.WaitGroup
	done.Go(func() { check(h.Sub(recorder)) })
	done.Wait()
	return recorder.message
}

func TestExpectKeptRefusesAnObjectThatWasJustRead(t *testing.T) {
	h := suite.Test(t)
	h.Put("ConfigMap/a", "")
	for name, check := range map[string]func(*harness.Test){
		"Get":       func(h *harness.Test) { h.ExpectKept(h.Get("ConfigMap/a")) },
		"Await":     func(h *harness.Test) { h.ExpectKept(h.Await("ConfigMap/a", "")) },
		"List":      func(h *harness.Test) { h.ExpectUntouched(h.List("ConfigMap", "")...) },
		"no object": func(h *harness.Test) { h.ExpectKept() },
	} {
		if message := failureOf(t, h, check); !strings.Contains(message, "cannot fail") {
			t.Errorf("%s: the failure is %q", name, message)
		}
	}
}

// The pass takes longer than the quiet period, and writes nothing until its request has been answered.
func TestSettleWaitsForAPassInFlight(t *testing.T) {
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Handle(func(http.ResponseWriter, *http.Request) { time.Sleep(4 * time.Second) })
	h.Run(harness.WidgetRule("slow", `actions: [{name: call, http: {url: "`+endpoint.URL+`", timeout: 1m}}]`))
	h.Widget("a", "")
	endpoint.AwaitCalls(1)
	h.Settle()
	h.Expect("Widget/a", `status: {conditions: [{reason: Reconciled}]}`)
}
