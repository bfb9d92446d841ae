//go:build browser

package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"windvane.dev/windvane/test/harness"
)

var (
	screenshots = flag.String("screenshots", "", "a `folder` in which to save a screenshot of each page")

	suite harness.Suite
)

func TestMain(m *testing.M) { suite.Main(m) }

// tab is a browser tab of a laptop's size that shows one `windvane ui`.
type tab struct {
	*harness.Test
	t         *testing.T
	ctx       context.Context
	ui        *harness.UI
	listeners sync.WaitGroup
}

// openTab starts Chromium, and opens the address that the command has printed. The test fails at a script error,
// a breach of the content security policy, or a request to another origin.
func openTab(t *testing.T, h *harness.Test, ui *harness.UI) *tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	h.Must(err)
	// chromedp's defaults turn off background networking, and the sandbox if the user is root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	browser, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(browser)
	b := &tab{Test: h, t: t, ctx: ctx, ui: ui}
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		b.listeners.Wait()
	})
	forbid(b, runtime.ExceptionThrown, func(e runtime.EventExceptionThrown) (string, bool) {
		return fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception), true
	})
	forbid(b, log.EntryAdded, func(e log.EventEntryAdded) (string, bool) {
		return e.Entry.Text, e.Entry.Level == "error" && e.Entry.Source != "network"
	})
	forbid(b, network.RequestWillBeSent, func(e network.EventRequestWillBeSent) (string, bool) {
		return "a request to " + e.Request.URL, !strings.HasPrefix(e.Request.URL, ui.Origin+"/")
	})
	b.run(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(ui.Origin+"/?token="+ui.Token))
	return b
}

// forbid fails the test for each event of a kind that judge calls a fault.
func forbid[E any](b *tab, kind cdp.Event[E], judge func(E) (text string, isFault bool)) {
	events := chromedp.Events(b.ctx, kind)
	b.listeners.Go(func() {
		for event, err := range events {
			if err != nil {
				return // The tab has been closed.
			}
			if text, isFault := judge(event); isFault {
				b.t.Error("the browser reports:", text)
			}
		}
	})
}

func (b *tab) run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.Must(chromedp.Do(b.ctx, actions...))
}

func result[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	b.Must(err)
	return value
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.run(chromedp.Navigate(b.ui.Origin + b.Expand(path)))
}

// press types some keys. Unlike chromedp.KeyEvent it sends a key's text with its keyDown, so that the page can keep the
// text from being typed, as it can with a real keyboard.
func (b *tab) press(keys string) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: "keyDown", Key: key.Key, Text: key.Text, WindowsVirtualKeyCode: key.Windows,
		})
		b.Must(err)
	}
}

// await waits until the value of a JavaScript expression, with its white space simplified, contains each of some texts.
func (b *tab) await(expression string, texts ...string) {
	b.t.Helper()
	b.Eventually(expression, func() error {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err != nil {
			return err
		}
		value = strings.Join(strings.Fields(value), " ")
		for _, text := range texts {
			if !strings.Contains(value, b.Expand(text)) {
				return fmt.Errorf("want %q in: %.2000s", text, value)
			}
		}
		return nil
	})
}

// shows waits until the page has loaded and follows the cluster, and its visible text has each of some texts.
func (b *tab) shows(texts ...string) {
	b.t.Helper()
	b.await(`document.body.dataset.link + " " + /Loading\.|Disconnected/.test(document.body.innerText)`, "live false")
	b.await("document.body.innerText", texts...)
}

// layoutFaults lists what is wider than the window, texts of the graph that leave their box, and boxes that overlap.
const layoutFaults = `(() => {
	const faults = [...document.querySelectorAll("html, .scroll")]
		.filter((e) => e.scrollWidth > e.clientWidth).map((e) => "too wide: " + e.parentElement?.id);
	const nodes = [...document.querySelectorAll(".node")];
	const box = (node) => node.querySelector("rect").getBoundingClientRect();
	const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	for (const node of nodes) {
		const texts = [...node.querySelectorAll(":scope > text")].map((text) => text.getBoundingClientRect());
		if (texts.some((text) => text.right > box(node).right) || texts[1].width && overlap(texts[0], texts[1]) ||
			nodes.some((other) => other !== node && overlap(box(node), box(other)))) faults.push(node.textContent);
	}
	return faults;
})()`

// look checks the page's layout in the light and the dark scheme, and saves screenshots if they are asked for.
func (b *tab) look(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.Must(err)
		faults := result(b, chromedp.Evaluate[[]string](layoutFaults))
		background := result(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor"))
		if len(faults) > 0 || backgrounds[background] {
			b.t.Errorf("%s in %s has the background %s and the faults %q", name, scheme, background, faults)
		}
		backgrounds[background] = true
		if *screenshots != "" {
			picture := result(b, chromedp.FullScreenshot(100))
			b.Must(os.MkdirAll(*screenshots, 0o750))
			b.Must(os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o600))
		}
	}
}
