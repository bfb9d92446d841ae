package kube

import (
	"context"
	"net/http"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxKnownWarnings is how many texts are remembered. When there are more, each may be shown again.
	maxKnownWarnings = 4096
	// maxHeldWarnings is how many different texts HoldWarnings keeps.
	maxHeldWarnings = 64
)

// warnings passes each of an API server's warnings to a handler, once.
type warnings struct {
	mu      sync.Mutex
	handler func(text string)
	known   sets.Set[string]
}

// OnWarning sets the function that receives the API server's warnings, such as those about deprecated APIs and Pod
// Security. It gets each text once, and its calls do not overlap. Impersonating clients share it.
func (c *Client) OnWarning(handler func(text string)) {
	w := c.base.warnings
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handler = handler
}

// Warn passes a text to the function of OnWarning, as if the API server had sent it.
func (c *Client) Warn(text string) { c.base.warnings.show(text) }

func (w *warnings) show(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.handler == nil || w.known.Has(text) {
		return
	}
	if w.known == nil || w.known.Len() == maxKnownWarnings {
		w.known = sets.New[string]()
	}
	w.known.Insert(text)
	w.handler(text)
}

// read shows the warnings of a response, unless the context holds them back.
func (w *warnings) read(ctx context.Context, header http.Header) {
	// A malformed header is skipped, and the others are still returned.
	found, _ := utilnet.ParseWarningHeaders(header["Warning"])
	for _, warning := range found {
		if held, ok := ctx.Value(heldWarningsKey{}).(*HeldWarnings); ok {
			held.add(heldWarning{to: w, text: warning.Text})
		} else {
			w.show(warning.Text)
		}
	}
}

type heldWarningsKey struct{}

// HeldWarnings holds back the warnings about some requests. A warning can quote a value of the object that was sent,
// and only the sender knows which values are secret.
type HeldWarnings struct {
	mu   sync.Mutex
	held sets.Set[heldWarning]
}

type heldWarning struct {
	to   *warnings
	text string
}

// Hold returns a context whose requests leave their warnings here.
func (h *HeldWarnings) Hold(ctx context.Context) context.Context {
	return context.WithValue(ctx, heldWarningsKey{}, h)
}

func (h *HeldWarnings) add(warning heldWarning) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil {
		h.held = sets.New[heldWarning]()
	}
	if h.held.Len() < maxHeldWarnings {
		h.held.Insert(warning)
	}
}

// Release shows the warnings, each as redact rewrites it.
func (h *HeldWarnings) Release(redact func(text string) string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for warning := range h.held {
		warning.to.show(redact(warning.text))
	}
	h.held = nil
}
