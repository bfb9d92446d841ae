package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// withActionsFirst puts some actions before the Deployment of a stagedRule.
func withActionsFirst(rule string, actions ...string) string {
	const deployment = "- name: deployment"
	return strings.Replace(rule, deployment, "- "+strings.Join(actions, "\n    - ")+"\n    "+deployment, 1)
}

// A gate keeps the candidate from writing. If every object moved meanwhile, all would write when it opens.
func TestRolloutCountsObjectsThatHaveYetToWrite(t *testing.T) {
	t.Parallel()
	const (
		gate      = "related: {gate: {apiVersion: v1, kind: ConfigMap, name: gate, optional: true}}"
		isOpen    = "related.gate == nil && !object.spec.frozen"
		wait      = "wait: " + isOpen
		byDefault = "{maxUnready: 2, timeout: 2s}"
		custom    = "{maxUnready: 2, timeout: 2s, healthy: '(actions.deployment.status.availableReplicas ?? 0) > 0'}"
	)
	waiting := func(rollout string, actions ...string) func(string) string {
		return func(registry string) string { return withActionsFirst(stagedRule(registry, rollout, gate), actions...) }
	}
	withheld := func(registry string) string { return stagedRule(registry, byDefault, "    update: "+isOpen+"\n"+gate) }
	for name, c := range map[string]struct {
		stable    string
		candidate func(registry string) string
	}{
		"ANewWait":             {stagedRule("one", custom, ""), waiting(custom, wait)},
		"ANewWaitAfterAWrite":  {stagedRule("one", custom, ""), waiting(custom, extraAction[len("  - "):]+"}", wait)},
		"AWaitOfBothRevisions": {waiting(byDefault, wait)("one"), waiting(byDefault, wait)},
		"AWaitInAGroup": {
			waiting(custom, "{name: g, forEach: [a], actions: [{"+wait+"}]}")("one"),
			waiting(custom, "{name: g, forEach: [a], actions: [{"+wait+"}]}"),
		},
		"UpdateIsFalse": {withheld("one"), withheld},
	} {
		t.Run(name, func(t *testing.T) {
			s := startStaged(t, c.stable)
			s.Put("ConfigMap/gate", "")
			s.Settle()
			s.edit(c.candidate("bad"))
			s.engine.AwaitRollout("app", "Halted", 2)
			s.Delete("ConfigMap/gate")
			s.awaitImages("bad/", 2)
			s.expectReached("bad", 2)
		})
	}
	t.Run("OneFrozenObjectHoldsUpNothing", func(t *testing.T) {
		s := startStaged(t, withheld("one"))
		s.Reconcile("w3", "frozen: true")
		s.edit(withheld("two"))
		s.awaitImages("two/", stagedWidgets-1)
		s.engine.AwaitState("app", "Running")
	})
}

func TestRolloutCountsAFailedOnceChildThatIsGone(t *testing.T) {
	const rollout = "{maxUnready: 1, timeout: 1h}"
	migrate := func(key string) string {
		job, _, _ := strings.Cut(strings.TrimPrefix(onceJobRule, "\nactions:\n"), "  - when")
		return strings.Replace(job, "${object.spec.version}", key, 1)
	}
	s := startStaged(t, stagedRule("one", rollout, ""))
	// finish ends the one Job that there is, and deletes it as its TTL would.
	finish := func(status string) {
		s.AwaitAtLeast("a Job", 1, func() int { return len(s.List("Job", "")) })
		job := refTo(s.List("Job", "")[0])
		s.SetStatus(job, status)
		s.Delete(job)
	}
	s.edit(stagedRule("one", rollout, migrate("first")))
	finish(jobCompleted)
	finish(jobHasFailed)
	s.Settle()
	s.engine.Restart()
	s.Settle()
	if status := s.engine.AwaitRollout("app", "Moving", 2); status.Rollout.NotHealthy != 1 {
		t.Errorf("the failed Job does not count: %+v", status)
	}
	s.AwaitNames("Job", "")
}

// A suspended text is not checked. It must not start unchecked as the stable revision of the edit that resumes the
// rule.
func TestRolloutChecksAStableRevisionThatWasSuspended(t *testing.T) {
	const extra = extraAction + "}"
	withoutRollout := func(rule string) string { return strings.Replace(rule, "  rollout: none\n", "", 1) }
	s := startStaged(t, withoutRollout(stagedRule("one", "none", extra)), "--max-deletes", "2")
	extras := s.List("ConfigMap", ours)
	s.edit(withoutRollout(stagedRule("one", "none", "suspend: true")))
	s.engine.AwaitState("app", "Suspended")

	s.edit(stagedRule("two", "{steps: [{pause: manual}]}", extra))
	s.engine.AwaitStatus("app", func(status harness.RuleStatus) bool {
		return status.State == "Held" && strings.Contains(status.Message, "without rollout")
	})
	s.edit(withoutRollout(stagedRule("two", "none", extra)))
	s.awaitImages("two/", stagedWidgets)
	s.ExpectKept(extras...)
}

func TestRolloutKeepsItsTimeoutAcrossARestart(t *testing.T) {
	const rollout = "{maxUnready: 1, timeout: 1h}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	// since returns since when the one unhealthy object has been so, once the stored progress counts this many objects.
	since := func(objects int) (at string) {
		s.Eventually("an unhealthy object", func() error {
			var status struct {
				Rollout struct {
					Objects int
					Unready []struct{ Since string }
				}
			}
			s.engine.Windvane("rollout", "status", "app", "-o", "json").JSON(&status)
			if status.Rollout.Objects != objects || len(status.Rollout.Unready) != 1 {
				return fmt.Errorf("the status is %+v", status)
			}
			at = status.Rollout.Unready[0].Since
			return nil
		})
		return at
	}
	s.edit(stagedRule("bad", rollout, ""))
	before := since(stagedWidgets)
	s.engine.Kill()
	s.Widget("new", "spec: {image: web}")
	s.engine.Start()
	if after := since(stagedWidgets + 1); after != before {
		t.Errorf("the object was unhealthy since %s, and is now since %s", before, after)
	}
}

func TestRolloutReplaysTheHooksOfAKindThatOnlyTheCandidateWatches(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	rule := func(kinds ...string) string {
		watch := "watch:"
		for _, kind := range kinds {
			watch += "\n  - {apiVersion: test.example/v1, kind: " + kind + ", namespace: $NS}"
		}
		return harness.Rule("r", watch+`
rollout: {steps: [{percent: 100, pause: manual}]}
hooks: {deleted: [{name: call, http: {method: POST, url: "`+endpoint.URL+`/${object.kind}"}}]}`)
	}
	h.Put("Gadget/g", "")
	engine := h.Run(rule("Widget"))
	engine.WriteRule(rule("Widget", "Gadget"))
	engine.AwaitRollout("r", "Paused", 1)
	engine.Stop()
	h.Delete("Gadget/g")
	engine.Start()
	endpoint.ExpectCalls("POST /Gadget")
}

// The last good text in an old backup of the ledger is not what the objects run, so it must not become the stable one.
func TestAnOldLedgerTakesNoObjectBackToItsRevision(t *testing.T) {
	s := startStaged(t, stagedRule("one", "{maxUnready: 100%}", ""))
	restoreLedger := func(backup []objects.Object) {
		s.engine.Stop()
		lose(s.Test, ledgerOf(s.Test)...)
		kubectlCreate.restore(s.Test, backup...)
	}
	old := ledgerOf(s.Test)
	s.engine.Load(stagedRule("two", "{maxUnready: 100%}", ""))
	const paused = "{steps: [{selector: env=dev, pause: manual}]}"
	s.engine.Load(stagedRule("two", paused, ""))
	s.Settle()
	children := s.List("Deployment", "")
	restoreLedger(old)
	s.engine.Start()
	if held := s.engine.AwaitState("app", "Held"); !strings.Contains(held.Message, "the ledger is older") {
		t.Errorf("the message is %q", held.Message)
	}
	s.engine.Windvane("approve", "app", "--yes").OK()
	s.engine.AwaitState("app", "Running")
	s.Settle()
	s.ExpectUntouched(children...)

	// A backup that knows of every rollout, also of one that was reverted, stages the next edit as usual.
	s.edit(stagedRule("three", paused, ""))
	s.engine.AwaitRollout("app", "Paused", 2)
	s.engine.Load(stagedRule("two", paused, ""))
	restoreLedger(ledgerOf(s.Test))
	s.engine.WriteRule(stagedRule("four", paused, ""))
	s.engine.Start()
	s.engine.AwaitRollout("app", "Paused", 2)
}

// A rollout that saw no objects would have none left to move, and give the candidate to all.
func TestRolloutWaitsForObjectsThatCannotBeListed(t *testing.T) {
	const rollout = "{maxUnready: 2, timeout: 1h}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	s.edit(stagedRule("bad", rollout, ""))
	s.awaitImages("bad/", 2)
	s.engine.Kill()
	proxy := s.NewProxy()
	proxy.Inject(harness.On(http.MethodGet, "/widgets", harness.Refuse(http.StatusForbidden)))
	s.engine.User = proxy.User
	s.engine.Start()
	s.Settle()
	proxy.Heal()
	s.Widget("new", "spec: {image: web}")
	s.Await("Deployment/new", "")
	s.Settle()
	s.expectReached("bad", 2)
}

func TestPromotingAnApprovedRolloutApprovesNoLaterHold(t *testing.T) {
	const rollout = "{steps: [{pause: manual}]}"
	const guarded = extraAction + ", when: related.typo == nil}\n"
	const related = "related: {typo: {apiVersion: v1, kind: ConfigMap, name: typo, optional: true}}"
	const dropped = `  - name: dropped
    apply: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}}`
	s := startStaged(t, stagedRule("one", rollout, guarded+dropped+"\n"+related), "--max-deletes", "2")
	extras := s.List("ConfigMap", ours)
	s.edit(stagedRule("two", rollout, guarded+related))
	s.engine.AwaitState("app", "Held")
	s.engine.Windvane("approve", "app", "--yes").OK()
	s.engine.AwaitRollout("app", "Paused", 0)
	s.Put("ConfigMap/typo", "")
	s.engine.AwaitState("app", "Held")
	s.engine.Windvane("rollout", "promote", "app", "--full").OK()
	s.awaitImages("two/", stagedWidgets)
	s.Settle()
	s.ExpectKept(extras...)
}

func TestRolloutCountsAnObjectWhoseFinalizerWaits(t *testing.T) {
	const rollout = "{maxUnready: 1, timeout: 2s}"
	const finalizer = "finalizer: {actions: [{log: leaving}, {wait: 'false', message: still in use}]}\n"
	s := startStaged(t, stagedRule("one", rollout, finalizer))
	s.edit(stagedRule("one", rollout, finalizer+"match: object.spec.image != 'web'"))
	if status := s.engine.AwaitRollout("app", "Halted", 1); !strings.Contains(status.Message, "still in use") {
		t.Errorf("the status is %+v", status)
	}
}

// Each revision hears of the change from a watch of its own, and the one moved object is within the limit by itself.
func TestGuardJudgesTheDeletesOfBothRevisionsAsOneBurst(t *testing.T) {
	const more = extraAction + `, when: related.typo == nil}
related: {typo: {apiVersion: v1, kind: ConfigMap, name: typo, optional: true}}`
	const rollout = "{steps: [{percent: 1, pause: manual}]}"
	s := startStaged(t, stagedRule("one", rollout, more), "--max-deletes", "2")
	s.edit(stagedRule("two", rollout, more))
	s.engine.AwaitRollout("app", "Paused", 1)
	s.Settle()
	extras := s.List("ConfigMap", ours)
	s.Put("ConfigMap/typo", "")
	s.engine.AwaitState("app", "Held")
	s.Settle()
	s.ExpectKept(extras...)
}
