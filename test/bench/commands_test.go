package bench

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/harness"
)

func BenchmarkOffline(b *testing.B) {
	offline := func(b *testing.B, measure string, limit float64, dir string, args ...string) {
		var times samples
		for range *runs {
			times.add(seconds(func() { suite.Offline(b, dir, args...).OK() }))
		}
		results.section("Without a cluster").atMost(measure, "s", times, limit)
	}
	part(b, "check", func(b *testing.B) {
		for _, c := range []struct {
			rules int
			limit float64
		}{{1, noTarget}, {100, 1}, {size(2000), noTarget}} {
			dir := b.TempDir()
			for i := range c.rules {
				text := harness.Rule(nameOf(i), everywhere(siteRule))
				if err := os.WriteFile(filepath.Join(dir, nameOf(i)+".yaml"), []byte(text), 0o600); err != nil {
					b.Fatal(err)
				}
			}
			offline(b, "check, "+countRules(c.rules), c.limit, dir, "check", ".")
		}
	})
	part(b, "test", func(b *testing.B) {
		root, err := build.Root()
		if err != nil {
			b.Fatal(err)
		}
		offline(b, "test, one example", noTarget, root, "test", "examples/webapp")
		offline(b, "test, all examples", 1, root, "test", "examples")
	})
}

func countRules(count int) string {
	if count == 1 {
		return "1 rule"
	}
	return fmt.Sprint(count, " rules")
}

// plan times `windvane plan` for a new rule that would create a child for every Widget.
func plan(small, large fleet) {
	bare := baseline(small.b, "bare")
	for i, f := range []fleet{small, large} {
		rule := f.WriteFile("rule.yaml", harness.Rule("message", messageRule))
		var planned, listed samples
		for range *runs {
			listed.add(seconds(func() {
				f.Exec(f.Command(bare, "list", "$NS")).OK().Prints(fmt.Sprint(f.count, " Widgets"))
			}))
			planned.add(seconds(func() { f.Windvane("plan", rule, "-n", "$NS").OK().Prints(fmt.Sprint(f.count)) }))
		}
		results.section("plan").versus(fmt.Sprintf("wall, %d objects", f.count), "s", planned, "to list them", listed,
			[]float64{noTarget, 2}[i])
	}
}

func explain(small, large fleet) {
	var times [2]samples
	for range *runs {
		for i, f := range []fleet{small, large} {
			rule := f.WriteFile("rule.yaml", harness.Rule("message", messageRule))
			times[i].add(seconds(func() {
				f.Windvane("explain", "widget/"+nameOf(1), "--rules", rule, "-n", "$NS").OK().Prints("config")
			}))
		}
	}
	results.section("explain").versus(fmt.Sprintf("wall, one of %d objects", large.count), "s", times[1],
		small.String(), times[0], noTarget)
}

// commands times the commands that ask about a running instance.
func commands(small, large fleet) {
	few, many := small.timeCommands(), large.timeCommands()
	rows := results.section("Commands over %d objects", large.count)
	for _, name := range slices.Sorted(maps.Keys(many)) {
		rows.versus(name, "s", many[name], small.String(), few[name], noTarget)
	}
}

// timeCommands returns the wall times of commands before and during a rollout.
func (f fleet) timeCommands() map[string]samples {
	times := map[string]samples{}
	rule := func(version string) string {
		return messageRule + "        version: " + version + "\nrollout: {steps: [{percent: 50, pause: manual}]}"
	}
	e := f.start(rule("first"))
	defer e.Stop()
	timeOf := func(name, prints string, args ...string) {
		for range *runs {
			times[name] = append(times[name], seconds(func() { e.Windvane(args...).OK().Prints(prints) }))
		}
	}
	edit, changes := f.WriteFile("edit.yaml", harness.Rule("job", rule("second"))), fmt.Sprint(f.count, " to change")
	added := f.WriteFile("widget.yaml",
		"{apiVersion: test.example/v1, kind: Widget, metadata: {name: added, namespace: $NS}, spec: {message: hello}}")
	f.Apply(f.Windvane("rbac", "--reader", edit, "--live", "-n", "$NS", "--service-account", "$NS/reader").OK().Stdout)
	f.AwaitRBAC()
	reader := f.ServiceAccount("reader").Kubeconfig

	timeOf("status --wait", "Running", "status", "--wait")
	timeOf("plan of an edit", changes, "plan", edit)
	timeOf("plan -o markdown", changes, "plan", edit, "-o", "markdown")
	timeOf("plan --with", "1 to create", "plan", edit, "--with", added)
	timeOf("plan --server", changes, "plan", edit, "--server")
	timeOf("plan without the signing key", "signing key", "plan", edit, "--kubeconfig", reader)
	e.WriteRule(harness.Rule("job", rule("second")))
	f.awaitCount(e, 1, "windvane_rule_state", "state=RollingOut")
	f.idle(e)
	e.AwaitRollout("job", "Paused", (f.count+1)/2)
	timeOf("rollout status", "promote", "rollout", "status", "job")
	timeOf("history", "REVISION", "history", "job")
	return times
}

// timeStatus adds the row for `windvane status` of an engine.
func (l lab) timeStatus(e *harness.Engine, rules int) {
	var times samples
	for range *runs {
		times.add(seconds(func() {
			l.Windvane("status", "--instance", e.Instance, "-n", "$NS").OK().Prints(nameOf(rules - 1))
		}))
	}
	results.section("status").atMost("wall, "+countRules(rules), "s", times, noTarget)
}
