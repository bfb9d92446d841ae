package harness

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"windvane.dev/windvane/test/controlplane"
)

// Proxy is a reverse proxy in front of the API server that injects faults on demand.
type Proxy struct {
	// User is an identity whose kubeconfig points at the proxy. The API server sees its requests as those of the test's
	// User.
	User controlplane.Identity

	server  *httptest.Server
	forward http.Handler

	mu     sync.Mutex
	choose func(*http.Request) Fault
	delay  time.Duration
	// held is non-nil while watch events are held back. Heal closes it.
	held chan struct{}
	// only lists the resources whose watches are held back. Empty means all.
	only []string
	// includesStatus lets choose see the writes of the published status.
	includesStatus bool
}

// UseProxy starts a Proxy, and routes all engines and commands that are created later through it.
func (h *Test) UseProxy() *Proxy {
	h.t.Helper()
	p := h.NewProxy()
	h.User = p.User
	return p
}

// NewProxy starts a Proxy that forwards every request. To route an engine through it, set engine.User = proxy.User.
func (h *Test) NewProxy() *Proxy {
	h.t.Helper()
	target, err := url.Parse(h.User.Config.Host)
	h.Must(err)
	transport, err := rest.TransportFor(h.User.Config)
	h.Must(err)
	p := &Proxy{}
	quiet := log.New(io.Discard, "", 0)
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: p.slowDown,
		ErrorLog:       quiet,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	// Each watch has a connection of its own, so handshakes are a large part of the work. These settings make them cheap.
	certificate, err := h.Cluster.ServingCertificate()
	h.Must(err)
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, CurvePreferences: []tls.CurveID{tls.X25519}}
	p.server.StartTLS()
	h.closeAtEnd(p.server)
	authority, err := cert.EncodeCertificates(p.server.Certificate())
	h.Must(err)
	p.User, err = h.Cluster.Through(p.server.URL, authority, h.User.Name)
	h.Must(err)
	return p
}

// Inject calls choose for each later request, to select a Fault or nil to forward the request. Calls of choose do not
// overlap, so it may keep state. See [On] and [Times].
//
// The writes that publish the engine's status are forwarded, unless [Proxy.IncludeStatusWrites] has been called. They
// come at any time, and would be taken for those of a ConfigMap that is a child.
func (p *Proxy) Inject(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// IncludeStatusWrites makes the writes of the published status subject to faults, as all other requests are.
func (p *Proxy) IncludeStatusWrites() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.includesStatus = true
}

// DelayWatches delays each chunk of every watch response, so that the client's informer caches lag.
func (p *Proxy) DelayWatches(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// HoldWatches keeps watch connections open but buffers their events until Heal is called. If resources such as
// "widgets" are given, only their watches are affected.
func (p *Proxy) HoldWatches(resources ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.only = resources
	if p.held == nil {
		p.held = make(chan struct{})
	}
}

// Disconnect cuts every open connection. Events that were held back are lost with it.
func (p *Proxy) Disconnect() { p.server.CloseClientConnections() }

// Heal stops injecting faults and releases held watch events. A request that is already stalled stays blocked until
// Disconnect.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held != nil {
		close(p.held)
	}
	p.choose = nil
	p.delay = 0
	p.held = nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if fault := p.faultFor(r); fault != nil {
		fault(w, r, p.forward)
		return
	}
	p.forward.ServeHTTP(w, r)
}

func (p *Proxy) faultFor(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	isStatusWrite := r.Method != http.MethodGet && controlplane.IsForStatus(r.URL.RequestURI())
	if p.choose == nil || isStatusWrite && !p.includesStatus {
		return nil
	}
	return p.choose(r)
}

func (p *Proxy) slowDown(response *http.Response) error {
	if IsWatch(response.Request) {
		ctx := response.Request.Context()
		response.Body = slowBody{ReadCloser: response.Body, pause: func() {
			p.pause(ctx, path.Base(response.Request.URL.Path))
		}}
	}
	return nil
}

func (p *Proxy) pause(ctx context.Context, resource string) {
	p.mu.Lock()
	delay, held := p.delay, p.held
	if len(p.only) > 0 && !slices.Contains(p.only, resource) {
		held = nil
	}
	p.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-ctx.Done():
		}
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}

// slowBody calls pause after each read, before the data is passed on.
type slowBody struct {
	io.ReadCloser
	pause func()
}

func (b slowBody) Read(buffer []byte) (int, error) {
	defer b.pause()
	return b.ReadCloser.Read(buffer)
}
