package source

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isBeingWritten reports whether a process is known to have the file open for writing, as in `generate > rules.yaml`.
// It asks for a read lease (see fcntl(2)), which Linux refuses with EAGAIN while the file has a writer. Only the owner
// of a file may ask, so the result is false for other files. Closing the file releases the lease.
func isBeingWritten(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || system.Type == unix.NFS_SUPER_MAGIC {
		return false // NFS can refuse a lease even if the file has no writer.
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
