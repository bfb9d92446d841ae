package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/test/process"
)

// Pod is the one container of a Pod, ready to run. It gets the user, root file system, privileges, memory limit,
// environment and ServiceAccount token that its spec says. It gets no seccomp profile and no capability.
type Pod struct {
	// Container is the container's spec.
	Container corev1.Container

	id, dir string
	network *network
	disarm  func()
}

// NewPod prepares a Pod that has passed admission, in an empty folder. account has the address of the API server, its
// CA, and the token of the Pod's ServiceAccount.
func NewPod(ctx context.Context, dir string, pod *corev1.Pod, image Image, account *rest.Config) (p *Pod, err error) {
	p = &Pod{Container: pod.Spec.Containers[0], id: pod.Name + "-" + rand.String(5), dir: dir}
	spec, err := runtimeSpec(pod, image)
	if err != nil {
		return nil, err
	}
	mounts, err := mountToken(dir, pod, account)
	if err != nil {
		return nil, err
	}
	spec.Mounts = append(spec.Mounts, mounts...)
	if p.network, err = newNetwork(ctx, strings.TrimPrefix(account.Host, "https://")); err != nil {
		return nil, err
	}
	spec.Linux.Namespaces = append(spec.Linux.Namespaces,
		specs.LinuxNamespace{Type: specs.NetworkNamespace, Path: p.network.path})
	config, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	// A container outlives runc, so it has to be deleted even if the test is killed.
	if p.disarm, err = process.AtExit(`runc delete --force "$1"`, p.id); err != nil {
		return nil, err
	}
	return p, writeFiles(dir, map[string][]byte{"config.json": config})
}

func runtimeSpec(pod *corev1.Pod, image Image) (*specs.Spec, error) {
	container := pod.Spec.Containers[0]
	security := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
	var user specs.User
	if _, err := fmt.Sscanf(image.User, "%d:%d", &user.UID, &user.GID); err != nil || user.UID == 0 {
		return nil, fmt.Errorf("runAsNonRoot needs a numeric user other than root, and the image has %q", image.User)
	}
	command := container.Command
	if command == nil {
		command = image.Entrypoint
	}
	env := append(slices.Clone(image.Env), "KUBERNETES_SERVICE_HOST="+serviceHost, "KUBERNETES_SERVICE_PORT="+servicePort)
	for _, variable := range container.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	return &specs.Spec{
		Version:  specs.Version,
		Hostname: pod.Name,
		Root:     &specs.Root{Path: image.Root, Readonly: ptr.Deref(security.ReadOnlyRootFilesystem, false)},
		Process: &specs.Process{
			User:            user,
			Args:            slices.Concat(command, container.Args),
			Env:             env,
			Cwd:             "/",
			Capabilities:    &specs.LinuxCapabilities{},
			NoNewPrivileges: !ptr.Deref(security.AllowPrivilegeEscalation, true),
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"mode=755"}},
			{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"ro"}},
			{Destination: "/sys/fs/cgroup", Type: "cgroup", Source: "cgroup", Options: []string{"ro"}},
		},
		Linux: &specs.Linux{
			Resources: &specs.LinuxResources{
				Memory: &specs.LinuxMemory{Limit: new(container.Resources.Limits.Memory().Value())},
			},
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.MountNamespace},
			},
		},
	}, nil
}

// mountToken writes the files of the projected volume that admission gives a Pod, and returns its mounts.
func mountToken(dir string, pod *corev1.Pod, account *rest.Config) (mounts []specs.Mount, err error) {
	source := filepath.Join(dir, "token")
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		if !strings.HasPrefix(mount.Name, "kube-api-access-") {
			return nil, fmt.Errorf("the volume %s is not supported", mount.Name)
		}
		mounts = append(mounts,
			specs.Mount{Destination: mount.MountPath, Type: "bind", Source: source, Options: []string{"rbind", "ro"}})
	}
	return mounts, writeFiles(source, map[string][]byte{
		"token":     []byte(account.BearerToken),
		"ca.crt":    account.CAData,
		"namespace": []byte(pod.Namespace),
	})
}

// Command returns the command that runs the container. It passes signals on, and has the container's output and exit
// status.
func (p *Pod) Command() *exec.Cmd { return exec.Command("runc", "run", "--bundle", p.dir, p.id) }

// PID returns the host's process ID of the running container.
func (p *Pod) PID(ctx context.Context) (int, error) {
	text, err := run(ctx, "runc", "state", p.id)
	if err != nil {
		return 0, err
	}
	var state specs.State
	err = json.Unmarshal([]byte(text), &state)
	return state.Pid, err
}

// Probe sends one HTTP probe to the container.
func (p *Pod) Probe(ctx context.Context, probe *corev1.Probe) error {
	port := probe.HTTPGet.Port.IntVal
	for _, named := range p.Container.Ports {
		if named.Name == probe.HTTPGet.Port.StrVal {
			port = named.ContainerPort
		}
	}
	url := fmt.Sprintf("http://%s:%d%s", podIP, port, probe.HTTPGet.Path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{
		Transport: &http.Transport{DialContext: p.network.dial, DisableKeepAlives: true},
		Timeout:   time.Duration(probe.TimeoutSeconds) * time.Second,
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New(url + ": " + response.Status)
	}
	return nil
}

// Remove kills the container if it still runs, and frees what it had.
func (p *Pod) Remove() error {
	defer p.disarm()
	defer p.network.close()
	_, err := run(context.Background(), "runc", "delete", "--force", p.id)
	return err
}
