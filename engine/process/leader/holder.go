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

// newIdentity gives HOST_PID_RANDOM. A restarted container has the same host and process id.
func newIdentity() string {
	return fmt.Sprintf("%s%d_%s", hostPrefix(), os.Getpid(), strings.ToLower(rand.Text()[:8]))
}

func hostPrefix() string {
	host, _ := os.Hostname() // Identities are unique without it.
	return host + "_"
}

// announce says why this replica does not lead.
func announce(log *slog.Logger, lease, holder string) {
	message := "standing by: another replica holds the lease"
	if diedHere(holder) {
		message = fmt.Sprintf("waiting about %s for the lease of an earlier process on this host, which ended without releasing it", leaseDuration)
	}
	log.Info(message, "lease", lease, "holder", holder)
}

// diedHere reports whether another's identity is that of a process of this host that is gone.
// Containers may share a host name, so this is good for a log line and no more.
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
