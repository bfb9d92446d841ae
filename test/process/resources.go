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

// TempDir makes a folder that goes when remove is called or this process ends.
func TempDir(pattern string) (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", pattern); err != nil {
		return "", nil, err
	}
	// The pause lets the processes that write there die first.
	disarm, err := atExit(`sleep 1; rm -rf -- "$1"`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		disarm()
	}, nil
}

// FreeAddress returns a host:port on 127.0.0.1 that stays free before a server
// listens, and while it restarts. The port lies below the range that the kernel
// gives to connections, and no other call gets it while this process lives.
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

// claim takes the UDP port of a number for good, as a lock that other test
// processes see too. Package net would close it once it is unreachable.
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
