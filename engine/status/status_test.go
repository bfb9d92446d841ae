package status

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/runner"
)

func stuck(name string, reason pass.Reason, since int64) runner.Unreconciled {
	return runner.Unreconciled{Ref: object.Ref{Name: name}, Reason: reason, Since: time.Unix(since, 0)}
}

// publish returns a rule as a reader gets it, and its ConfigMap.
func publish(t *testing.T, rule Rule) (Rule, *corev1.ConfigMap) {
	t.Helper()
	var e encoder
	ofInstance, _ := e.instanceConfigMap(Instance{Name: "a.b"})
	ofRule, _ := e.ruleConfigMap("a.b", rule)
	backup := ofRule.DeepCopy()
	backup.Name += "-backup"
	in, err := Decode("a.b", []corev1.ConfigMap{*ofRule, *backup, *ofInstance})
	if err != nil || len(in.Rules) != 1 {
		t.Fatalf("got %+v, %v", in, err)
	}
	return in.Rules[0], ofRule
}

func TestSummarizeKeepsTheWorstAndTheOldest(t *testing.T) {
	var all []runner.Unreconciled
	for i := range 2 * MaxObjects {
		all = append(all, stuck(fmt.Sprint("w", i), pass.Waiting, 100))
	}
	failed, resumed := stuck("failed", pass.Failed, 300), stuck("resumed", pass.Waiting, 300)
	failed.Message, resumed.MayBeOlder = strings.Repeat("é", maxMessage), true
	all = append(all, stuck("old", pass.Finalizing, 50), stuck("stalled", pass.Stalled, 200), failed, resumed,
		stuck("relapsed", pass.Waiting, 300))
	earlier := []Object{
		{Name: "resumed", Reason: "Waiting", Since: time.Unix(10, 0)},
		{Name: "relapsed", Reason: "Waiting", Since: time.Unix(10, 0)},
	}
	listed, omitted := Summarize(all, earlier)
	var first []string
	for _, o := range listed[:5] {
		first = append(first, o.Name)
	}
	if got := strings.Join(first, " "); got != "failed stalled resumed old w0" || omitted != MaxObjects+5 {
		t.Errorf("got %s, and %d omitted", got, omitted)
	}
	if cut := listed[0].Message; len(cut) > maxMessage || !utf8.ValidString(cut) || !strings.HasSuffix(cut, ellipsis) {
		t.Errorf("got the message %q", cut)
	}
}

// A field of the entry that JSON leaves out holds rule text, and any other is published with no further code.
func TestEveryTextOfAnEntryIsWithheldAndEveryOtherFieldPublished(t *testing.T) {
	var entry ledger.Entry
	value := reflect.ValueOf(&entry).Elem()
	for _, field := range value.Fields() {
		if field.Kind() == reflect.String {
			field.SetString("x")
		}
	}
	rule := RuleOf(entry)
	read, _ := publish(t, rule)
	for field, got := range reflect.ValueOf(read.Entry).Fields() {
		withheld := field.Tag.Get("json") == "-" || field.Name == "Finalized"
		if got.Kind() == reflect.String && withheld != got.IsZero() {
			t.Errorf("%s is published as %q", field.Name, got)
		}
	}
}

func TestARuleThatIsTooLargeLosesItsTextsAndThenItsObjects(t *testing.T) {
	var noise strings.Builder
	for noise.Len() < 2*maxCompressed {
		noise.WriteString(rand.Text())
	}
	rule := Rule{Texts: map[string]string{"r1": noise.String()}, Unreconciled: []Object{{Name: "a"}}, Omitted: 2}
	rule.Name = "r"
	if read, _ := publish(t, rule); read.Texts != nil || len(read.Unreconciled) != 1 {
		t.Errorf("got %d texts and %d objects", len(read.Texts), len(read.Unreconciled))
	}
	rule.Unreconciled[0].Name = noise.String()
	if read, _ := publish(t, rule); read.Unreconciled != nil || read.Omitted != 3 {
		t.Errorf("got %d objects, and %d omitted", len(read.Unreconciled), read.Omitted)
	}
}

func TestARolloutIsLabelledAndHasBothTexts(t *testing.T) {
	rule := RuleOf(ledger.Entry{
		Name: "r", State: ledger.RollingOut, GoodRevision: "r1", Revision: "r2",
		Rollout: &progress.Rollout{Candidate: "r2", Phase: progress.Moving},
	})
	rule.Texts = map[string]string{"r1": "stable", "r2": "candidate"}
	read, configMap := publish(t, rule)
	if read.Text != "stable" || read.CandidateText != "candidate" || configMap.Labels[rolloutLabel] != "a.b" {
		t.Errorf("got %+v, with the labels %v", read, configMap.Labels)
	}
	rule.Name = "tenant/r"
	if _, configMap := publish(t, rule); configMap.Labels[rolloutLabel] != "" {
		t.Errorf("a tenant's rule has the labels %v", configMap.Labels)
	}
}

func TestJudge(t *testing.T) {
	const settled, pending, blocked = "settled", "pending", "blocked"
	in := func(state string) ledger.Entry { return ledger.Entry{Name: "r", State: state, Revision: "r1"} }
	tenants := ledger.Entry{Name: "shop/r", State: ledger.Invalid}
	for name, c := range map[string]struct {
		rule Rule
		goal Goal
		want string
	}{
		"running":               {rule: Rule{Entry: in(ledger.Running)}, want: settled},
		"suspended":             {rule: Rule{Entry: in(ledger.Suspended)}, want: settled},
		"rolling out":           {rule: Rule{Entry: in(ledger.RollingOut)}, want: pending},
		"forbidden":             {rule: Rule{Entry: in(ledger.Forbidden)}, want: pending},
		"halted":                {rule: Rule{Entry: in(ledger.Halted)}, want: blocked},
		"held":                  {rule: Rule{Entry: in(ledger.Held)}, want: blocked},
		"busy":                  {rule: Rule{Entry: in(ledger.Running), Busy: true}, want: pending},
		"about to be mended":    {rule: Rule{Entry: in(ledger.Invalid), Starting: "r2"}, want: pending},
		"another rule":          {rule: Rule{Entry: in(ledger.Running)}, goal: Goal{Rule: "s"}, want: pending},
		"removed":               {rule: Rule{Entry: in(ledger.Removed)}, want: settled},
		"removed, and named":    {rule: Rule{Entry: in(ledger.Removed)}, goal: Goal{Rule: "r"}, want: pending},
		"a tenant's":            {rule: Rule{Entry: tenants}, want: settled},
		"a tenant's, and named": {rule: Rule{Entry: tenants}, goal: Goal{Rule: "shop/r"}, want: blocked},
		"an earlier revision": {
			rule: Rule{Entry: in(ledger.Invalid)}, goal: Goal{Revisions: map[string]string{"r": "r2"}}, want: pending,
		},
	} {
		verdict, got := c.goal.judge(&Instance{Rules: []Rule{c.rule}}), pending
		if verdict.Settled() {
			got = settled
		} else if verdict.isFinal() {
			got = blocked
		}
		if got != c.want {
			t.Errorf("%s: it is %s, want %s: %+v", name, got, c.want, verdict)
		}
	}
}
