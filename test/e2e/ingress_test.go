package e2e

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// ingressAnswer responds in place of the API server, and counts its responses.
func ingressAnswer(count *atomic.Int32, code int, body string) harness.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		count.Add(1)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func TestAnIngressThatAnswersForARemoteClusterReleasesNoFinalizer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		method, body string
		code         int
		restart      bool
	}{
		"404":                 {code: 404, body: "default backend - 404"},
		"404 after a restart": {code: 404, body: "default backend - 404", restart: true},
		"200":                 {code: 200, body: "<html>Please sign in</html>"},
		"200 for a delete":    {code: 200, body: `{"status": "ok"}`, method: http.MethodDelete},
		"a Status for a delete": {
			code: 404, method: http.MethodDelete,
			body: `{"apiVersion": "v1", "kind": "Status", "reason": "NotFound", "details": {"name": "child"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			// The engine cannot tell that the remote cluster is the same control plane.
			p := &hubAndSpoke{hub: h, proxy: h.NewProxy()}
			p.connect("spoke", "$NS")
			engine := h.Run(harness.Rule("parts", remoteParts+"finalizer: {}"))
			h.Reconcile("w", "cluster: spoke, parts: [child]")
			child := h.Get("ConfigMap/child")

			var answered atomic.Int32
			p.proxy.Inject(harness.On(c.method, "", ingressAnswer(&answered, c.code, c.body)))
			if c.restart {
				engine.Restart()
			} else {
				p.proxy.Disconnect()
			}
			h.Delete("Widget/w")
			h.AwaitCondition("Widget/w", "Ready", "False", "")
			h.AwaitAtLeast("further responses", int(answered.Load())+2, func() int { return int(answered.Load()) })
			h.Expect("Widget/w", "")
			h.ExpectKept(child)

			p.proxy.Heal()
			h.AwaitGone("Widget/w")
			h.ExpectAbsent("ConfigMap/child")
		})
	}
}

func TestReleaseBelievesNoIngress(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	engine := h.Run(harness.WidgetRule("r", "finalizer: {}"))
	h.Reconcile("a", "")
	engine.Stop()
	release := func() harness.Result { return h.Windvane("release", "-n", "$NS", "--instance", "$INSTANCE") }
	for _, route := range [][2]string{{"", "/apis"}, {"", "/test.example"}, {"GET", "/widgets"}, {"PATCH", "/widgets"}} {
		for _, code := range []int{http.StatusNotFound, http.StatusOK} {
			proxy.Inject(harness.On(route[0], route[1], ingressAnswer(new(atomic.Int32), code, "{}")))
			release().Exits(1)
		}
	}
	h.AwaitFinalizers("Widget/a", 1)
	proxy.Heal()
	release().OK()
	h.AwaitFinalizers("Widget/a", 0)
}
