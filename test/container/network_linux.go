package container

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// serviceHost and servicePort are where a Pod finds the API server.
	serviceHost, servicePort = "127.0.0.1", "443"
	// podIP is not localhost, so a probe fails if the program listens only there, as it would on a node.
	podIP = "127.0.0.2"
)

// network is the network namespace of a Pod. It has only a loopback interface, and one port that leads to the API
// server. A namespace belongs to a thread, so one thread stays in it and opens its sockets.
type network struct {
	path    string
	calls   chan func()
	service net.Listener
}

func newNetwork(ctx context.Context, apiServer string) (n *network, err error) {
	n = &network{calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		for call := range n.calls {
			call()
		}
	}()
	n.inside(func() {
		n.path = fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), unix.Gettid())
		if err = enterNewNamespace(); err == nil {
			n.service, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(serviceHost, servicePort))
		}
	})
	if err != nil {
		close(n.calls)
		return nil, fmt.Errorf("making a network namespace, which needs root: %w", err)
	}
	go func() {
		for {
			client, err := n.service.Accept()
			if err != nil {
				return
			}
			go forward(ctx, client, apiServer)
		}
	}()
	return n, nil
}

func enterNewNamespace() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

// forward copies between a client and a server until one of them closes its connection.
func forward(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// inside runs call on the namespace's thread, and waits for it.
func (n *network) inside(call func()) {
	done := make(chan struct{})
	n.calls <- func() {
		defer close(done)
		call()
	}
	<-done
}

func (n *network) dial(ctx context.Context, protocol, address string) (conn net.Conn, err error) {
	n.inside(func() { conn, err = new(net.Dialer).DialContext(ctx, protocol, address) })
	return conn, err
}

func (n *network) close() {
	n.service.Close()
	close(n.calls)
}
