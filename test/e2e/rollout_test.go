package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// stagedRule returns the rule app, which gives each Widget a Deployment of its spec.image from a registry. more is
// added after the rule's actions.
func stagedRule(registry, rollout, more string) string {
	return harness.WidgetRule("app", fmt.Sprintf(`
rollout: %s
actions:
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${object.metadata.name}"}
      spec:
        selector: {matchLabels: {app: "${object.metadata.name}"}}
        template:
          metadata: {labels: {app: "${object.metadata.name}"}}
          spec: {containers: [{name: app, image: "%s/${object.spec.image}"}]}
%s`, rollout, registry, more))
}

// staged is a test of the rule app, with the Widgets w0 to w7. The first two are labelled env=dev.
type staged struct {
	*harness.Test
	t           *testing.T
	engine      *harness.Engine
	deployments *objects.Deployments
	// children holds the Deployments as they were when the rule had first settled.
	children []objects.Object
}

const stagedWidgets = 8

func startStaged(t *testing.T, rule string, flags ...string) *staged {
	t.Helper()
	t.Parallel()
	s := &staged{Test: suite.Test(t), t: t}
	s.deployments = s.RunDeployments()
	for i := range stagedWidgets {
		env := map[bool]string{true: "dev", false: "prod"}[i < 2]
		s.Widget(fmt.Sprint("w", i), fmt.Sprintf("{metadata: {labels: {env: %s}}, spec: {image: web}}", env))
	}
	s.engine = s.NewEngine(rule)
	s.engine.Flags = flags
	s.engine.Start()
	s.awaitImages("one/", stagedWidgets)
	s.Settle()
	s.children = s.List("Deployment", "")
	return s
}

// edit saves the rule, and waits until the published status is about that text.
func (s *staged) edit(rule string) {
	s.t.Helper()
	before := s.engine.Status()["app"].Revision
	s.engine.WriteRule(rule)
	s.engine.AwaitStatus("app", func(status harness.RuleStatus) bool { return status.Revision != before })
}

// awaitImages waits until exactly this many Deployments have an image with a prefix, and returns their names.
func (s *staged) awaitImages(prefix string, count int) (names []string) {
	s.t.Helper()
	s.Eventually("the images of the Deployments", func() error {
		names = nil
		for _, deployment := range s.List("Deployment", "") {
			if strings.HasPrefix(objects.ImagesOf(deployment), prefix) {
				names = append(names, deployment.GetName())
			}
		}
		if len(names) != count {
			return fmt.Errorf("%v have %s, and %d should", names, prefix, count)
		}
		return nil
	})
	return names
}

func (s *staged) expectReached(image string, count int) {
	s.t.Helper()
	// The test's own watch of the Deployments may lag behind what it has read from the API server.
	s.AwaitAtLeast("Deployments with "+image, count, func() int { return len(s.deployments.Reached(image)) })
	if reached := s.deployments.Reached(image); len(reached) != count {
		s.t.Fatalf("%s has reached %v, want %d Deployments", image, reached, count)
	}
}

func TestRolloutGoesByItsSteps(t *testing.T) {
	const steps = "{steps: [{selector: env=dev, pause: manual}, {percent: 50, pause: manual}, {pause: 1s}]}"
	s := startStaged(t, stagedRule("one", steps, ""))
	s.engine.Windvane("rollout", "promote", "app").Exits(1).Prints("has no rollout")

	s.edit(stagedRule("two", steps, ""))
	s.engine.AwaitRollout("app", "Paused", 2)
	if moved := s.awaitImages("two/", 2); !slices.Equal(moved, []string{"w0", "w1"}) {
		t.Fatalf("the first step has moved %v", moved)
	}
	s.engine.Windvane("rollout", "status", "app").OK().Prints("RollingOut", "Moved:      2 of 8", "Paused    env=dev")

	// An object that has not moved runs the stable revision in full, and so does a new one.
	s.Widget("w7", "spec: {image: hotfix}")
	s.Patch("Deployment/w6", "spec: {template: {spec: {containers: [{name: app, image: drift}]}}}")
	s.Widget("new", "{metadata: {labels: {env: dev}}, spec: {image: web}}")
	s.awaitImages("one/hotfix", 1)
	s.awaitImages("one/web", 6)

	s.Settle()
	s.NoWrites(s.engine.Restart)
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.engine.AwaitRollout("app", "Paused", 5)
	s.expectReached("two/", 5)

	s.engine.Windvane("rollout", "promote", "app").OK()
	s.engine.AwaitRollout("app", "", 0)
	s.awaitImages("two/", stagedWidgets+1)
	s.engine.AwaitState("app", "Running")
	s.ExpectKept(s.children...)
	s.Settle()
	s.NoWrites(s.engine.Restart)
	if writes := s.Requests().Resource("widgets").Writes(); len(writes) != stagedWidgets+1 {
		t.Errorf("want one write of each Widget, got %v", writes)
	}
}

func TestRolloutHaltsAndIsReverted(t *testing.T) {
	const rollout = "{maxUnready: 2, timeout: 2s}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	first := s.engine.Status()["app"].Revision

	s.edit(stagedRule("bad", rollout, ""))
	halted := s.engine.AwaitRollout("app", "Halted", 2)
	reached := s.awaitImages("bad/", 2)
	names := func(name string) bool { return strings.Contains(halted.Message, "/"+name+" is not ready") }
	if halted.State != "Halted" || !slices.ContainsFunc(reached, names) {
		t.Errorf("the status does not name one of %v: %+v", reached, halted)
	}
	s.engine.Windvane("status").Exits(1)

	// A moved object stays so if its record is dropped, and a restart does not end the halt.
	s.Patch("Widget/"+reached[0], "metadata: {annotations: null}")
	s.Settle()
	s.engine.Restart()
	s.Settle()
	s.awaitImages("bad/", 2)
	s.engine.AwaitRollout("app", "Halted", 2)

	// Another edit replaces the candidate. The objects that are still recovering from the first are not excused.
	s.edit(stagedRule("bad-too", rollout, ""))
	s.awaitImages("bad-too/", 2)
	second := s.engine.AwaitRollout("app", "Halted", 2)

	s.engine.Load(stagedRule("one", rollout, ""))
	s.awaitImages("one/", stagedWidgets)
	s.expectReached("bad", 2)
	s.ExpectKept(s.children...)
	s.engine.Windvane("history", "app").OK().Prints(first, halted.Rollout.Candidate, "aborted", "stable")
	s.engine.Windvane("history", "app", second.Rollout.Candidate).OK().Prints("kind: Rule", `image: "bad-too/`)
	s.engine.Windvane("history", "app", "--diff").OK().Prints("--- "+first, `image: "one/`, `image: "bad-too/`)
	s.engine.Windvane("history", "app", "r000").Exits(1).Prints(`no revision "r000"`)

	// An object that its owner breaks after it has moved back is unhealthy before the next rollout, like any other.
	s.Widget(reached[0], "spec: {image: bad}")
	s.awaitImages("one/bad", 1)
	s.Settle()
	s.edit(stagedRule("two", "{maxUnready: 1, timeout: 1h}", ""))
	s.awaitImages("two/", stagedWidgets)
	s.engine.AwaitState("app", "Running")
}

func TestRolloutAbortsAndIsTriedAgain(t *testing.T) {
	const rollout = "{maxUnready: 1, timeout: 2s, onFailure: abort}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	s.edit(stagedRule("bad", rollout, ""))
	s.engine.AwaitRollout("app", "Aborted", 0)
	s.awaitImages("one/", stagedWidgets)
	s.engine.AwaitState("app", "Halted")
	s.Settle()
	s.NoWrites(s.engine.Restart)
	s.expectReached("bad", 1)

	// The settings of the rollout apply at once, and begin no new one.
	s.edit(stagedRule("bad", "{maxUnready: 3}", ""))
	s.Settle()
	s.engine.AwaitRollout("app", "Aborted", 0)
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.engine.AwaitRollout("app", "Moving", 3)
	s.engine.Windvane("rollout", "promote", "app").Exits(1).Prints("nothing waits", "--full")
	s.engine.Windvane("rollout", "abort", "app").OK()
	s.engine.AwaitRollout("app", "Aborted", 0)
	s.awaitImages("one/", stagedWidgets)
	s.expectReached("bad", 3)

	s.engine.Windvane("rollout", "promote", "app", "--full").OK()
	s.awaitImages("bad/", stagedWidgets)
	s.engine.AwaitState("app", "Running")
	s.ExpectKept(s.children...)
}

func TestRolloutCountsOnlyWhatItBreaks(t *testing.T) {
	const rollout = "{maxUnready: 1, timeout: 3s}"
	const wait = "  - wait: ready(actions.deployment)"
	s := startStaged(t, stagedRule("one", rollout, wait))
	s.Widget("w3", "spec: {image: bad}")
	s.AwaitResult("Widget/w3", "Waiting")
	s.edit(stagedRule("two", rollout, wait))
	s.awaitImages("two/", stagedWidgets)
	s.engine.AwaitRollout("app", "", 0)

	// A promotion goes past an object that the new revision does break.
	breaksOne := strings.Replace(stagedRule("three", rollout, wait), `image: "three/`,
		`image: "three/${object.metadata.name == 'w5' ? 'bad-' : ''}`, 1)
	s.edit(breaksOne)
	s.engine.AwaitStatus("app", func(status harness.RuleStatus) bool {
		return status.State == "Halted" && strings.Contains(status.Message, "/w5 was not healthy within 3s")
	})
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.awaitImages("three/", stagedWidgets)
	s.engine.AwaitState("app", "Running")
}

// The status that a Deployment had before its update must not pass for health, nor a typo for ill health before.
func TestRolloutJudgesHealthyOnWhatItWrote(t *testing.T) {
	rollout := func(healthy string) string { return "{maxUnready: 2, timeout: 2s, healthy: '" + healthy + "'}" }
	const available = "(actions.deployment.status.availableReplicas ?? 0) > 0"
	s := startStaged(t, stagedRule("one", rollout(available), ""))
	s.edit(stagedRule("bad", rollout(available), ""))
	s.engine.AwaitRollout("app", "Halted", 2)
	s.expectReached("bad", 2)

	s.edit(stagedRule("two", rollout(`object.status.redy == true`), ""))
	s.awaitImages("two/", 2)
	if status := s.engine.AwaitRollout("app", "Halted", 2); !strings.Contains(status.Message, "redy == true is false") {
		t.Errorf("the status is %+v", status)
	}
	s.edit(stagedRule("three", rollout(available), ""))
	s.awaitImages("three/", stagedWidgets)
}

// One commit changes a setting that all objects read, and breaks the template. All Deployments are then rolling.
func TestRolloutDoesNotExcuseObjectsThatAnInputHasDisturbed(t *testing.T) {
	const rollout = "{maxUnready: 2, timeout: 8s}"
	rule := func(registry string) string {
		return stagedRule(registry+"/${related.settings.data.path}", rollout,
			"related: {settings: {apiVersion: v1, kind: ConfigMap, name: settings, optional: true}}")
	}
	s := startStaged(t, strings.ReplaceAll(rule("one"), "data.path}", "data.path ?? ''}"))
	// These Deployments never become available, which stands for the time that real ones take.
	s.Put("ConfigMap/settings", "data: {path: bad}")
	s.awaitImages("one/bad", stagedWidgets)
	s.edit(rule("two"))
	s.engine.AwaitRollout("app", "Halted", 2)
	s.expectReached("two/", 2)
}

// extraAction makes a ConfigMap. It lacks its last brace, so that options can follow.
const extraAction = `  - {name: extra,
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}`

func TestRolloutIsHeldFirst(t *testing.T) {
	const rollout = "{steps: [{percent: 50, pause: manual}]}"
	const extra = extraAction + "}"
	s := startStaged(t, stagedRule("one", rollout, ""), "--max-deletes", "2")
	extras := func(count int) {
		s.t.Helper()
		s.Eventually("the ConfigMaps", func() error {
			if found := s.List("ConfigMap", "windvane.dev/instance"); len(found) != count {
				return fmt.Errorf("there are %d, want %d", len(found), count)
			}
			return nil
		})
	}
	s.edit(stagedRule("one", rollout, extra))
	s.engine.AwaitRollout("app", "Paused", 4)
	s.engine.Windvane("rollout", "abort", "app").OK()
	held := s.engine.AwaitState("app", "Held")
	if !strings.Contains(held.Message, "would delete, replace or finalize 4") {
		t.Errorf("the message is %q", held.Message)
	}
	s.engine.Restart()
	s.Settle()
	extras(4)
	s.engine.Windvane("approve", "app", "--yes").OK()
	s.engine.AwaitRollout("app", "Aborted", 0)
	extras(0)

	s.engine.Windvane("rollout", "promote", "app", "--full").OK()
	extras(stagedWidgets)
	s.engine.AwaitState("app", "Running")
	s.edit(stagedRule("one", rollout, ""))
	s.engine.AwaitState("app", "Held")
	s.engine.Windvane("approve", "app", "--yes").OK()
	s.engine.AwaitRollout("app", "Paused", 4)
	extras(4)

	// The approval lasts for the objects that move after a restart.
	s.engine.Restart()
	s.engine.Windvane("rollout", "promote", "app").OK()
	extras(0)
	s.engine.AwaitState("app", "Running")
}

// Only the candidate reads the setting, so no pass notices when that loses its key in the middle of the rollout.
func TestRolloutDoesNotBypassTheDeleteGuard(t *testing.T) {
	t.Parallel()
	const rollout = "{steps: [{pause: manual}]}"
	candidate := stagedRule("one", rollout, extraAction+", when: related.settings.data.extra != nil}\n"+
		"related: {settings: {apiVersion: v1, kind: ConfigMap, name: settings}}")
	for name, goOn := range map[string]func(*staged){
		"Promoted":       func(s *staged) { s.engine.Windvane("rollout", "promote", "app").OK() },
		"PromotedFully":  func(s *staged) { s.engine.Windvane("rollout", "promote", "app", "--full").OK() },
		"NoLongerStaged": func(s *staged) { s.edit(strings.Replace(candidate, "rollout: "+rollout, "", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := startStaged(t, stagedRule("one", rollout, extraAction+"}"), "--max-deletes", "2")
			s.Put("ConfigMap/settings", "data: {extra: wanted}")
			s.edit(candidate)
			s.engine.AwaitRollout("app", "Paused", 0)
			s.Patch("ConfigMap/settings", "data: {extra: null, extar: wanted}")
			goOn(s)
			s.engine.AwaitState("app", "Held")
			s.Settle()
			if left := s.List("ConfigMap", "windvane.dev/instance"); len(left) < stagedWidgets-2 {
				t.Fatalf("only %d ConfigMaps are left", len(left))
			}
		})
	}
}

func TestRolloutRunsEachHookOnce(t *testing.T) {
	const rollout = "{steps: [{selector: env=dev, pause: manual}]}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	endpoint := s.NewEndpoint()
	rule := func(name string) string {
		return strings.Replace(stagedRule("one", rollout, fmt.Sprintf(
			`hooks: {modified: [{name: call, http: {method: POST, url: "%s/%s/${object.metadata.name}/${object.spec.%s}"}}]}`,
			endpoint.URL, name, name)), "namespace: $NS}", `namespace: $NS, triggers: {modified: 'changed("spec")'}}`, 1)
	}
	s.edit(rule("a"))
	s.engine.AwaitRollout("app", "Paused", 2)
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.engine.AwaitRollout("app", "", 0)
	s.edit(rule("b"))
	s.engine.AwaitRollout("app", "Paused", 2)

	s.Widget("w0", "spec: {a: 1, b: 2}")
	endpoint.AwaitCalls(1)
	s.Widget("w7", "spec: {a: 3, b: 4}")
	endpoint.AwaitCalls(2)
	s.Settle()
	s.engine.Stop()
	s.Widget("w1", "spec: {a: 5, b: 6}")
	s.engine.Start()
	endpoint.AwaitCalls(3)
	s.Settle()
	endpoint.ExpectCalls("POST /b/w0/2", "POST /a/w7/3", "POST /b/w1/6")
}

func TestRolloutOfAnotherSelection(t *testing.T) {
	const rollout = "{steps: [{selector: env=dev, pause: manual}]}"
	s := startStaged(t, stagedRule("one", rollout, `match: object.metadata.name != "other"`))
	s.Widget("other", "{metadata: {labels: {env: dev}}, spec: {image: web}}")
	s.edit(stagedRule("one", rollout, `match: object.metadata.name not in ["w0", "w7"]`))
	s.engine.AwaitRollout("app", "Paused", 3)
	s.engine.Restart()
	s.Settle()
	s.AwaitNames("Deployment", "", "other w1 w2 w3 w4 w5 w6 w7")
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.AwaitNames("Deployment", "", "other w1 w2 w3 w4 w5 w6")
}

func TestRolloutStopsForSuspendAndForAnInvalidText(t *testing.T) {
	const rollout = "{steps: [{selector: env=dev, pause: manual}]}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	// Suspending and editing at once must not get the edit past the rollout.
	s.edit(stagedRule("two", rollout, "suspend: true"))
	s.engine.AwaitState("app", "Suspended")
	s.Widget("w7", "spec: {image: hotfix}")
	s.Settle()
	s.awaitImages("one/web", stagedWidgets)
	s.edit(stagedRule("two", rollout, ""))
	s.engine.AwaitRollout("app", "Paused", 2)

	s.edit(stagedRule("one", rollout, "mistyped: true"))
	s.engine.AwaitState("app", "Invalid")
	s.engine.Restart()
	s.engine.Windvane("rollout", "promote", "app").OK()
	s.Widget("w0", "spec: {image: hotfix}")
	s.awaitImages("two/hotfix", 1)
	s.Settle()
	s.expectReached("two/", 2)
	s.engine.Windvane("rollout", "abort", "app").OK()
	s.awaitImages("one/", stagedWidgets)
}

func TestRolloutSurvivesARename(t *testing.T) {
	const rollout = "{steps: [{selector: env=dev, pause: manual}]}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	s.edit(stagedRule("two", rollout, ""))
	s.engine.AwaitRollout("app", "Paused", 2)
	renamed := strings.Replace(stagedRule("two", rollout, "formerly: app"), "name: app", "name: site", 1)
	s.engine.WriteFile("app.yaml", renamed)
	s.engine.AwaitRollout("site", "Paused", 2)
	s.Settle()
	s.awaitImages("two/", 2)
	s.engine.Windvane("rollout", "promote", "site").OK()
	s.awaitImages("two/", stagedWidgets)
	s.ExpectKept(s.children...)
}

// The new leader's cache has not seen the moves of the last one.
func TestRolloutKeepsItsLimitWithAStaleLeader(t *testing.T) {
	const rollout = "{maxUnready: 2, timeout: 1h}"
	s := startStaged(t, stagedRule("one", rollout, ""))
	s.engine.Stop()
	s.engine.LeaderElect = true
	s.engine.Start()
	s.engine.AwaitLog("leading")
	proxy, standby := s.NewProxy(), s.NewEngine()
	standby.User, standby.Rules, standby.LeaderElect = proxy.User, s.engine.Rules, true
	standby.Start()
	s.Settle()

	proxy.HoldWatches("widgets", "deployments")
	s.edit(stagedRule("bad", rollout, ""))
	s.awaitImages("bad/", 2)
	s.engine.Stop()
	s.AwaitAtLeast("the passes of the new leader", stagedWidgets, func() int { return standby.Passes("app") })
	proxy.Heal()
	s.Settle()
	s.awaitImages("bad/", 2)
	s.expectReached("bad", 2)
}
