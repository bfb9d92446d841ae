package expression

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"windvane.dev/windvane/rules/labelselector"
)

// A change to any of these results would rename children and restart workloads. Each hash is a prefix of the SHA-256 of
// the canonical encoding that its comment shows.
func TestHashAndDNSNameAreFrozen(t *testing.T) {
	for source, want := range map[string]string{
		`hash(nil)`:                           "88561e211e862344", // null;
		`hash("a")`:                           "e34d1fb77f49bbb6", // s1:a
		`hash(1.0)`:                           "0889a34434e586e9", // 1;
		`hash({b: [true, 0.5], a: "é"})`:      "5bdf631dbdf12697", // m2:s1:as2:és1:bl2:true;0.5;
		`dnsName("web", 0)`:                   "web-0",
		`dnsName("a.b")`:                      "a-b-c76df650",
		`dnsName("-Ü_")`:                      "7540c537",
		`dnsName(repeat("a", 63))`:            strings.Repeat("a", 63),
		`dnsName(repeat("a", 63), "migrate")`: strings.Repeat("a", 54) + "-cbdc989b",
	} {
		if got := outcome(t, source, record(t, "{}")); got != encode(want) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestDNSNamesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.StringMatching(`[aA.é-]{0,80}`).Draw(t, "start")
		a := start + rapid.StringMatching(`[aA._-]?`).Draw(t, "a")
		b := start + rapid.StringMatching(`[aA._-]?`).Draw(t, "b")
		problems := validation.IsDNS1123Label(DNSName(a))
		if len(problems) > 0 || (DNSName(a) == DNSName(b)) != (a == b) {
			t.Fatalf("%q and %q: %v", DNSName(a), DNSName(b), problems)
		}
	})
}

func TestReadyAndFailed(t *testing.T) {
	const (
		pod        = "apiVersion: v1, kind: Pod, "
		job        = "apiVersion: batch/v1, kind: Job, "
		deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 2}, "
		rolledOut  = "replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2, " +
			"conditions: [{type: Available, status: 'True'}]"
		custom   = "apiVersion: example.com/v1, kind: Site, metadata: {generation: 2}, "
		unplaced = "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}"

		ready, failed, neither = "[true,false]", "[false,true]", "[false,false]"
	)
	for _, c := range []struct{ object, want string }{
		{"apiVersion: v1, kind: ConfigMap", ready},
		{"apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", neither},
		{"apiVersion: batch/v1, kind: CronJob, status: {}", ready},
		{"apiVersion: example.com/v1, kind: Plain", ready},

		{pod + "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", ready},
		{pod + "status: {phase: Succeeded, conditions: [{type: Ready, status: 'False'}]}", ready},
		{pod + "status: {phase: Running}", neither},
		{pod + "status: {phase: Unknown}", neither},
		{pod + "status: {phase: Failed}", failed},
		{
			pod + "status: {phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}",
			failed,
		},
		{pod + "metadata: {creationTimestamp: '2026-03-04T11:59:50Z'}, " + unplaced, neither},
		{pod + "metadata: {creationTimestamp: '2026-03-04T11:59:40Z'}, " + unplaced, failed},

		{job + "status: {startTime: '2026-01-01T00:00:00Z', active: 1}", neither},
		{job + "status: {conditions: [{type: Complete, status: 'True'}]}", ready},
		{job + "status: {conditions: [{type: Failed, status: 'True'}]}", failed},

		{deployment + "status: {observedGeneration: 2, " + rolledOut + "}", ready},
		{deployment + "status: {observedGeneration: 1, " + rolledOut + "}", neither},
		{deployment + "status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", failed},

		{custom, neither},
		{custom + "status: {}", neither},
		{custom + "status: {url: x}", ready},
		{custom + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}", ready},
		{custom + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", neither},
		{custom + "status: {conditions: [{type: Ready, status: Maybe}]}", neither},
		{custom + "status: {conditions: [{type: Stalled, status: 'True'}]}", failed},
	} {
		values := "object: {" + c.object + "}"
		if got := outcome(t, `[ready(object), failed(object)]`, record(t, values)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.object, got, c.want)
		}
		e := compile(t, `[ready(object), failed(object)]`)
		if _, err := checkProjection(t, e, decode(t, values).(map[string]any), nil); err != nil {
			t.Error(err)
		}
	}
	env := record(t, "{object: {apiVersion: v1, kind: Secret}, old: {"+pod+"status: {phase: Failed}}}")
	const lists = `[ready(nil), ready([]), ready([object, nil]), ready([object, old]), failed(nil), failed([]), ` +
		`failed([object, old])]`
	if got := outcome(t, lists, env); got != "[false,true,false,false,false,false,true]" {
		t.Errorf("lists: got %s", got)
	}
}

func TestChanges(t *testing.T) {
	env := record(t, `
old:    {metadata: {labels: {a: x}}, spec: {"n": 1, zero: 0, e: {f: []}, s: "", l: [{a: 1, b: 1}]}}
object: {metadata: {labels: {a: x, b.c/d: ""}, annotations: {}}, spec: {"n": 2, l: [{a: 1, b: 2}], m: {k: v}}}`)
	for _, c := range []struct {
		source string
		want   bool
	}{
		{`changed("spec.n")`, true},
		{`changed("spec.e", "spec.s", "no.such")`, false},
		{`changed("spec.zero")`, true},
		{`changed("spec.e", "spec.m")`, true},
		{`changed("spec.l.a")`, false},
		{`changed("spec.l.b")`, true},
		{`changed("spec.l")`, true},
		{`changed('metadata.labels["b.c/d"]')`, false},
		{`labelsChanged(["b.c/d"])`, true},
		{`labelsChanged("a")`, false},
		{`labelsChanged()`, true},
		{`labelsChanged([])`, false},
		{`annotationsChanged()`, false},
	} {
		if got := outcome(t, c.source, env); got != encode(c.want) {
			t.Errorf("%s: got %s", c.source, got)
		}
	}
}

func TestSelectors(t *testing.T) {
	env := record(t, "object: {metadata: {labels: {app: web, v: '2'}}}")
	for source, want := range map[string]bool{
		`selects("app=web,!tier", object)`: true, `selects({v: 2}, object)`: true, `selects({app: "db"}, object)`: false,
		`selects({matchLabels: {app: "web"}, matchExpressions: [{key: "v", operator: "In", values: [2]}]}, object)`: true,
		`selects("!tier", item)`: false, `selects(item, object)`: false, `selects(merge(item), object)`: false,
	} {
		if got := outcome(t, source, env); got != encode(want) {
			t.Errorf("%s: got %s", source, got)
		}
	}
	for _, empty := range []string{`null`, `" "`, `{}`, `{matchLabels: {}, matchExpressions: []}`} {
		if _, err := labelselector.Parse(decode(t, empty)); !errors.Is(err, labelselector.ErrEmpty) {
			t.Errorf("%s: got %v", empty, err)
		}
	}
	for _, bad := range []string{
		`{a: null}`, `{a: "b c"}`, `[a]`, `{matchLabel: {a: b}}`, `{matchLabels: {a: b}, c: d}`,
		`{matchExpressions: [{key: a, operator: Exists, value: b}]}`, `{matchExpressions: [{key: a, operator: In}]}`,
	} {
		if _, err := labelselector.Parse(decode(t, bad)); err == nil || errors.Is(err, labelselector.ErrEmpty) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestWakeUps(t *testing.T) {
	const nights = `between("0 19 * * MON-FRI", "0 7 * * MON-FRI", "Europe/Berlin")`
	for _, c := range []struct{ source, now, want, wake string }{
		{`elapsed("2026-03-04T11:00:00Z", "2h")`, "2026-03-04T12:59:59Z", "false", "2026-03-04T13:00:00Z"},
		{`elapsed("2026-03-04T11:00:00Z", 7200)`, "2026-03-04T13:00:00Z", "true", ""},
		{`elapsed(item, "1h") || elapsed(now(), item)`, "2026-03-04T13:00:00Z", "false", ""},
		{nights, "2026-03-04T17:59:59Z", "false", "2026-03-04T18:00:00Z"},
		{nights, "2026-03-04T18:00:00Z", "true", "2026-03-05T06:00:00Z"},
		{nights, "2026-03-05T06:00:00Z", "false", "2026-03-05T18:00:00Z"},
		{nights, "2026-03-28T12:00:00Z", "true", "2026-03-30T05:00:00Z"}, // Daylight saving time begins on this weekend.
		{`between("0 0 29 2 *", "0 0 1 1 *")`, "2028-12-31T00:00:00Z", "true", "2029-01-01T00:00:00Z"},
		{`between("* * * * *", "30 12 * * *")`, "2026-03-04T12:30:59Z", "false", "2026-03-04T12:31:00Z"},
		{`between("* * * * *", "30 12 * * *")`, "2026-03-04T12:31:00Z", "true", "2026-03-05T12:30:00Z"},
	} {
		env, wake := record(t, "{}"), ""
		env.now, _ = time.Parse(time.RFC3339, c.now)
		got := outcome(t, c.source, env)
		if len(env.wakes) > 0 {
			wake = slices.MinFunc(env.wakes, time.Time.Compare).UTC().Format(time.RFC3339)
		}
		if got != c.want || wake != c.wake {
			t.Errorf("%+v: got %s, waking at %q", c, got, wake)
		}
	}
}

func TestSustainedCountsForEachElement(t *testing.T) {
	env := record(t, "{}")
	for minute, c := range []struct{ items, want string }{
		{`[{name: a, bad: true}, {name: b}]`, `[false,false]`},
		{`[{name: b, bad: true}, {name: a, bad: true, other: 1}]`, `[false,false]`},
		{`[{name: new, bad: true}, {name: b, bad: true}, {name: a, bad: true}]`, `[false,false,true]`},
		{`[{name: a}, {name: b, bad: true}, {bad: true}, {}]`, `[false,true,false,false]`},
		{`[{name: a, bad: true}, {name: b, bad: true}, {bad: true}, {}]`, `[false,true,false,false]`},
		{`[{name: a, bad: true}, {name: b, bad: true}, {bad: true}, {bad: true}]`, `[false,true,true,false]`},
	} {
		env.Env, env.now = record(t, "item: "+c.items).Env, noon.Add(time.Duration(minute)*time.Minute)
		if got := outcome(t, `map(item, sustained(.bad, "2m"))`, env); got != c.want {
			t.Errorf("minute %d: got %s, want %s", minute, got, c.want)
		}
	}
	if !env.wakes[0].Equal(noon.Add(2 * time.Minute)) {
		t.Errorf("woke at %v", env.wakes[0])
	}
}

func TestDateTakesNoUnknownZoneForUTC(t *testing.T) {
	for arguments, want := range map[string]string{
		`"2026 12 PST", "2006 15 MST"`:                        "abbreviates its time zone",
		`"2026 12 PST", "2006 15 MST", "Europe/Berlin"`:       "abbreviates its time zone",
		`"2026 12 PST", "2006 15 MST", "America/Los_Angeles"`: "2026-01-01T20:00:00Z",
		`"2026 12 -0800 PST", "2006 15 -0700 MST"`:            "2026-01-01T20:00:00Z",
		`"2026 12 GMT", "2006 15 MST", "Europe/Berlin"`:       "2026-01-01T12:00:00Z",
		`"2026 12 UTC", "2006 15 MST", "Europe/Berlin"`:       "2026-01-01T12:00:00Z",
	} {
		if got := outcome(t, "date("+arguments+")", record(t, "{}")); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}
