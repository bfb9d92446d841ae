//go:build !unix

package cores

import "time"

// cpuTime returns zero, which disables Govern on this platform.
func cpuTime() time.Duration { return 0 }
