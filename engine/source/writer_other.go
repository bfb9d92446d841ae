//go:build !linux

package source

// isBeingWritten always returns false, because only Linux can tell whether a file is open for writing.
func isBeingWritten(string) bool { return false }
