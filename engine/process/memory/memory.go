// Package memory finds out how much memory the process may use, and tells Go's garbage collector.
//
// By default Go lets the heap grow to twice what is in use, whatever the container's limit is.
package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// FollowContainer sets Go's soft memory limit to 90% of the container's, as the chart does through GOMEMLIMIT.
// It does nothing if that variable is set, or if there is no limit.
func FollowContainer() {
	if limit := cgroupLimit(os.DirFS("/")); limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * 9)
	}
}

// CollectSooner makes the garbage collector let the heap grow by half, where the default is to let it double. That
// suits a large heap that seldom changes. It does nothing if GOGC is set.
func CollectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// Limit returns the memory that the process can count on. That is GOMEMLIMIT if it is set. Otherwise it is the
// soft limit, but no more than assumed, because a large cgroup may be a whole machine that others use too.
func Limit(assumed int64) int64 {
	limit := debug.SetMemoryLimit(-1)
	if limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") != "" {
		return limit
	}
	return min(limit, assumed)
}

// cgroupLimit returns the lowest memory limit of the process's cgroup and its ancestors, or math.MaxInt64.
func cgroupLimit(root fs.FS) int64 {
	lowest := int64(math.MaxInt64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // Without the file there is no cgroup.
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may have its own cgroup mounted as the root, while the path is still that on the host.
		for group = path.Join("/", group); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
				lowest = min(lowest, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return lowest
}
