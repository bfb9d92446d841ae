//go:build image && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/test/container"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// imageName is the image that the chart's default values name.
const imageName = "windvane:0.2.0"

// imageRule needs what a scratch image easily lacks: root certificates and time zones. Inside a Pod of these tests,
// 127.0.0.1:443 is the API server.
const imageRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: version
    http:
      url: https://127.0.0.1/version
      save: response.json.major
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data:
        major: ${actions.version}
        noon: ${date("2024-07-01 12:00", "2006-01-02 15:04", "Europe/Berlin")}
finalizer: {}`

// imageNode runs a release's Pods from the image.
type imageNode struct {
	*chartRelease
	image container.Image
}

func (n imageNode) newPod(workload objects.Object) *container.Pod {
	n.t.Helper()
	h := n.h
	admitted, err := n.admit(workload)
	h.Must(err)
	var spec corev1.Pod
	h.Must(kuberuntime.DefaultUnstructuredConverter.FromUnstructured(admitted.Object, &spec))
	if named := spec.Spec.Containers[0].Image; named != imageName {
		n.t.Fatalf("the Pod's image is %s", named)
	}
	account, err := h.Cluster.ServiceAccount(h.Context(), spec.Namespace, spec.Spec.ServiceAccountName)
	h.Must(err)
	pod, err := container.NewPod(h.Context(), n.t.TempDir(), &spec, n.image, account.Config)
	h.Must(err)
	n.t.Cleanup(func() { h.Must(pod.Remove()) })
	return pod
}

// startReplica starts a Pod of the Deployment, and waits until both its probes succeed.
func (n imageNode) startReplica() (*container.Pod, *process.Process) {
	n.t.Helper()
	h := n.h
	pod := n.newPod(h.Get(n.ref("Deployment", "")))
	log := filepath.Join(n.t.TempDir(), "log")
	running, err := process.StartLogged(pod.Command(), log)
	h.Must(err)
	n.t.Cleanup(func() {
		running.Kill()
		if n.t.Failed() {
			n.t.Logf("the end of a replica's log:\n%s", process.Tail(log, 40))
		}
	})
	h.Eventually("the readiness probe", func() error {
		if running.Exited() {
			n.t.Fatalf("the container ended: %v", running.Wait())
		}
		return pod.Probe(h.Context(), pod.Container.ReadinessProbe)
	})
	h.Must(pod.Probe(h.Context(), pod.Container.LivenessProbe))
	return pod, running
}

// expectConfined asserts what the kernel says about a running container.
func (n imageNode) expectConfined(pod *container.Pod) {
	n.t.Helper()
	pid, err := pod.PID(n.h.Context())
	n.h.Must(err)
	proc := fmt.Sprintf("/proc/%d/", pid)
	// These are the files of cgroup v1 and v2.
	v1, _ := os.ReadFile(proc + "root/sys/fs/cgroup/memory/memory.limit_in_bytes")
	v2, _ := os.ReadFile(proc + "root/sys/fs/cgroup/memory.max")
	status := n.h.ReadFile(proc + "status")
	for pattern, text := range map[string]string{
		`Uid:\s+65532\s`:      status,
		`Gid:\s+65532\s`:      status,
		`CapEff:\s+0+$`:       status,
		`NoNewPrivs:\s+1$`:    status,
		`(\S+ ){4}/ ro[, ]`:   n.h.ReadFile(proc + "mountinfo"),
		fmt.Sprint(512 << 20): string(v1) + string(v2),
	} {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(text) {
			n.t.Errorf("no line matches %s in:\n%s", pattern, text)
		}
	}
}

func TestImage(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// The image trusts the control plane's CA, as a real one trusts the public CAs.
	builder, err := container.NewBuilder(h.Context(), h.Path("."), t.TempDir(), h.Cluster.Admin.Config.CAData)
	h.Must(err)
	image, err := builder.Build(h.Context(), imageName, h.Path("."), "--build-arg=VERSION=0.2.0")
	h.Must(err)

	t.Run("runs the chart's Pods", func(t *testing.T) { imageRunsTheChart(t, h.Sub(t), image) })

	t.Run("of a release holds the binary that it is given", func(t *testing.T) {
		h := h.Sub(t)
		platform, files := "linux/"+runtime.GOARCH, t.TempDir()
		h.WriteFile(filepath.Join(files, platform, "windvane"), "prebuilt")
		released, err := builder.Build(h.Context(), "released", files, "--target=prebuilt", "--platform="+platform)
		h.Must(err)
		if got := h.ReadFile(released.Root + released.Entrypoint[0]); got != "prebuilt" || released.User != image.User {
			t.Errorf("it runs %.20q as %s", got, released.User)
		}
	})
}

func imageRunsTheChart(t *testing.T, h *harness.Test, image container.Image) {
	h.Exec(h.Command(image.Root+image.Entrypoint[0], "version")).OK().Prints("windvane 0.2.0 ")
	h.Patch("Namespace/$NS", `metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	node := imageNode{chartRelease: newChartRelease(t, h, "$INSTANCE", "$NS"), image: image}
	node.runPod = func(job objects.Object) harness.Result { return h.Exec(node.newPod(job).Command()) }
	const upgrade = `helm upgrade --install $INSTANCE charts/windvane -n $NS \
		-f <(windvane rbac r.yaml --live -o values) --set-file rules.r=r.yaml`

	h.WriteFile("r.yaml", harness.Rule("widgets", imageRule)+
		harness.Rule("gadgets", "watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}\nfinalizer: {}"))
	node.helm(upgrade)
	pod, leader := node.startReplica()
	node.expectConfined(pod)
	h.Widget("a", "")
	h.Put("Gadget/g", "")
	child := h.Await("ConfigMap/a", `data: {major: "1", noon: "2024-07-01T10:00:00Z"}`)
	h.AwaitFinalizers("Gadget/g", 1)

	t.Log("a standby gets ready, and takes over when the leader ends at SIGTERM")
	node.startReplica()
	h.Must(leader.Stop(corev1.DefaultTerminationGracePeriodSeconds * time.Second))
	h.Widget("b", "")
	h.Await("ConfigMap/b", "")

	t.Log("the upgrade's Job releases a rule that goes")
	h.WriteFile("r.yaml", harness.Rule("widgets", imageRule))
	node.helm(upgrade)
	node.jobs[0].Prints("released Gadget")
	h.AwaitFinalizers("Gadget/g", 0)

	t.Log("the uninstall's Job releases the rest")
	node.helm("helm uninstall $INSTANCE -n $NS")
	node.jobs[0].Prints("released Widget")
	chartExpectReleased(h, "Widget/a", child)
}
