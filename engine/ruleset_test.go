package engine

import (
	"errors"
	"strings"
	"testing"

	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

func ruleText(name, more string) string {
	return "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: " + name + "}\nspec:\n  watch: {apiVersion: v1, kind: Node}\n  " + more + "\n"
}

func folder(origin string, texts ...string) source.Snapshot {
	snapshot := source.Snapshot{Origin: origin}
	for i, text := range texts {
		snapshot.Files = append(snapshot.Files, rules.File{Name: origin + "/" + string(rune('a'+i)), Data: []byte(text)})
	}
	return snapshot
}

// The rule r ran from the first file of the folder "one", beside the rule s.
func TestWhatBecomesOfAKnownRule(t *testing.T) {
	const good, bad = "every: 1h", "evry: 1h"
	for name, c := range map[string]struct {
		snapshots []source.Snapshot
		want      string
	}{
		"it is there":                    {[]source.Snapshot{folder("one", ruleText("r", good))}, "runs"},
		"it has moved":                   {[]source.Snapshot{folder("one"), folder("two", ruleText("r", good))}, "runs"},
		"it is gone":                     {[]source.Snapshot{folder("one", ruleText("s", good))}, "removed"},
		"its source is another run's":    {[]source.Snapshot{folder("two")}, "left alone"},
		"it is broken":                   {[]source.Snapshot{folder("one", ruleText("r", bad))}, "one/a:7:3"},
		"its file does not parse":        {[]source.Snapshot{folder("one", "]")}, "one/a:1"},
		"another file does not parse":    {[]source.Snapshot{folder("one", "", "]")}, "may be in a file that does not parse"},
		"but one of another source":      {[]source.Snapshot{folder("one"), folder("two", "]")}, "removed"},
		"its source cannot be read":      {[]source.Snapshot{{Origin: "one", Err: errors.New("denied")}}, "denied"},
		"it is renamed":                  {[]source.Snapshot{folder("one", ruleText("new", "formerly: r"))}, "heir new"},
		"it is renamed and broken":       {[]source.Snapshot{folder("one", ruleText("new", bad))}, "one/a:7:3"},
		"it is gone, and s is broken":    {[]source.Snapshot{folder("one", ruleText("s", bad))}, "removed"},
		"two sources hold the same file": {[]source.Snapshot{folder("one", ruleText("r", good)), folder("one", ruleText("r", good))}, "runs"},
	} {
		t.Run(name, func(t *testing.T) {
			known := map[string]place{"r": {origin: "one", file: "one/a"}}
			var got string
			switch w := newShelf(c.snapshots).wishes(known, func(rule string) bool { return rule != "new" })["r"]; {
			case w == nil:
				got = "left alone"
			case w.rule != nil:
				got = "runs"
			case w.heir != "":
				got = "heir " + w.heir
			case w.removed():
				got = "removed"
			default:
				got = w.problem
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFolderThatTwoSourcesCannotReadRemovesNoRule(t *testing.T) {
	unreadable := map[string]string{"all/team/x": "permission denied"}
	shelf := newShelf([]source.Snapshot{{Origin: "all", Unreadable: unreadable}, {Origin: "all/team", Unreadable: unreadable}})
	w := shelf.wishes(map[string]place{"r": {origin: "all", file: "all/team/x/r.yaml"}}, func(string) bool { return true })["r"]
	if !strings.Contains(w.problem, "permission denied") {
		t.Errorf("the wish is %+v", w)
	}
}
