package bench

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// feature is a rule that uses one feature to give each Widget a ConfigMap with the message "hello".
type feature struct {
	name, spec string
	// objects is the greater of the two numbers of Widgets that are measured. If items is set, that is what grows: it is
	// the greater value of each Widget's spec.count, and names what costs are divided by.
	objects, items int
	// prepare, if set, runs on the idle engine, and returns the work to measure in place of creating the Widgets.
	prepare func(f featureRun) (work func())
	// check, if set, must pass too.
	check func(f featureRun) error
}

// featureRun is one feature at one size.
type featureRun struct {
	simulation
	engine         *harness.Engine
	objects, items int
}

func features() []feature {
	plain := everywhere(messageRule)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	option := func(line string) string { return replace("    apply:", "    "+line+"\n    apply:") }
	// counting says hello only if an expression over n items gives n.
	counting := func(expression string) string {
		return replace("${object.spec.message}", `'${let n = object.spec.count; (`+expression+`) == n ? "hello" : "no"}'`)
	}
	const item = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "item-${item}"}}`
	hasLastItem := func(f featureRun) error {
		if f.server.Get("ConfigMap", namespaceOf(0), fmt.Sprint("item-", f.items)) == nil {
			return fmt.Errorf("there is no child for item %d", f.items)
		}
		return nil
	}
	return []feature{
		{name: "plain", spec: plain, objects: 4000},
		{name: "once", spec: replace("    apply:", "    once: true\n    create:"), objects: 4000},
		{name: "existing", spec: replace("kind: Widget", "kind: Widget, existing: false"), objects: 4000},
		{name: "serial", spec: plain + "flow: {serial: true}", objects: 4000},
		{name: "required", spec: replace("object.spec.message", "required(object.spec.message)"), objects: 4000},
		{name: "createOnly", spec: option("createOnly: [data.message]"), objects: 4000},
		{name: "adopt", spec: option("adopt: {managers: [bench]}"), objects: 4000, prepare: putStrangers},
		{name: "restore", spec: plain, objects: 4000, prepare: restoreAll, check: isTakenBack},
		{name: "guard", spec: replace("actions:", switchLookup+"actions:", "    apply:", switchedOn+"    apply:"),
			objects: 4000, prepare: switchOff, check: holdsAllDeletes},
		{name: "fields", objects: 4000, spec: replace("spec.message", "spec.greeting") +
			"define: {fields: {message: string, count: integer, greeting: string | default=hello}}"},
		{name: "bcrypt", objects: 40, spec: plain + `
  - name: login
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${object.metadata.name}"}
      stringData: {auth: "${bcrypt(random(16))}"}`},
		{name: "forEach", objects: 1, items: 4000, check: hasLastItem,
			spec: plain + "  - {name: each, forEach: 1..object.spec.count, apply: " + item + "}"},
		{name: "group", objects: 1, items: 4000, check: hasLastItem,
			spec: plain + "  - {name: group, forEach: 1..object.spec.count, actions: [{name: each, apply: " + item + "}]}"},
		{name: "pages", objects: 4, items: 1000, prepare: servePages, spec: strings.Replace(
			counting("len(actions.list) / 10"), "actions:", "actions:"+pagedRequest, 1)},
		{name: "mergeBy", objects: 20, items: 10000,
			spec: counting(`let l = map(1..n, ({k: #})); len(mergeBy([l, l], "k"))`)},
		{name: "patterns", objects: 20, items: 10000,
			spec: counting(`len(regexFindAll(regexReplace(repeat("port 80, ", n), "[0-9]+", "x"), "x"))`)},
		{name: "text", objects: 20, items: 5000,
			spec: counting(`count(1..n, len(hmac(sha256(indent(format("%05d", #), 2)), "key")) == 64)`)},
		{name: "parsing", objects: 20, items: 1000, spec: counting(`count(1..n, let v = "1.2." + string(#); ` +
			`versionMatches(parseImage("web:" + v).tag, "^1.2") && parseURL("https://a.example/" + v).path != nil)`)},
		{name: "cidr", objects: 20, items: 10000, spec: counting(`let taken = map(0..n-1, cidrSubnet("10.0.0.0/8", 24, #)); ` +
			`cidrFree("10.0.0.0/8", 24, taken) == cidrSubnet("10.0.0.0/8", 24, n) ? n : 0`)},
	}
}

// BenchmarkFeatures measures the CPU time of the features that have no benchmark of their own, on the simulated server.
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
		run.simulation, run.engine = s, s.engine(harness.Rule("job", f.spec))
		run.engine.Start()
		s.awaitRunning(run.engine, 1)
		work := run.putWidgets
		if f.prepare != nil {
			work = f.prepare(run)
		}
		each := 1e6 / float64(run.objects*run.items)
		c.work.add(each * s.measure("work", run.engine, run.objects, work).cpuSeconds)
		for i := range run.objects {
			s.Must(expect(s.server, "ConfigMap", i, "hello", "data", "message"))
			s.Must(expect(s.server, "ConfigMap", i, run.engine.Instance, "metadata", "labels", "windvane.dev/instance"))
		}
		if f.check != nil {
			s.await("the result", run.engine, func() error { return f.check(run) })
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

// putStrangers makes the objects that the rule is to adopt.
func putStrangers(f featureRun) (work func()) {
	f.forEach(func(i int) { f.put("v1", "ConfigMap", i, "", `"data": {"message": "old"}`) })
	return f.putWidgets
}

// restoreAll restores the Widgets and their children while the engine is down. The work includes its start.
func restoreAll(f featureRun) (work func()) {
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	f.engine.Stop()
	f.forEach(func(i int) {
		f.Must(f.server.Restore("Widget", namespaceOf(i), nameOf(i)))
		f.Must(f.server.Restore("ConfigMap", namespaceOf(i), nameOf(i)))
	})
	return f.engine.Launch
}

func isTakenBack(f featureRun) error {
	for i := range f.objects {
		owners := f.server.Get("ConfigMap", namespaceOf(i), nameOf(i)).GetOwnerReferences()
		if len(owners) != 1 || owners[0].UID != f.server.Get("Widget", namespaceOf(i), nameOf(i)).GetUID() {
			return fmt.Errorf("the child of %s has the owners %v", nameOf(i), owners)
		}
	}
	return nil
}

const (
	switchLookup = "deleteLimit: 1\nrelated: {switch: {apiVersion: v1, kind: Secret, namespace: $NS, name: switch}}\n"
	switchedOn   = "    when: related.switch.metadata.labels.state == 'on'\n"
)

// switchOff changes the one input that all children depend on, so that the delete guard has to hold their deletes.
func switchOff(f featureRun) (work func()) {
	set := func(state string) {
		f.Must(f.server.Put(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret",
			"metadata": {"namespace": %q, "name": "switch", "labels": {"state": %q}}}`, f.Namespace, state)))
	}
	set("on")
	f.measure("prepare", f.engine, f.objects, f.putWidgets)
	return func() { set("off") }
}

func holdsAllDeletes(f featureRun) error {
	if held := f.engine.Metrics().Sum("windvane_held_deletes"); held != float64(f.objects) {
		return fmt.Errorf("%v of %d deletes are held", held, f.objects)
	}
	return nil
}

const pagedRequest = `
  - name: list
    http:
      url: ${object.spec.url}
      allowedHosts: ["127.0.0.1:*"]
      pages: {next: response.json.next, param: page, max: 10000}
      save: response.json.items`

// servePages serves a list that has a page of ten entries for each item.
func servePages(f featureRun) (work func()) {
	endpoint := f.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("page")) // The first request names none.
		next := fmt.Sprint(page + 1)
		if page+1 == f.items {
			next = ""
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"next": %q, "items": [%s{"id": %d}]}`, next, strings.Repeat(`{"id": 0}, `, 9), page)
	})
	return func() {
		f.forEach(func(i int) { f.putWidget(i, fmt.Sprintf(`"url": %q, "count": %d`, endpoint.URL, f.items)) })
	}
}
