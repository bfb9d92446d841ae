package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// argoApplication is a stand-in for Argo CD. It applies the output of `helm template` by phases and waves, as
// https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/ describes.
type argoApplication struct {
	*chartRelease
	// rendered is the output of the last sync, and managed holds the objects other than hooks that were applied.
	rendered []objects.Object
	managed  map[string]objects.Object
}

const (
	argoPreSync = iota
	argoSync
	argoPostSync
	argoPreDelete
	argoIgnored
)

// argoStep says when Argo CD applies an object.
type argoStep struct {
	phase, wave int
}

func (a argoStep) compare(b argoStep) int {
	return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.wave, b.wave))
}

// argoStepOf reads an object's annotations. Argo CD's own take precedence over Helm's.
func argoStepOf(object objects.Object) (step argoStep, hook bool) {
	annotations := object.GetAnnotations()
	step.wave, _ = strconv.Atoi(cmp.Or(annotations["argocd.argoproj.io/sync-wave"], annotations["helm.sh/hook-weight"]))
	events := cmp.Or(annotations["argocd.argoproj.io/hook"], annotations["helm.sh/hook"])
	phases := map[string]int{
		"": argoSync, "Sync": argoSync,
		"PreSync": argoPreSync, "pre-install": argoPreSync, "pre-upgrade": argoPreSync,
		"PostSync": argoPostSync, "post-install": argoPostSync, "post-upgrade": argoPostSync,
		"PreDelete": argoPreDelete, "pre-delete": argoPreDelete,
	}
	step.phase = argoIgnored
	for event := range strings.SplitSeq(events, ",") {
		if phase, known := phases[event]; known {
			step.phase = min(step.phase, phase)
		}
	}
	return step, events != ""
}

func argoRef(object objects.Object) string {
	return object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
}

func newArgoApplication(t *testing.T, h *harness.Test) *argoApplication {
	return &argoApplication{chartRelease: newChartRelease(t, h, "$INSTANCE", "$NS"), managed: map[string]objects.Object{}}
}

// sync renders the chart with some flags of `helm template`, and applies it with pruning. It stops at a Job that
// fails, and returns its output as the error.
func (a *argoApplication) sync(flags string) error {
	a.t.Helper()
	h := a.h
	a.helm("helm template $INSTANCE charts/windvane -n $NS --include-crds " + flags + " >rendered.yaml")
	rendered, err := objects.Parse(h.ReadFile(h.Dir + "/rendered.yaml"))
	h.Must(err)
	a.rendered = rendered
	steps := map[argoStep][]objects.Object{}
	unwanted := maps.Clone(a.managed)
	for _, object := range rendered {
		if step, _ := argoStepOf(object); step.phase <= argoPostSync {
			steps[step] = append(steps[step], object)
		}
		delete(unwanted, argoRef(object))
	}
	for _, step := range slices.SortedFunc(maps.Keys(steps), argoStep.compare) {
		for ref, object := range unwanted {
			kept := strings.Contains(object.GetAnnotations()["argocd.argoproj.io/sync-options"], "Prune=false")
			if at, _ := argoStepOf(object); at == step && !kept {
				h.Delete(ref)
				delete(a.managed, ref)
			}
		}
		if err := a.applyWave(steps[step]); err != nil {
			return err
		}
	}
	for _, object := range rendered {
		if step, hook := argoStepOf(object); hook && step.phase <= argoPostSync {
			h.Delete(argoRef(object))
		}
	}
	return nil
}

// applyWave applies the objects of one wave, and runs its Jobs.
func (a *argoApplication) applyWave(wave []objects.Object) error {
	a.t.Helper()
	h := a.h
	for _, object := range wave {
		ref := argoRef(object)
		if _, hook := argoStepOf(object); !hook {
			a.managed[ref] = object
		} else if h.Exists(ref) {
			h.Delete(ref)
		}
		// Argo CD applies on the client's side, so each object must fit into an annotation of its own.
		text, err := object.MarshalJSON()
		h.Must(err)
		annotated := object.DeepCopy()
		h.Must(unstructured.SetNestedField(annotated.Object, string(text),
			"metadata", "annotations", corev1.LastAppliedConfigAnnotation))
		_, err = h.Client.ApplyObject(h.Context(), annotated)
		h.Must(err)
	}
	h.AwaitRBAC()
	for _, object := range wave {
		if object.GetKind() != "Job" {
			continue
		}
		if result := a.runJob(object); result.Code != 0 {
			return fmt.Errorf("the Job %s failed: %v", object.GetName(), result)
		}
	}
	return nil
}

// delete runs the PreDelete hooks, and deletes the application's objects.
func (a *argoApplication) delete() {
	a.t.Helper()
	a.h.Must(a.applyWave(slices.DeleteFunc(slices.Clone(a.rendered), func(object objects.Object) bool {
		step, _ := argoStepOf(object)
		return step.phase != argoPreDelete
	})))
	for ref, object := range a.managed {
		if object.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
			a.h.Delete(ref)
		}
	}
}

func TestChartInArgoCDsOrder(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	shop, blog := h.NewNamespace("shop"), h.NewNamespace("blog")
	h.NewKind("Apple")
	h.NewKind("Pear")
	h.WriteFile("crds.yaml", objects.CRD(h.Group, "Apple", "Namespaced")+objects.CRD(h.Group, "Pear", "Namespaced"))
	app := newArgoApplication(t, h)
	sync := func(namespaces, rules string) error {
		h.WriteFile("r.yaml", strings.ReplaceAll(rules, "  define: {}\n", ""))
		return app.sync(`--set-file rules.r=r.yaml -f <(windvane rbac r.yaml crds.yaml -o values --namespaces ` +
			namespaces + `)`)
	}

	t.Log("the first sync runs the pre-upgrade Job too")
	both := chartRule("apples", "Apple", "one") + chartRule("pears", "Pear", "one")
	h.Must(sync(shop+","+blog, both))
	if len(app.jobs) != 1 {
		t.Fatalf("want one Job, got %v", app.jobs)
	}
	engine := app.startPod()
	apple, pear, leaving := "Apple/"+shop+"/a", "Pear/"+shop+"/p", "Apple/"+blog+"/a"
	children := map[string]objects.Object{}
	for _, ref := range []string{apple, pear, leaving} {
		h.Put(ref, `spec: {}`)
		_, name, _ := strings.Cut(ref, "/")
		children[ref] = h.Await("ConfigMap/"+name, `data: {value: one}`)
		h.AwaitFinalizers(ref, 1)
	}

	t.Log("a sync with no change releases nothing")
	h.Must(sync(shop+","+blog, both))
	app.jobs[0].Prints("There is no finalizer to take off.")

	t.Log("a broken rule fails the sync before the rules or their permissions change")
	rules, role := h.Get(app.ref("ConfigMap", "-rules")), h.Get("Role/"+shop+"/$INSTANCE-windvane.$NS.rules")
	h.WriteFile("broken.yaml", harness.Rule("apples", `wacth: {}`))
	err := app.sync(`--set-file rules.r=broken.yaml`)
	if err == nil || !strings.Contains(err.Error(), `did you mean "watch"`) {
		t.Fatalf("the sync ended with %v", err)
	}
	h.ExpectUntouched(rules, role)

	t.Log("a sync drops a rule and a namespace, with their permissions")
	h.Must(sync(shop, chartRule("apples", "Apple", "two")))
	h.ExpectAbsent("Role/" + blog + "/$INSTANCE-windvane.$NS.rules")
	chartExpectReleased(h, pear, children[pear])
	chartExpectReleased(h, leaving, children[leaving])
	engine.Stop()
	app.startPod()
	h.Await("ConfigMap/"+shop+"/a", `data: {value: two}`)
	h.AwaitFinalizers(apple, 1)

	t.Log("deleting the application leaves the children and no finalizer")
	app.delete()
	h.AwaitGone(app.ref("ServiceAccount", ""))
	chartExpectReleased(h, apple, children[apple])
}
