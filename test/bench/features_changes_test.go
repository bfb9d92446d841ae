package bench

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/test/harness"
)

// changeFeatures are those that act on a change of a parent, a child, an input or the rule, or on a restart.
func changeFeatures() []feature {
	plain := plainWith()
	return []feature{
		{name: "update", spec: plain, objects: manyObjects, prepare: editAll},
		{name: "drift", spec: plain, objects: manyObjects, prepare: driftAll},
		{name: "adopt", spec: withOption("adopt: {managers: [bench]}"), objects: manyObjects, prepare: putStrangers},
		{name: "restore", spec: plain, objects: manyObjects, prepare: restoreAll, check: isTakenBack},
		{name: "guard", spec: plainWith("actions:", switchLookup+"actions:", "    apply:", switchedOn+"    apply:"),
			objects: manyObjects, prepare: switchOff, check: holdsAllDeletes},
		{name: "timeout", objects: manyObjects, prepare: waitFirst,
			spec: plainWith("actions:", "actions:\n  - {name: ready, wait: object.spec.message == 'hello', timeout: 1h}")},
		{name: "rollout", spec: stagedRule("first"), objects: manyObjects, prepare: editRule, check: isRolledOut},
		{name: "replay", spec: plain + "hooks: {added: [log: replayed hook]}", objects: manyObjects,
			prepare: restartWithWidgets, check: hasReplayedAll},
	}
}

func (f featureRun) putOldWidgets() {
	f.forEach(func(i int) { f.putWidget(i, `"message": "old"`) })
}

// editAll makes each pass update its child, and log the path that has changed.
func editAll(f featureRun) (work func()) {
	f.measure("prepare", f.engine, f.objects, f.putOldWidgets)
	return f.putWidgets
}

// waitFirst makes each Widget wait before it gets its child.
func waitFirst(f featureRun) (work func()) {
	return func() {
		f.putOldWidgets()
		f.await("all to wait", f.engine, func() error { return f.expectForAll("windvane_waiting_objects") })
		f.putWidgets()
	}
}

// driftAll edits each child as another field manager. The simulated server does not move the field to that manager.
func driftAll(f featureRun) (work func()) {
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	return func() {
		f.forEach(func(i int) {
			child := f.server.Get("ConfigMap", namespaceOf(i), nameOf(i))
			entries, _, _ := unstructured.NestedSlice(child.Object, "metadata", "managedFields")
			unstructured.RemoveNestedField(entries[0].(map[string]any), "fieldsV1", "f:data", "f:message")
			own, err := json.Marshal(entries[0])
			f.Must(err)
			const other = `{"manager": "kubectl-edit", "operation": "Update", "apiVersion": "v1",
				"fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:message": {}}}}`
			f.put("v1", "ConfigMap", i, fmt.Sprintf(`"managedFields": [%s, %s]`, own, other), `"data": {"message": "other"}`)
		})
	}
}

func stagedRule(version string) string {
	return plainWith() + "        version: " + version + "\nrollout: {steps: [percent: 1, percent: 10]}"
}

func editRule(f featureRun) (work func()) {
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	return func() { f.engine.WriteRule(harness.Rule("job", stagedRule("second"))) }
}

func isRolledOut(f featureRun) error {
	err := f.forAll(func(i int) error { return expect(f.server, "ConfigMap", i, "second", "data", "version") })
	if err == nil && f.engine.Metrics().Sum("windvane_rule_state", "state=Running") == 0 {
		return errors.New("the rollout has not ended")
	}
	return err
}

// restartWithWidgets creates the Widgets while the engine is down. The work includes its start.
func restartWithWidgets(f featureRun) (work func()) {
	f.engine.Stop()
	f.putWidgets()
	return f.engine.Launch
}

func hasReplayedAll(f featureRun) error {
	if ran := len(f.engine.LogLines("replayed hook")); ran != f.objects {
		return fmt.Errorf("%d hooks have run for %d objects", ran, f.objects)
	}
	return nil
}

// putStrangers makes the objects that the rule is to adopt.
func putStrangers(f featureRun) (work func()) {
	f.forEach(func(i int) { f.put("v1", "ConfigMap", i, "", `"data": {"message": "old"}`) })
	return f.putWidgets
}

// restoreAll restores the Widgets and their children while the engine is down. The work includes its start.
func restoreAll(f featureRun) (work func()) {
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	f.engine.Stop()
	f.forEach(func(i int) {
		f.Must(f.server.Restore("Widget", namespaceOf(i), nameOf(i)))
		f.Must(f.server.Restore("ConfigMap", namespaceOf(i), nameOf(i)))
	})
	return f.engine.Launch
}

func isTakenBack(f featureRun) error {
	return f.forAll(func(i int) error {
		owners := f.server.Get("ConfigMap", namespaceOf(i), nameOf(i)).GetOwnerReferences()
		if len(owners) != 1 || owners[0].UID != f.server.Get("Widget", namespaceOf(i), nameOf(i)).GetUID() {
			return fmt.Errorf("the child of %s has the owners %v", nameOf(i), owners)
		}
		return nil
	})
}

const (
	switchLookup = "deleteLimit: 1\nrelated: {switch: {apiVersion: v1, kind: Secret, namespace: $NS, name: switch}}\n"
	switchedOn   = "    when: related.switch.metadata.labels.state == 'on'\n"
)

// switchOff changes the one input that all children depend on, so that the delete guard has to hold their deletes.
func switchOff(f featureRun) (work func()) {
	set := func(state string) {
		f.Must(f.server.Put(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret",
			"metadata": {"namespace": %q, "name": "switch", "labels": {"state": %q}}}`, f.Namespace, state)))
	}
	set("on")
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	return func() { set("off") }
}

func holdsAllDeletes(f featureRun) error { return f.expectForAll("windvane_held_deletes") }

// expectForAll fails unless a metric equals the number of Widgets.
func (f featureRun) expectForAll(metric string) error {
	if got := f.engine.Metrics().Sum(metric); got != float64(f.objects) {
		return fmt.Errorf("%s is %v, not %d", metric, got, f.objects)
	}
	return nil
}
