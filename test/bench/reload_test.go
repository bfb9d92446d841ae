package bench

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// BenchmarkReload takes the time from an edit of a rule until every child shows it.
func BenchmarkReload(b *testing.B) {
	workload(b, func() {
		home := newLab(b)
		part(b, "file", func(b *testing.B) { reloadFile(home.beside(b), 1, 500) })
		part(b, "many", func(b *testing.B) { reloadFile(home.beside(b), size(1000), noTarget) })
		part(b, "configmap", func(b *testing.B) {
			l := home.beside(b)
			e := l.engine()
			e.Rules, e.Flags = "", []string{"--configmaps"}
			times := l.timeReloads(e, 1, func(rule string) {
				l.Put("ConfigMap/rules", fmt.Sprintf(`
metadata: {labels: {windvane.dev/rules: %s}}
data: {rule.yaml: %q}`, e.Instance, rule))
			})
			results.section("Edit a rule").atMost("edited ConfigMap, to effect", "ms", times, 1000)
		})
	})
}

func reloadFile(l lab, count int, limit float64) {
	e, measure := l.engine(), "saved file, to effect"
	if count > 1 {
		measure += fmt.Sprintf(" on %d children", count)
	}
	results.section("Edit a rule").atMost(measure, "ms", l.timeReloads(e, count, e.WriteRule), limit)
}

func (l lab) timeReloads(e *harness.Engine, count int, save func(rule string)) (times samples) {
	l.seedWidgets(count)
	edit := func(message string) {
		save(harness.Rule("message", strings.Replace(messageRule, "${object.spec.message}", message, 1)))
	}
	configMaps := l.observe("ConfigMap")
	configMaps.timeEditOf(count, func(message string) {
		edit(message)
		e.Launch()
	})
	for range *runs {
		l.idle(e)
		times.add(configMaps.timeEditOf(count, edit))
	}
	return times
}
