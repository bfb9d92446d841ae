//go:build unix

package cores

import (
	"syscall"
	"time"
)

// cpuTime gives the time for which the process has run on any core, or zero if that is not known.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // A failure leaves it zero.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
