package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

// Describe returns the steps of a rollout as people read them, with the last one that takes the rest.
func Describe(spec *rules.Rollout) (steps []progress.Step) {
	for _, step := range spec.Steps {
		described := progress.Step{Takes: fmt.Sprintf("%d%%", step.Percent)}
		switch {
		case step.Percent == 0:
			described.Takes = "no object"
		case step.Selector != nil && step.Percent == 100:
			described.Takes = step.Selector.String()
		case step.Selector != nil:
			described.Takes += " of " + step.Selector.String()
		}
		if step.Manual {
			described.Pause = "manual"
		} else if step.Pause > 0 {
			described.Pause = durationText(step.Pause)
		}
		steps = append(steps, described)
	}
	return append(steps, progress.Step{Takes: "the rest"})
}

// durationText spells a duration without the zero units at its end, as in 30m.
func durationText(d time.Duration) string {
	text := d.String()
	for _, end := range []string{"m0s", "h0m"} {
		if start, found := strings.CutSuffix(text, end); found {
			text = start + end[:1]
		}
	}
	return text
}

// Assign returns the objects that each step of Describe would move, in the order in which it would move them.
func Assign(spec *rules.Rollout, objects map[object.Ref]labels.Labels) (steps [][]object.Ref) {
	ranks := map[object.Ref]string{}
	for ref := range objects {
		ranks[ref] = rankOf(ref)
	}
	ordered := slices.SortedFunc(maps.Keys(objects), func(a, b object.Ref) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), a.Compare(b))
	})
	moved := map[object.Ref]bool{}
	for _, step := range spec.AllSteps() {
		selected := slices.DeleteFunc(slices.Clone(ordered), func(ref object.Ref) bool { return !step.Selects(objects[ref]) })
		quota, all := step.Quota(len(selected)), len(selected)
		left := slices.DeleteFunc(selected, func(ref object.Ref) bool { return moved[ref] })
		taken := left[:max(0, quota-(all-len(left)))]
		for _, ref := range taken {
			moved[ref] = true
		}
		steps = append(steps, taken)
	}
	return steps
}

// rankOf returns the text by which the objects of a step are ordered. It is a hash of the name, so a percentage takes
// objects from all namespaces, and every replica and every rollout takes the same ones first.
func rankOf(ref object.Ref) string {
	return marks.ShortDigest(ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name)
}
