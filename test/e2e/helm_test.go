package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// chartRelease is a Helm release, with a stand-in for the kubelet: it runs the
// binary with the arguments and the ServiceAccount of the chart's own Pods.
type chartRelease struct {
	t               *testing.T
	h               *harness.Test
	name, namespace string
	// binary stands for the image of the Pods that start next. It is empty for the suite's own.
	binary string
	// jobs holds the results of the hook Jobs that the last command ran.
	jobs []harness.Result
	// runPod runs the Pod of a Job to its end.
	runPod func(job objects.Object) harness.Result
}

// newChartRelease lays out h.Dir like a checkout, with helm and windvane in bin.
func newChartRelease(t *testing.T, h *harness.Test, name, namespace string) *chartRelease {
	t.Helper()
	helm, err := build.Helm(h.Context(), os.Stderr)
	h.Must(err)
	h.Must(os.Mkdir(filepath.Join(h.Dir, "bin"), 0o750))
	for link, target := range map[string]string{
		"bin/helm":     helm,
		"bin/windvane": suite.Binary(t),
		"charts":       h.Path("charts"),
	} {
		h.Must(os.Symlink(target, filepath.Join(h.Dir, link)))
	}
	r := &chartRelease{t: t, h: h, name: h.Expand(name), namespace: h.Expand(namespace)}
	r.runPod = r.runBinary
	return r
}

// ref names one of the release's objects.
func (r *chartRelease) ref(kind, suffix string) string {
	return kind + "/" + r.namespace + "/" + r.name + "-windvane" + suffix
}

// helm runs a line of bash that must succeed.
func (r *chartRelease) helm(line string) string {
	r.t.Helper()
	output, code := r.tryHelm(line)
	if code != 0 {
		r.t.Fatalf("%s: exit status %d\n%s\nJobs: %v", line, code, output, r.jobs)
	}
	return output
}

// tryHelm runs a line of bash as the admin, and runs the Jobs that appear meanwhile.
func (r *chartRelease) tryHelm(line string) (output string, code int) {
	r.t.Helper()
	h := r.h
	cmd := h.Command("bash", "-c", line)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+h.Cluster.Admin.Kubeconfig,
		"PATH="+filepath.Join(h.Dir, "bin")+":"+os.Getenv("PATH"))
	log := h.WriteFile("helm.log", "")
	shell, err := process.StartLogged(cmd, log)
	h.Must(err)
	defer shell.Kill()
	r.jobs = nil
	h.Eventually(line, func() error {
		for _, job := range h.List("Job/"+r.namespace, "app.kubernetes.io/instance="+r.name) {
			if objects.Field(job, "status.startTime") == "" {
				r.runJob(job)
			}
		}
		if !shell.Exited() {
			return fmt.Errorf("it still runs:\n%s", h.ReadFile(log))
		}
		return nil
	})
	return h.ReadFile(log), shell.ExitCode()
}

func (r *chartRelease) runBinary(job objects.Object) harness.Result {
	r.t.Helper()
	args, account := r.pod(job)
	cmd := r.h.Command(cmp.Or(r.binary, suite.Binary(r.t)), args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+account.Kubeconfig)
	return r.h.Exec(cmd)
}

// runJob runs a Job's Pod, and writes the Job's status as its controller would.
func (r *chartRelease) runJob(job objects.Object) harness.Result {
	r.t.Helper()
	result := r.runPod(job)
	r.jobs = append(r.jobs, result)
	r.h.SetStatus("Job/"+r.namespace+"/"+job.GetName(), jobStatus(result.Code == 0))
	return result
}

// jobStatus returns the status of a Job that has just ended.
func jobStatus(succeeded bool) string {
	status := `
startTime: %[1]q
completionTime: %[1]q
succeeded: 1
conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`
	if !succeeded {
		status = `
startTime: %[1]q
failed: 2
conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]`
	}
	return fmt.Sprintf(status, time.Now().UTC().Format(time.RFC3339))
}

// startPod starts one replica of the Deployment.
func (r *chartRelease) startPod() *harness.Engine {
	r.t.Helper()
	engine := r.h.NewEngine()
	engine.Args, engine.User = r.pod(r.h.Get(r.ref("Deployment", "")))
	engine.Instance, engine.Namespace, engine.LeaderElect = r.name, r.namespace, true
	engine.Binary = r.binary
	engine.Start()
	return engine
}

// pod passes a workload's Pod through admission with a dry run, and returns its arguments and the identity of its
// ServiceAccount.
func (r *chartRelease) pod(workload objects.Object) ([]string, controlplane.Identity) {
	r.t.Helper()
	h := r.h
	pod, err := r.admit(workload)
	h.Must(err)
	containers, _, _ := unstructured.NestedSlice(pod.Object, "spec", "containers")
	args, _, err := unstructured.NestedStringSlice(containers[0].(map[string]any), "args")
	h.Must(err)
	account, err := h.Cluster.ServiceAccount(h.Context(), r.namespace, objects.Field(pod, "spec.serviceAccountName"))
	h.Must(err)
	// In a Pod, client-go defaults to the Pod's own namespace.
	h.Must(account.SetNamespace(r.namespace))
	return args, account
}

func (r *chartRelease) admit(workload objects.Object) (objects.Object, error) {
	template, _, _ := unstructured.NestedMap(workload.Object, "spec", "template")
	pod := &unstructured.Unstructured{Object: template}
	pod.SetAPIVersion("v1")
	pod.SetKind("Pod")
	pod.SetName(workload.GetName())
	pods, _, err := r.h.Client.Locate("Pod/" + r.namespace + "/" + pod.GetName())
	if err != nil {
		return nil, err
	}
	return pods.Create(r.h.Context(), pod, metav1.CreateOptions{
		DryRun:          []string{metav1.DryRunAll},
		FieldValidation: metav1.FieldValidationStrict,
	})
}
