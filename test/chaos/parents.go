package chaos

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/objects"
)

// parent is a Widget in $NS-home, as the steps write it.
type parent struct {
	name                   string
	kept, registered, held bool
	spec                   spec
}

func (p *parent) ref() string { return "Widget/home/" + p.name }

func parentNames() []string { return []string{"w0", "w1", "w2", "w3"} }

// parents changes the objects that the rules keeper, registrar and sentry watch and look up.
type parents struct {
	api    *client
	dice   dice
	past   *history
	byName map[string]*parent
}

// newParents creates the initial objects. No step edits the parents "anchor" and "waiter", but the waiter's related
// ConfigMap is deleted once the first passes are done.
func newParents(api *client, d dice, past *history) *parents {
	ps := &parents{api: api, dice: d, past: past, byName: map[string]*parent{}}
	api.put("Gadget/home/fixed", "{metadata: {labels: {group: fixed}}, spec: {value: fixed}}")
	for _, name := range []string{"anchor", "waiter", "a", "b"} {
		api.put("ConfigMap/home/settings-"+name, "data: {value: first}")
	}
	for _, name := range []string{"anchor", "waiter"} {
		p := ps.prepare(name)
		p.registered = name == "anchor"
		p.spec = spec{Value: "fixed", Enabled: true, Parts: []string{"a"}, Group: "fixed", Settings: "settings-" + name}
		ps.put(p)
	}
	for _, name := range parentNames() {
		ps.byName[name] = ps.prepare(name)
	}
	return ps
}

// prepare creates the ConfigMap that a parent patches, but not the parent itself.
func (ps *parents) prepare(name string) *parent {
	ps.api.put("ConfigMap/home/target-"+name, "data: {value: original}")
	return &parent{name: name, kept: true, registered: true, spec: spec{
		Value: "a", Enabled: true, Parts: []string{"a", "b"}, Group: "a", Settings: "settings-a",
	}}
}

// releaseAll takes the finalizer of the other controller off.
func (ps *parents) releaseAll() {
	for _, name := range parentNames() {
		if p := ps.byName[name]; p.held {
			p.held = false
			ps.put(p)
		}
	}
}

// edit creates or edits a parent. There are few possible values, so a field often returns to an earlier one.
func (ps *parents) edit() {
	p := ps.byName[pick(ps.dice, parentNames()...)]
	value := func() { p.spec.Value = pick(ps.dice, "a", "b", "c") }
	parts := func() { p.spec.Parts = ps.dice.subset("a", "b", "c") }
	pick(ps.dice, value, value, parts, parts,
		func() { p.kept = !p.kept || ps.dice.chance(2) },
		func() { p.spec.Enabled = !p.spec.Enabled || ps.dice.chance(2) },
		func() { p.registered = !p.registered },
		func() { p.spec.Group = pick(ps.dice, "a", "b") },
		func() { p.spec.Settings = pick(ps.dice, "settings-a", "settings-b") },
		func() { p.spec.Patches = !p.spec.Patches },
		func() { p.spec.Squats = !p.spec.Squats && ps.dice.chance(3) },
		func() { p.held = !p.held && ps.dice.chance(2) },
	)()
	ps.put(p)
}

func (ps *parents) put(p *parent) { ps.api.put(p.ref(), ps.manifest(p)) }

func (ps *parents) manifest(p *parent) string {
	var finalizers string
	if p.held {
		finalizers = ", finalizers: [" + holdFinalizer + "]"
	}
	spec, err := json.Marshal(p.spec)
	ps.api.h.Must(err)
	return fmt.Sprintf(`{metadata: {labels: {kept: "%v", registered: "%v"}, annotations: {edit: "%d"}%s}, spec: %s}`,
		p.kept, p.registered, len(ps.api.journal), finalizers, spec)
}

func (ps *parents) replace() {
	p := ps.byName[pick(ps.dice, parentNames()...)]
	if replaced := ps.api.replace(p.ref(), ps.manifest(p)); replaced != nil {
		ps.past.replaced[replaced.GetUID()] = true
	}
}

func (ps *parents) delete() {
	p := ps.byName[pick(ps.dice, parentNames()...)]
	propagation := metav1.DeletePropagationBackground
	if ps.dice.chance(4) {
		propagation = metav1.DeletePropagationForeground
	}
	// Without a precondition, the API server ignores a finalizer that is added between its own read and its delete.
	ref := p.ref()
	deleted := ps.api.retry(func(ctx context.Context) (objects.Object, error) {
		widget, err := ps.api.h.Client.Get(ctx, ps.api.ref(ref))
		if err != nil {
			return nil, err
		}
		widgets, name, err := ps.api.h.Client.Locate(ps.api.ref(ref))
		if err != nil {
			return nil, err
		}
		options := metav1.NewRVDeletionPrecondition(widget.GetResourceVersion())
		options.PropagationPolicy = &propagation
		return widget, widgets.Delete(ctx, name, *options)
	})
	if deleted != nil {
		ps.api.note("delete %s %s, with UID %s and %v", ref, propagation, deleted.GetUID(), deleted.GetFinalizers())
	}
	if ps.dice.chance(3) {
		ps.put(p)
	}
}

func (ps *parents) editGadget() {
	if ref := "Gadget/home/" + pick(ps.dice, "g0", "g1", "g2"); ps.dice.chance(4) {
		ps.api.remove(ref)
	} else {
		ps.api.put(ref, fmt.Sprintf("{metadata: {labels: {group: %s}}, spec: {value: %s}}", pick(ps.dice, "a", "b"),
			pick(ps.dice, "a", "b", "c")))
	}
}

func (ps *parents) editSettings() {
	if ref := "ConfigMap/home/" + pick(ps.dice, "settings-a", "settings-b"); ps.dice.chance(5) {
		ps.api.remove(ref)
	} else {
		ps.api.put(ref, "data: {value: "+pick(ps.dice, "a", "b", "c")+"}")
	}
}
