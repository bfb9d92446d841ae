package e2e

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// silentRelay relays TCP connections to a server. After silence is called, existing connections stay open but drop all
// data, as when a NAT gateway forgets them. New connections work.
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
	// The engine needs most of a minute to tell a dead connection from a quiet cluster.
	h.Allowing(2*time.Minute).Await("ConfigMap/r-b", "")
}
