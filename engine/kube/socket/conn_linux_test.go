package socket

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns both ends of a connection for watches.
func connect(t *testing.T) (client *conn, server *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	dialed, err := DialForWatches(t.Context(), "tcp", listener.Addr().String())
	must(t, err)
	server, err = listener.AcceptTCP()
	must(t, err)
	t.Cleanup(func() { _ = errors.Join(dialed.Close(), server.Close()) })
	client, ok := dialed.(*conn)
	if !ok {
		t.Fatalf("the connection is a %T", dialed)
	}
	must(t, client.SetDeadline(time.Now().Add(time.Minute)))
	return client, server
}

func TestMoreThanTheBuffersHoldArrivesWhole(t *testing.T) {
	client, server := connect(t)
	sent := make([]byte, 24<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	written := make(chan error)
	go func() {
		_, err := client.Write(sent)
		written <- err
	}()
	go func() {
		_, _ = io.CopyN(server, server, int64(len(sent)))
		_ = server.Close()
	}()
	echoed, err := io.ReadAll(client)
	must(t, errors.Join(err, <-written))
	if !bytes.Equal(echoed, sent) {
		t.Errorf("%d bytes came back for %d, or they differ", len(echoed), len(sent))
	}
}

func TestOneByteArrivesAfterBatches(t *testing.T) {
	client, server := connect(t)
	*client.batches = batcher{active: true, messageBytes: 1, bytes: minBatchMessages}
	mark := func() (bytes int) {
		must(t, client.socket.Control(func(fd uintptr) {
			bytes, _ = syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT)
		}))
		return bytes
	}
	must(t, client.socket.Control(func(fd uintptr) { setLowWaterMark(fd, maxBatchBytes) }))
	read := make(chan error)
	go func() {
		_, err := client.Read(make([]byte, 1))
		read <- err
	}()
	for mark() != 1 {
		select {
		case err := <-read:
			t.Fatalf("the read ended with %v while the mark was still raised", err)
		case <-time.After(time.Millisecond):
		}
	}
	_, err := server.Write([]byte{1})
	must(t, errors.Join(err, <-read))
}

func TestFailuresAreThoseOfPackageNet(t *testing.T) {
	buffer := make([]byte, 1)
	client, server := connect(t)
	must(t, client.SetReadDeadline(time.Now()))
	if _, err := client.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past the deadline: %v", err)
	}
	must(t, errors.Join(client.SetReadDeadline(time.Time{}), server.SetLinger(0), server.Close()))
	if _, err := client.Read(buffer); !utilnet.IsConnectionReset(err) {
		t.Errorf("a read after a reset: %v", err)
	}
	if _, err := client.Write(buffer); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("a write after a reset: %v", err)
	}
	must(t, client.Close())
	if _, err := client.Read(buffer); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read after Close: %v", err)
	}
}
