package socket

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// conn is a connection that reads and writes without telling the Go scheduler.
//
// Package net treats each system call as one that may block, and so wakes the runtime's monitor thread, which then
// polls every 20 microseconds for a while. These calls never block, because Go's sockets are non-blocking. Waiting,
// deadlines and closing are still done by package net.
type conn struct {
	net.Conn
	socket syscall.RawConn
	// batches is nil if reads are never delayed. It is used only under the socket's read lock.
	batches *batcher
}

func wrap(plain net.Conn, batches *batcher) net.Conn {
	if tcp, ok := plain.(*net.TCPConn); ok {
		if socket, err := tcp.SyscallConn(); err == nil {
			return &conn{Conn: plain, socket: socket, batches: batches}
		}
	}
	return plain
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	var n int
	var errno syscall.Errno
	err := c.socket.Read(func(fd uintptr) (done bool) {
		n, errno = transfer(syscall.SYS_READ, fd, p)
		if c.batches != nil {
			for errno == syscall.EAGAIN && c.awaitBatch(fd) {
				n, errno = transfer(syscall.SYS_READ, fd, p)
			}
			c.batches.bytes += n
		}
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, c.failure("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// awaitBatch is called when the socket is empty. It sleeps if the connection is busy, and reports whether to read
// again before waiting for the kernel's signal.
func (c *conn) awaitBatch(fd uintptr) (readAgain bool) {
	wasActive := c.batches.active
	c.batches.drained(time.Now())
	switch {
	case c.batches.active && !wasActive:
		// Otherwise the kernel would wake the process for each message, although nobody waits for it.
		setLowWaterMark(fd, maxBatchBytes)
	case !c.batches.active && wasActive:
		setLowWaterMark(fd, 1)
	}
	if c.batches.active {
		time.Sleep(batchPeriod)
	}
	// Not every kernel signals what arrived before the mark was lowered.
	return c.batches.active || wasActive
}

// setLowWaterMark sets how many bytes must have arrived for the kernel to signal that the socket can be read.
func setLowWaterMark(fd uintptr, bytes int) {
	// If the kernel does not have the option, the mark stays at one byte, which only costs CPU time.
	_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
}

func (c *conn) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	var n int
	var errno syscall.Errno
	err := c.socket.Write(func(fd uintptr) (done bool) {
		var written int
		for errno = 0; n < len(p) && errno == 0; n += written {
			written, errno = transfer(syscall.SYS_WRITE, fd, p[n:])
		}
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = c.failure("write", errno)
	}
	return n, err
}

// failure returns the error that package net would, by which callers recognise a broken connection.
func (c *conn) failure(operation string, errno syscall.Errno) error {
	cause := os.NewSyscallError(operation, errno)
	return &net.OpError{Op: operation, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: cause}
}

// transfer makes one read or write system call. The buffer must not be empty.
func transfer(call, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
		switch errno {
		case 0:
			return int(n), 0
		case syscall.EINTR:
		default:
			return 0, errno
		}
	}
}
