package leader

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// newIdentity returns the Lease holder identity of this process, as HOST_PID_RANDOM. The random part is needed
// because a restarted container has the same host name and process ID.
func newIdentity() string {
	return fmt.Sprintf("%s%d_%s", hostPrefix(), os.Getpid(), strings.ToLower(rand.Text()[:8]))
}

func hostPrefix() string {
	host, _ := os.Hostname() // The random part keeps identities unique without a host name.
	return host + "_"
}

// logStandby logs why this replica is not the leader.
func logStandby(log *slog.Logger, lease, holder string) {
	message := "standing by: another replica holds the lease"
	if diedHere(holder) {
		message = fmt.Sprintf("waiting about %s for the lease of an earlier process on this host, "+
			"which ended without releasing it", leaseDuration)
	}
	log.Info(message, "lease", lease, "holder", holder)
}

// diedHere reports whether another holder's identity belongs to a process on this host that has exited. Containers
// may share a host name, so the result is only reliable enough for a log line.
func diedHere(identity string) bool {
	rest, here := strings.CutPrefix(identity, hostPrefix())
	number, _, _ := strings.Cut(rest, "_")
	pid, err := strconv.Atoi(number)
	if !here || err != nil || pid <= 0 {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return pid == os.Getpid() || errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
