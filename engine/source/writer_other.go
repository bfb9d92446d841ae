//go:build !linux

package source

// isBeingWritten cannot be known on this system.
func isBeingWritten(string) bool { return false }
