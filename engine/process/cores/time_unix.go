//go:build unix

package cores

import (
	"syscall"
	"time"
)

// cpuTime returns the user and system CPU time of the process, or zero if it is unknown.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // A failure leaves it zero.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
