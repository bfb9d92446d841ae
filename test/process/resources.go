package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"syscall"
)

// TempDir creates a directory that is deleted when remove is called or this process exits.
func TempDir(pattern string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", pattern); err != nil {
		return "", nil, err
	}
	// The pause lets the processes that write there die first.
	disarm, err := AtExit(`sleep 1; rm -rf -- "$1"`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		disarm()
	}, nil
}

// FreeAddress reserves a host:port on 127.0.0.1 for as long as this process lives, so it stays free before a server
// listens and while the server restarts. The port is below the kernel's ephemeral range.
func FreeAddress() (string, error) {
	var err error
	for range 100 {
		port := 11000 + rand.IntN(21000)
		if err = claim(port); err != nil {
			continue
		}
		address := fmt.Sprintf("127.0.0.1:%d", port)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("no free port: %w", err)
}

// claim binds the UDP port with this number and never closes it, as a lock that other test processes can see. It uses a
// raw socket because package net closes its sockets when they are garbage collected.
func claim(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(socket)
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return errors.Join(err, syscall.Close(socket))
	}
	return nil
}

// Tail returns the last lines of a log file, for an error message.
func Tail(log string, lines int) string {
	text, err := os.ReadFile(log)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
