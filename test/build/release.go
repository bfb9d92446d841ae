package build

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Release returns a folder with the files of an earlier commit of this repository, and the windvane binary that is
// built from them. Both are kept in the user's cache directory. It needs git, tar and the repository's history.
func Release(ctx context.Context, commit string, progress io.Writer) (source, binary string, err error) {
	dir, err := cacheDir("release-" + commit)
	if err != nil {
		return "", "", err
	}
	source, binary = filepath.Join(dir, "source"), filepath.Join(dir, "windvane")
	return source, binary, buildOnce(ctx, binary, progress, func() error {
		if err := export(ctx, commit, source); err != nil {
			return err
		}
		return tool{pkg: "./cmd/windvane"}.compile(ctx, source, binary, progress)
	})
}

// export writes the files of a commit into a folder.
func export(ctx context.Context, commit, dir string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	archive := dir + ".tar"
	defer os.Remove(archive)
	for _, cmd := range []*exec.Cmd{
		exec.CommandContext(ctx, "git", "-C", root, "archive", "--output", archive, commit),
		exec.CommandContext(ctx, "tar", "-x", "-f", archive, "-C", dir),
	} {
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot export commit %s, which a shallow clone lacks: %v: %w\n%s", commit, cmd, err, output)
		}
	}
	return nil
}
