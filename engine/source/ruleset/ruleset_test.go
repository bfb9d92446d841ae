package ruleset

import (
	"errors"
	"strings"
	"testing"

	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

func ruleText(name, more string) string {
	return "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: " + name + "}\n" +
		"spec:\n  watch: {apiVersion: v1, kind: Node}\n  " + more + "\n"
}

func folder(origin string, texts ...string) source.Snapshot {
	snapshot := source.Snapshot{Origin: origin}
	for i, text := range texts {
		name := origin + "/" + string(rune('a'+i))
		snapshot.Files = append(snapshot.Files, rules.File{Name: name, Data: []byte(text)})
	}
	return snapshot
}

// In each case, the rule r was last seen in the file one/a, and every rule except "new" has run before.
func TestWhatBecomesOfAKnownRule(t *testing.T) {
	const good, bad = "every: 1h", "evry: 1h"
	for name, c := range map[string]struct {
		snapshots []source.Snapshot
		want      string
	}{
		"it is there": {
			snapshots: []source.Snapshot{folder("one", ruleText("r", good))},
			want:      "runs",
		},
		"it has moved": {
			snapshots: []source.Snapshot{folder("one"), folder("two", ruleText("r", good))},
			want:      "runs",
		},
		"it is gone": {
			snapshots: []source.Snapshot{folder("one", ruleText("s", good))},
			want:      "removed",
		},
		"its source is another run's": {
			snapshots: []source.Snapshot{folder("two")},
			want:      "left alone",
		},
		"it is broken": {
			snapshots: []source.Snapshot{folder("one", ruleText("r", bad))},
			want:      "one/a:7:3",
		},
		"its file does not parse": {
			snapshots: []source.Snapshot{folder("one", "]")},
			want:      "one/a:1",
		},
		"another file does not parse": {
			snapshots: []source.Snapshot{folder("one", "", "]")},
			want:      "may be in a file that does not parse",
		},
		"but one of another source": {
			snapshots: []source.Snapshot{folder("one"), folder("two", "]")},
			want:      "removed",
		},
		"its source cannot be read": {
			snapshots: []source.Snapshot{{Origin: "one", Err: errors.New("denied")}},
			want:      "denied",
		},
		"it is renamed": {
			snapshots: []source.Snapshot{folder("one", ruleText("new", "formerly: r"))},
			want:      "successor new",
		},
		"it is renamed and broken": {
			snapshots: []source.Snapshot{folder("one", ruleText("new", bad))},
			want:      "one/a:7:3",
		},
		"it is gone, and s is broken": {
			snapshots: []source.Snapshot{folder("one", ruleText("s", bad))},
			want:      "removed",
		},
		"two sources hold the same file": {
			snapshots: []source.Snapshot{folder("one", ruleText("r", good)), folder("one", ruleText("r", good))},
			want:      "runs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			id := rules.ID{Name: "r"}
			known := map[rules.ID]Location{id: {Origin: "one", File: "one/a"}}
			var got string
			set := Load(new(rules.InstanceLoader), c.snapshots)
			switch desired := set.desiredRules(known, func(rule string) bool { return rule != "new" })[id]; {
			case desired == nil:
				got = "left alone"
			case desired.Rule != nil:
				got = "runs"
			case desired.Successor != "":
				got = "successor " + desired.Successor
			case desired.Removed():
				got = "removed"
			default:
				got = desired.LoadError
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFolderThatTwoSourcesCannotReadRemovesNoRule(t *testing.T) {
	unreadable := map[string]string{"all/team/x": "permission denied"}
	set := Load(new(rules.InstanceLoader), []source.Snapshot{
		{Origin: "all", Unreadable: unreadable},
		{Origin: "all/team", Unreadable: unreadable},
	})
	id := rules.ID{Name: "r"}
	known := map[rules.ID]Location{id: {Origin: "all", File: "all/team/x/r.yaml"}}
	desired := set.desiredRules(known, func(string) bool { return true })[id]
	if !strings.Contains(desired.LoadError, "permission denied") {
		t.Errorf("the desired state is %+v", desired)
	}
}
