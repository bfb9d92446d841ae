package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/objects"
)

// A step is one random change or fault. It draws the same random numbers whatever state it finds, so that the seed
// determines all the steps.
type step struct {
	weight int
	take   func(*trial)
}

// gentle returns the steps that do not touch the engine's process or its rules.
func gentle() []step {
	return []step{
		{30, (*trial).editParent}, {7, (*trial).deleteParent}, {2, (*trial).replaceParent},
		{10, (*trial).editNotice}, {3, (*trial).toggleTypo},
		{8, (*trial).editGadget}, {4, (*trial).editSettings},
		{6, (*trial).editChild}, {4, (*trial).deleteChild}, {2, (*trial).copyChild}, {2, (*trial).stripMarks},
		{5, (*trial).failAPIRequests}, {3, (*trial).slowWatches}, {3, (*trial).failServiceRequests},
		{5, (*trial).stopFaults}, {2, (*trial).disconnect}, {1, (*trial).expireWatches},
	}
}

func rough() []step {
	return append(gentle(), []step{
		{3, (*trial).editKeeper}, {2, (*trial).breakKeeper}, {1, (*trial).editRegistrar}, {10, changeFleet},
		{2, (*trial).killEngine}, {1, (*trial).terminateEngine}, {2, (*trial).killAfterWrite},
		{2, (*trial).killAfterCall},
	}...)
}

// opening returns the steps of the first round. The finalizers of a removed rule stay for half a minute, so only this
// round removes one: they then come off among the faults of later rounds, and the end does not wait for them.
func opening() []step { return append(rough(), step{5, (*trial).toggleSentry}) }

// parent is a Widget as the steps write it.
type parent struct {
	name                   string
	kept, registered, held bool
	spec                   spec
}

func parentNames() []string { return []string{"w0", "w1", "w2", "w3"} }

// editParent creates or edits a parent. There are few possible values, so a field often returns to an earlier one.
func (t *trial) editParent() {
	p := t.parents[pick(t, parentNames()...)]
	value := func() { p.spec.Value = pick(t, "a", "b", "c") }
	parts := func() {
		p.spec.Parts = slices.DeleteFunc([]string{"a", "b", "c"}, func(string) bool { return t.chance(2) })
	}
	pick(t, value, value, parts, parts,
		func() { p.kept = !p.kept || t.chance(2) },
		func() { p.spec.Enabled = !p.spec.Enabled || t.chance(2) },
		func() { p.registered = !p.registered },
		func() { p.spec.Group = pick(t, "a", "b") },
		func() { p.spec.Settings = pick(t, "settings-a", "settings-b") },
		func() { p.spec.Patches = !p.spec.Patches },
		func() { p.spec.Squats = !p.spec.Squats && t.chance(3) },
		func() { p.held = !p.held && t.chance(2) },
	)()
	t.putParent(p)
}

func (p *parent) ref() string { return "Widget/home/" + p.name }

func (t *trial) putParent(p *parent) { t.put(p.ref(), t.manifest(p)) }

func (t *trial) manifest(p *parent) string {
	var finalizers string
	if p.held {
		finalizers = ", finalizers: [" + holdFinalizer + "]"
	}
	spec, err := json.Marshal(p.spec)
	t.h.Must(err)
	return fmt.Sprintf(`{metadata: {labels: {kept: "%v", registered: "%v"}, annotations: {edit: "%d"}%s}, spec: %s}`,
		p.kept, p.registered, len(t.journal), finalizers, spec)
}

func (t *trial) replaceParent() {
	p := t.parents[pick(t, parentNames()...)]
	if replaced := t.replace(p.ref(), t.manifest(p)); replaced != nil {
		t.replaced[replaced.GetUID()] = true
	}
}

func (t *trial) deleteParent() {
	p := t.parents[pick(t, parentNames()...)]
	propagation := metav1.DeletePropagationBackground
	if t.chance(4) {
		propagation = metav1.DeletePropagationForeground
	}
	// Without a precondition, the API server ignores a finalizer that is added between its own read and its delete.
	ref := p.ref()
	deleted := t.retry(func(ctx context.Context) (objects.Object, error) {
		widget, err := t.h.Client.Get(ctx, t.ref(ref))
		if err != nil {
			return nil, err
		}
		widgets, name, err := t.h.Client.Locate(t.ref(ref))
		if err != nil {
			return nil, err
		}
		options := metav1.NewRVDeletionPrecondition(widget.GetResourceVersion())
		options.PropagationPolicy = &propagation
		return widget, widgets.Delete(ctx, name, *options)
	})
	if deleted != nil {
		t.note("delete %s %s, with UID %s and %v", ref, propagation, deleted.GetUID(), deleted.GetFinalizers())
	}
	if t.chance(3) {
		t.putParent(p)
	}
}

func (t *trial) editGadget() {
	if ref := "Gadget/home/" + pick(t, "g0", "g1", "g2"); t.chance(4) {
		t.remove(ref)
	} else {
		t.put(ref, fmt.Sprintf("{metadata: {labels: {group: %s}}, spec: {value: %s}}", pick(t, "a", "b"),
			pick(t, "a", "b", "c")))
	}
}

func (t *trial) editSettings() {
	if ref := "ConfigMap/home/" + pick(t, "settings-a", "settings-b"); t.chance(5) {
		t.remove(ref)
	} else {
		t.put(ref, "data: {value: "+pick(t, "a", "b", "c")+"}")
	}
}

// toggleTypo breaks or mends the ConfigMap that all tenants read.
func (t *trial) toggleTypo() {
	data := pick(t, "qouta: enforced", "quota: enfroced")
	if t.typo = !t.typo; !t.typo {
		data = "quota: enforced"
	}
	t.put(planRef, "data: {"+data+"}")
}

// editNotice causes one event for the notifier's hooks.
func (t *trial) editNotice() {
	ref, remove := "Gadget/home/"+pick(t, "notice-0", "notice-1", "notice-2"), t.chance(3)
	before, at := t.get(ref), time.Now()
	if before != nil && remove {
		t.remove(ref)
		t.happened[fmt.Sprint("deleted ", before.GetUID())] = at
		return
	}
	value := fmt.Sprint("v", len(t.journal))
	uid := t.put(ref, `{metadata: {labels: {notice: "true"}}, spec: {value: `+value+`}}`).GetUID()
	if before == nil {
		t.happened[fmt.Sprint("added ", uid)] = at
	} else {
		t.happened[fmt.Sprint("modified ", uid, " to ", value)] = at
	}
}

// pickChild names a child that one of these parents may have.
func (t *trial) pickChild(parents ...string) string {
	return strings.Replace(pick(t,
		"ConfigMap/home/*-a", "ConfigMap/home/*-b", "ConfigMap/home/*-tuned", "Secret/home/*-password",
		"Role/home/*-extra",
		"ConfigMap/away/*-g0", "ConfigMap/away/*-g1", "ServiceAccount/away/*-ticket",
	), "*", pick(t, parents...), 1)
}

func (t *trial) editChild() {
	ref := t.pickChild(append(parentNames(), "anchor")...)
	switch {
	case strings.HasPrefix(ref, "Secret/"), t.chance(3):
		if child := t.patch(ref, "metadata: {annotations: {note: theirs}}"); child != nil {
			t.noted[ref] = child.GetUID()
		}
	case strings.HasPrefix(ref, "ConfigMap/"):
		t.patch(ref, "data: {value: "+pick(t, "drifted", "null")+"}")
	default:
		t.patch(ref, "metadata: {annotations: {value: drifted}}")
	}
}

func (t *trial) deleteChild() { t.remove(t.pickChild(parentNames()...)) }

// copyChild copies a child's labels and annotations to a foreign object.
func (t *trial) copyChild() {
	ref := t.pickChild(append(parentNames(), "anchor")...)
	child := t.get(ref)
	if child == nil {
		return
	}
	metadata, err := json.Marshal(metav1.ObjectMeta{Labels: child.GetLabels(), Annotations: child.GetAnnotations()})
	t.h.Must(err)
	ref = fmt.Sprint(strings.TrimSuffix(ref, child.GetName()), "copy-", len(t.journal))
	t.foreign[ref] = t.put(ref, "metadata: "+string(metadata)).GetResourceVersion()
}

// stripMarks removes the marks of a child that is always desired. If any other child lost them, the engine could not
// know that it should prune it.
func (t *trial) stripMarks() {
	delete(t.noted, anchorChild)
	t.patch(anchorChild, pick(t, "metadata: {labels: null}", "metadata: {annotations: null}",
		"metadata: {labels: null, annotations: null}"))
}

func (t *trial) editKeeper() {
	t.saveKeeper(keeper{
		renamed:   t.chance(2),
		legacy:    t.chance(2),
		extra:     t.chance(2),
		suspended: t.chance(6) && len(t.keepers) > 0,
		limited:   t.chance(3) && len(t.keepers) > 0,
	})
}

func (t *trial) saveKeeper(k keeper) {
	k.number = len(t.keepers)
	t.note("save keeper %+v", k)
	t.keepers, t.broken = append(t.keepers, k), false
	t.files().WriteRule(k.text())
}

func (t *trial) breakKeeper() {
	if child := t.get(anchorChild); child != nil {
		shown, err := strconv.Atoi(objects.Field(child, "data.revision"))
		t.h.Must(err)
		t.proven = shown
	}
	edit := pick(t,
		[2]string{"forEach:", "forEech:"},
		[2]string{"object.spec.enabled", "object.spec.enabled &&"},
		[2]string{"spec:\n", "spec: [\n"},
	)
	t.note("break keeper with %q, after revision %d has run", edit[1], t.proven)
	t.broken, t.unparsable = true, strings.Contains(edit[1], "[")
	t.files().WriteFile("keeper.yaml", strings.Replace(keeper{}.text(), edit[0], edit[1], 1))
}

// repairKeeper saves a valid revision if the running one may be suspended. It also does so if the sentry was removed
// while the keeper's file does not parse, because the engine treats no rule as removed until every file parses.
func (t *trial) repairKeeper() {
	candidates := t.keepers[len(t.keepers)-1:]
	if t.broken {
		candidates = t.keepers[t.proven:]
	}
	sentryNotRemoved := t.broken && t.unparsable && !t.hasSentry
	maybeSuspended := slices.ContainsFunc(candidates, func(k keeper) bool { return k.suspended })
	if sentryNotRemoved || maybeSuspended {
		t.saveKeeper(keeper{})
	}
}

func (t *trial) editRegistrar() {
	t.registrar++
	t.note("save registrar %d", t.registrar)
	t.files().WriteRule(registrar(t.endpoint.URL, t.registrar))
}

func (t *trial) toggleSentry() {
	t.hasSentry = !t.hasSentry
	t.note("sentry present: %v", t.hasSentry)
	if t.hasSentry {
		t.files().WriteRule(sentry())
	} else {
		t.files().RemoveFile("sentry.yaml")
	}
}
