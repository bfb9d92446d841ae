package container

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// goImage stands in for the golang image. Builder mounts the host's toolchain and caches at these paths.
const goImage = `FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
ENV PATH=/go/root/bin:/usr/bin:/bin GOMODCACHE=/go/mod GOCACHE=/go/cache GOPROXY=off GOTOOLCHAIN=local
WORKDIR /tmp
`

// Builder builds the Dockerfile of a checkout, in an image store of its own.
type Builder struct {
	checkout, dir string
	volumes       []string
}

// Image is an image that is unpacked in a folder.
type Image struct {
	Root            string
	User            string
	Entrypoint, Env []string
}

// NewBuilder makes an image store in dir, with a stand-in for the golang image of the version in go.mod. The stand-in
// has these root certificates, and compiles with the host's Go and its caches.
func NewBuilder(ctx context.Context, checkout, dir string, rootCertificates []byte) (*Builder, error) {
	b := &Builder{checkout: checkout, dir: dir}
	version, err := goVersion(checkout)
	if err != nil {
		return nil, err
	}
	// The build may not use the network, so the host fetches the modules.
	if _, err := run(ctx, "go", "-C", checkout, "mod", "download"); err != nil {
		return nil, err
	}
	for variable, target := range map[string]string{
		"GOROOT": "/go/root:ro", "GOMODCACHE": "/go/mod:ro", "GOCACHE": "/go/cache",
	} {
		source, err := run(ctx, "go", "-C", checkout, "env", variable)
		if err != nil {
			return nil, err
		}
		b.volumes = append(b.volumes, "--volume="+source+":"+target)
	}
	// RUN needs the host's shell, and the shell needs its libraries.
	libraries, _ := filepath.Glob("/lib*") // The pattern is valid.
	for _, path := range append(libraries, "/bin", "/usr") {
		b.volumes = append(b.volumes, "--volume="+path+":"+path+":ro")
	}

	source := filepath.Join(dir, "golang")
	err = writeFiles(source, map[string][]byte{"Dockerfile": []byte(goImage), "ca-certificates.crt": rootCertificates})
	if err == nil {
		_, err = b.buildah(ctx, "build", "--isolation=chroot", "--tag=golang:"+version, source)
	}
	return b, err
}

// goVersion returns the version of Go that go.mod asks for, without the patch number.
func goVersion(checkout string) (string, error) {
	text, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	if err != nil {
		return "", err
	}
	module, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return "", err
	}
	return strings.Join(strings.Split(module.Go.Version, ".")[:2], "."), nil
}

// Build builds the Dockerfile over a build context, with further flags of `buildah build`, and unpacks the image.
func (b *Builder) Build(ctx context.Context, name, buildContext string, flags ...string) (Image, error) {
	args := append([]string{
		"build", "--isolation=chroot", "--pull-never", "--tag=" + name, "--file=" + filepath.Join(b.checkout, "Dockerfile"),
	}, b.volumes...)
	if _, err := b.buildah(ctx, append(append(args, flags...), buildContext)...); err != nil {
		return Image{}, err
	}
	description, err := b.buildah(ctx, "inspect", "--type=image", name)
	if err != nil {
		return Image{}, err
	}
	var described struct{ OCIv1 struct{ Config Image } }
	if err := json.Unmarshal([]byte(description), &described); err != nil {
		return Image{}, err
	}
	image := described.OCIv1.Config
	unpacked, err := b.buildah(ctx, "from", "--pull-never", name)
	if err == nil {
		image.Root, err = b.buildah(ctx, "mount", unpacked)
	}
	return image, err
}

// buildah runs buildah on the builder's store. The vfs driver keeps plain folders, so it leaves no mount to clean up.
func (b *Builder) buildah(ctx context.Context, args ...string) (string, error) {
	store := []string{"--root=" + b.dir + "/store", "--runroot=" + b.dir + "/run", "--storage-driver=vfs"}
	return run(ctx, "buildah", append(store, args...)...)
}

// run returns the standard output of a program.
func run(ctx context.Context, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// writeFiles makes a folder with files that any user may read.
func writeFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
