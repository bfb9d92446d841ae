package merge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object/marks"
)

func TestPartial(t *testing.T) {
	for name, c := range map[string]struct{ current, partial, want, wantErr string }{
		"sets and keeps": {
			`spec: {hostname: a, nodeName: b}`,
			`spec: {hostname: c, nodeName: null}`,
			`spec: {hostname: c, nodeName: b}`,
			"",
		},
		"nils make no map":           {`spec: {}`, `{metadata: {labels: {a: null}}}`, `spec: {}`, ""},
		"an empty struct is a value": {`spec: {}`, `spec: {securityContext: {}}`, `spec: {securityContext: {}}`, ""},
		"items merge by key": {
			`spec: {containers: [{name: a, image: x}, {name: b, image: w}]}`,
			`spec: {containers: [{name: b, image: z}, {name: c}]}`,
			`spec: {containers: [{name: a, image: x}, {name: b, image: z}, {name: c}]}`, "",
		},
		"a key has its default": {
			`spec: {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]}]}`,
			`spec: {containers: [{name: a, ports: [{containerPort: 53, name: tcp}]}]}`,
			`spec: {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, ` +
				`protocol: TCP, name: tcp}]}]}`,
			"",
		},
		"a set gains members": {
			`metadata: {finalizers: [a]}`,
			`metadata: {finalizers: [b, a]}`,
			`metadata: {finalizers: [a, b]}`,
			"",
		},
		"a quantity keeps its spelling": {
			`spec: {overhead: {cpu: 500m}}`,
			`spec: {overhead: {cpu: 0.5}}`,
			`spec: {overhead: {cpu: 500m}}`,
			"",
		},
		"an atomic list may grow": {
			`spec: {tolerations: [key: a]}`,
			`spec: {tolerations: [key: a, key: b]}`,
			`spec: {tolerations: [key: a, key: b]}`,
			"",
		},
		"an atomic list may not shrink": {`spec: {tolerations: [key: a]}`, `spec: {tolerations: [key: b]}`, "", "jsonPatch"},
		"nor be emptied":                {`spec: {tolerations: [key: a]}`, `spec: {tolerations: []}`, "", "spec.tolerations"},
		"an item needs its key": {
			`spec: {containers: [name: a]}`,
			`spec: {containers: [image: x]}`,
			"",
			"lacks name",
		},
	} {
		t.Run(name, func(t *testing.T) {
			current := parseMap(t, c.current)
			got, err := Partial(current, parseMap(t, c.partial), podSchema())
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Fatalf("want an error with %q, got %v, %v", c.wantErr, got, err)
				}
				return
			}
			expectValue(t, got, c.want)
			expectValue(t, current, c.current)
		})
	}
}

func TestObjectDiff(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"a removed key":         {`spec: {hostname: a, nodeName: b}`, `spec: {nodeName: b}`, `spec: {hostname: null}`},
		"false is left out":     {`spec: {nodeName: b}`, `spec: {nodeName: b, hostNetwork: false}`, `{}`},
		"unless it is stored":   {`spec: {}`, `spec: {enableServiceLinks: false}`, `spec: {enableServiceLinks: false}`},
		"a field that is newer": {`spec: {}`, `spec: {later: false}`, `spec: {later: false}`},
	} {
		t.Run(name, func(t *testing.T) {
			expectValue(t, ObjectDiff(podKind, parseMap(t, c.before), parseMap(t, c.after)), c.want)
		})
	}
}

// podParts draws a Pod, or a patch of one, from few enough names that two of them overlap.
func podParts() *rapid.Generator[map[string]any] {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	return rapid.Custom(func(t *rapid.T) map[string]any {
		metadata, spec := map[string]any{"name": "p"}, map[string]any{"nodeName": word.Draw(t, "node")}
		for _, key := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "labels") {
			labels := CopyMap(metadata["labels"])
			labels[key], metadata["labels"] = word.Draw(t, "label"), labels
		}
		for _, name := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "finalizers") {
			metadata["finalizers"] = append(AsList(metadata["finalizers"]), name)
		}
		for _, name := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "containers") {
			container := map[string]any{"name": name, "image": word.Draw(t, "image")}
			for _, name := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "env") {
				container["env"] = append(AsList(container["env"]), map[string]any{"name": name, "value": word.Draw(t, "value")})
			}
			spec["containers"] = append(AsList(spec["containers"]), container)
		}
		return map[string]any{"metadata": metadata, "spec": spec}
	})
}

func TestPatchesAreRepeatableAndRevertible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := podParts().Draw(t, "original")
		value := original
		var recorded []marks.Overwrite
		for _, partial := range rapid.SliceOfN(podParts(), 1, 3).Draw(t, "patches") {
			result, err := Revertible(value, partial, podSchema(), "", recorded)
			again, _ := Partial(result.Merged, partial, podSchema())
			if diff := cmp.Diff(result.Merged, again); err != nil || diff != "" {
				t.Fatalf("a second merge differs (%v):\n%s", err, diff)
			}
			value, recorded = result.Merged, result.Overwrites
		}
		if diff := cmp.Diff(original, Undo(value, recorded, podSchema())); diff != "" {
			t.Fatalf("reverting does not restore the original:\n%s", diff)
		}
	})
}

func TestUndoLeavesWhatOthersChanged(t *testing.T) {
	original := parseMap(t, `spec: {hostname: a, nodeName: a}`)
	partial := parseMap(t, `spec: {hostname: b, nodeName: b, nodeSelector: {x: b}}`)
	result, err := Revertible(original, partial, podSchema(), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	edited := parseMap(t, `spec: {hostname: theirs, nodeName: b, nodeSelector: {x: b, z: theirs}}`)
	undone := Undo(edited, result.Overwrites, podSchema())
	expectValue(t, undone, `spec: {hostname: theirs, nodeName: a, nodeSelector: {z: theirs}}`)
}
