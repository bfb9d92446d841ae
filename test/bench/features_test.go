package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// feature is a rule that uses one feature to give each Widget a ConfigMap with the message "hello".
type feature struct {
	name, spec string
	// library, if set, returns the spec of a Library named "parts" for a number of items.
	library func(items int) string
	// objects is the greater of the two numbers of Widgets that are measured. If items is set, that is what grows: it is
	// the greater value of each Widget's spec.count, and names what costs are divided by.
	objects, items int
	// prepare, if set, runs on the idle engine, and returns the work to measure in place of creating the Widgets.
	prepare func(f featureRun) (work func())
	// check, if set, tells when the work is done.
	check func(f featureRun) error
}

// featureRun is one feature at one size.
type featureRun struct {
	simulation
	engine         *harness.Engine
	objects, items int
}

// manyObjects is the greater number of Widgets for a feature that costs little for each.
const manyObjects = 3000

// plainWith returns the plain rule, in which each first text of a pair is replaced by the second.
func plainWith(pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(everywhere(messageRule))
}

func withOption(line string) string { return plainWith("    apply:", "    "+line+"\n    apply:") }

// features begins with the plain rule.
func features() []feature {
	return slices.Concat(ruleFeatures(), changeFeatures(), httpFeatures(), functionFeatures())
}

func ruleFeatures() []feature {
	plain := plainWith()
	const item = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "item-${item}"}}`
	return []feature{
		{name: "plain", spec: plain, objects: manyObjects},
		{name: "once", spec: plainWith("    apply:", "    once: true\n    create:"), objects: manyObjects},
		{name: "existing", spec: plainWith("kind: Widget", "kind: Widget, existing: false"), objects: manyObjects},
		{name: "serial", spec: plain + "flow: {serial: true}", objects: manyObjects},
		{name: "createOnly", spec: withOption("createOnly: [data.message]"), objects: manyObjects},
		{name: "shared", spec: withOption("shared: true"), objects: manyObjects},
		{name: "fields", objects: manyObjects, spec: plainWith("spec.message", "spec.greeting") +
			"define: {fields: {message: string, count: integer, greeting: string | default=hello}}"},
		{name: "forEach", objects: 1, items: 3000, check: hasLastItem,
			spec: plain + "  - {name: each, forEach: 1..object.spec.count, apply: " + item + "}"},
		{name: "group", objects: 1, items: 3000, check: hasLastItem,
			spec: plain + "  - {name: group, forEach: 1..object.spec.count, actions: [{name: each, apply: " + item + "}]}"},
		{name: "library", objects: 1, items: 900, check: hasLastItem, library: itemsLibrary, prepare: restartWithWidgets,
			spec: plain + "  - {name: all, include: parts.items}\nuse: [parts]"},
	}
}

func hasLastItem(f featureRun) error {
	if f.server.Get("ConfigMap", namespaceOf(0), fmt.Sprint("item-", f.items)) == nil {
		return fmt.Errorf("there is no child for item %d", f.items)
	}
	return nil
}

// itemsLibrary has a function and an action for each item.
func itemsLibrary(items int) string {
	var functions, actions strings.Builder
	for i := 1; i <= items; i++ {
		fmt.Fprintf(&functions, "  name%d: {args: [prefix], value: '${prefix}-%[1]d'}\n", i)
		fmt.Fprintf(&actions, `      - name: a%d
        apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${parts.name%[1]d("item")}'}}
`, i)
	}
	return "\nfunctions:\n" + functions.String() + "actions:\n  items:\n    actions:\n" + actions.String()
}

// BenchmarkFeatures measures the CPU time of single features on the simulated server.
// Each runs at two sizes, first to do its work and then for a pass that finds nothing to do.
func BenchmarkFeatures(b *testing.B) {
	workload(b, func() {
		l := newLab(b)
		l.Cluster.Stop()
		// plain holds the figures of the first feature, which is the plain rule.
		var plain *featureCost
		for i, f := range features() {
			part(b, f.name, func(b *testing.B) {
				var small, large featureCost
				for range *runs {
					small.add(l, b, f, 10)
					large.add(l, b, f, 1)
				}
				if i == 0 {
					plain = &large
				}
				rows := results.section("%s, %s (simulated)", f.name, large.size)
				if plain != nil && f.items == 0 {
					rows = rows.noting("%.2fx and %.2fx the plain rule",
						large.work.median()/plain.work.median(), large.quiet.median()/plain.quiet.median())
				}
				rows.versus("CPU each", "us", large.work, "a tenth as many", small.work, 1.5)
				rows.versus("CPU each, with nothing to do", "us", large.quiet, "a tenth as many", small.quiet, noTarget)
			})
		}
	})
}

// featureCost holds microseconds of CPU time for each object or item.
type featureCost struct {
	size        string
	work, quiet samples
}

func (c *featureCost) add(l lab, b *testing.B, f feature, divisor int) {
	run := featureRun{objects: size(f.objects / divisor), items: 1}
	c.size = fmt.Sprint(run.objects, " objects")
	if f.items > 0 {
		run.objects, run.items = f.objects, size(f.items/divisor)
		c.size = fmt.Sprint(run.items, " items")
	}
	l.simulate(b, run.objects*run.items, func(s simulation) {
		text := harness.Rule("job", f.spec)
		if f.library != nil {
			text += strings.Replace(harness.Rule("parts", f.library(run.items)), "kind: Rule", "kind: Library", 1)
		}
		run.simulation, run.engine = s, s.engine(text)
		run.engine.Start()
		s.awaitRunning(run.engine, 1)
		work := run.putWidgets
		if f.prepare != nil {
			work = f.prepare(run)
		}
		each := 1e6 / float64(run.objects*run.items)
		c.work.add(each * s.measure("work", run.engine, run.objects, func() {
			work()
			if f.check != nil {
				s.await("the result", run.engine, func() error { return f.check(run) })
			}
		}).cpuSeconds)
		for i := range run.objects {
			s.Must(expect(s.server, "ConfigMap", i, "hello", "data", "message"))
			s.Must(expect(s.server, "ConfigMap", i, run.engine.Instance, "metadata", "labels", "windvane.dev/instance"))
		}
		c.quiet.add(each * s.measure("quiet", run.engine, run.objects, func() { run.forEach(s.requestPass) }).cpuSeconds)
	})
}

func (f featureRun) forEach(do func(i int)) {
	for i := range f.objects {
		do(i)
	}
}

func (f featureRun) putWidgets() {
	f.forEach(func(i int) { f.putWidget(i, fmt.Sprint(`"message": "hello", "count": `, f.items)) })
}

// forAll returns the first error that a check has for the index of a Widget.
func (f featureRun) forAll(check func(i int) error) error {
	for i := range f.objects {
		if err := check(i); err != nil {
			return err
		}
	}
	return nil
}
