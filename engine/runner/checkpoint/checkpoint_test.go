package checkpoint

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func at(version int) Position { return Position{Version: strconv.Itoa(version), Time: int64(version)} }

func TestEncodingNeverMovesAnObjectForward(t *testing.T) {
	for _, waiting := range []int{0, maxWaiting, maxWaiting + 1, 5000} {
		cursor := Cursor{Position: at(10_000)}
		for i := range waiting {
			cursor.Wait(fmt.Sprint("ns/", i), at(5+i))
		}
		text, _ := Encode(map[string]Rule{"r": {Events: Events{"Pod/": cursor}}})
		rules, err := Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		got := rules["r"].Events["Pod/"]
		for name, position := range cursor.Waiting {
			if got.Of(name).compare(position) > 0 {
				t.Errorf("of %d objects, %s has moved from %v to %v", waiting, name, position, got.Of(name))
			}
		}
		if len(got.Waiting) > maxWaiting || waiting <= maxWaiting && !cmp.Equal(got, cursor) {
			t.Errorf("%d objects give %v", waiting, got)
		}
	}
}

func TestManyRulesFitALease(t *testing.T) {
	build := func(namespace func(int) string) map[string]Rule {
		rules := map[string]Rule{"small": {Events: Events{"Pod/": {Position: at(7)}}}}
		for rule := range 300 {
			events := Events{}
			for i := range 50 {
				events.Put("Deployment.apps", namespace(i), Cursor{Position: at(123_456_789 + 37*i)})
			}
			rules[fmt.Sprint("rule-", rule)] = Rule{Events: events}
		}
		return rules
	}
	shared := build(func(i int) string { return fmt.Sprint("team-", i) })
	text, omitted := Encode(shared)
	if got, err := Decode(text); err != nil || len(omitted) > 0 || len(text) > wantedBytes || !cmp.Equal(got, shared) {
		t.Errorf("the text has %d bytes, omits %v and gives the error %v", len(text), omitted, err)
	}

	distinct := build(func(int) string { return rand.Text() })
	text, omitted = Encode(distinct)
	got, err := Decode(text)
	if err != nil || len(text) > maxBytes || len(got)+len(omitted) != len(distinct) || got["small"].IsZero() {
		t.Errorf("the text has %d bytes, %d rules, omits %d and gives the error %v", len(text), len(got), len(omitted), err)
	}
}

func TestFindFollowsAnEditOfTheNamespaces(t *testing.T) {
	some := Events{"Pod/a": {Position: at(9)}, "Pod/b": {Position: at(5)}, "Node/": {Position: at(2)}}
	for _, c := range []struct{ kind, namespace, want string }{
		{"Pod", "a", "9"}, {"Pod", "", "5"}, {"Pod", "c", ""}, {"Node", "a", "2"}, {"Secret", "", ""},
	} {
		if got, found := some.Find(c.kind, c.namespace); got.Version != c.want || found != (c.want != "") {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
