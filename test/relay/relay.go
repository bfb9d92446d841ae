// Package relay makes a server on loopback seem distant. A relay forwards TCP connections, delays their bytes, and
// counts them. It does not end TLS, so it counts what a network would carry. It sets no limit on bandwidth.
package relay

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A connection holds at most maxChunks reads of chunkBytes in each direction. Beyond that the sender waits.
const (
	chunkBytes = 64 << 10
	maxChunks  = 1024
)

// Relay forwards the connections to its address. It is safe for concurrent use.
type Relay struct {
	listener           net.Listener
	server             string
	roundTrip          time.Duration
	toServer, toClient atomic.Int64

	stop       context.CancelFunc
	goroutines sync.WaitGroup
}

// Start starts a relay on loopback to a server's host:port. With a roundTrip of zero it only counts.
func Start(server string, roundTrip time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &Relay{listener: listener, server: server, roundTrip: roundTrip, stop: stop}
	r.goroutines.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.goroutines.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

// Address returns the host:port at which the relay listens.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// BytesToServer returns how many bytes the clients have sent so far.
func (r *Relay) BytesToServer() int64 { return r.toServer.Load() }

// BytesToClient returns how many bytes the server has sent so far.
func (r *Relay) BytesToClient() int64 { return r.toClient.Load() }

// Close ends the relay and all its connections.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.stop()
	r.goroutines.Wait()
}

// serve relays one connection until either side ends it.
func (r *Relay) serve(ctx context.Context, client net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer client.Close()
	// Over a network, the TCP handshake takes a round trip too.
	time.Sleep(r.roundTrip)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.server)
	if err != nil {
		return
	}
	defer server.Close()
	r.goroutines.Go(func() {
		defer end()
		r.forward(client, server, &r.toServer)
	})
	r.goroutines.Go(func() {
		defer end()
		r.forward(server, client, &r.toClient)
	})
	<-ctx.Done()
}

// chunk is the result of one read, and the time at which to pass it on.
type chunk struct {
	data []byte
	due  time.Time
}

// forward copies one direction of a connection, half a round trip late. It reads on meanwhile, so delays do not add up.
func (r *Relay) forward(from, to net.Conn, count *atomic.Int64) {
	chunks := make(chan chunk, maxChunks)
	r.goroutines.Go(func() {
		defer close(chunks)
		buffer := make([]byte, chunkBytes)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			count.Add(int64(n))
			chunks <- chunk{data: bytes.Clone(buffer[:n]), due: time.Now().Add(r.roundTrip / 2)}
		}
	})
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			_ = from.Close() // This ends the reader, and with it this loop.
		}
	}
}
