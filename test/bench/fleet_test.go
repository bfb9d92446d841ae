package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
)

// fleet is a namespace of Widgets, each of which owns a ConfigMap called its part.
type fleet struct {
	lab
	count int
}

// BenchmarkFleet measures the work that grows with the number of objects, on a small fleet and on one ten times as
// large.
func BenchmarkFleet(b *testing.B) {
	workload(b, func() {
		small, large := newFleet(newLab(b), size(1000)), newFleet(newLab(b), size(10000))
		compare := func(name string, run func(small, large fleet)) {
			part(b, name, func(b *testing.B) { run(fleet{small.in(b), small.count}, fleet{large.in(b), large.count}) })
		}
		for _, lookup := range [][2]string{
			{"name", `names: ["part-${object.metadata.name}"]`},
			{"selector", `selector: {widget: "${object.metadata.name}"}`},
			{"field", `fields: {data.widget: "${object.metadata.name}"}`},
			{"owner", `ownedBy: object`},
		} {
			compare(lookup[0], func(small, large fleet) { lookups(lookup[0], lookup[1], small, large) })
		}
		compare("timers", timers)
		compare("plan", plan)
		compare("explain", explain)
		compare("aggregate", aggregate)
		compare("commands", commands)
	})
}

func newFleet(l lab, count int) fleet {
	admin := l.admin()
	l.each(count, func(i int) error {
		widget, err := admin.createWidget(i, "hello")
		if err != nil {
			return err
		}
		named := map[string]string{"widget": nameOf(i)}
		owner := metav1.NewControllerRef(widget, widget.GroupVersionKind())
		return admin.createConfigMap(metav1.ObjectMeta{
			Name:            "part-" + nameOf(i),
			Labels:          named,
			OwnerReferences: []metav1.OwnerReference{*owner},
		}, named)
	})
	return fleet{l, count}
}

// interleave starts an engine for each fleet, runs work on them alternately, and returns the cost for each.
func interleave(spec string, fleets [2]fleet, work func(f fleet, e *harness.Engine, c *cost, run int)) (costs [2]cost) {
	var engines [2]*harness.Engine
	for i, f := range fleets {
		f.beginRound("start")
		engines[i] = f.start(spec)
	}
	for run := range *runs {
		for i, f := range fleets {
			work(f, engines[i], &costs[i], run)
		}
	}
	return costs
}

func (f fleet) String() string { return fmt.Sprint("with ", f.count) }

const lookupRule = roundRule + `
  parts: {apiVersion: v1, kind: ConfigMap, %s}
actions:
  - when: any(related.parts, .data.round == related.round.data.id)
    log: a part is in ${related.round.data.id}
`

// lookups makes every Widget look up its part again, and then counts the passes that changing one part causes.
func lookups(by, filter string, small, large fleet) {
	var passes samples
	costs := interleave(fmt.Sprintf(lookupRule, filter), [2]fleet{small, large},
		func(f fleet, e *harness.Engine, c *cost, run int) {
			round := fmt.Sprint(by, "-", run)
			job{}.engineRound(f.lab, f.lab, e, f.count, round, c)
			before := e.Passes("job")
			f.Patch("ConfigMap/part-"+nameOf(1), "data: {round: "+round+"}")
			e.AwaitLog("a part is in " + round)
			f.idle(e)
			passes.count(e.Passes("job") - before)
		})
	rows := results.section("%d parents look up by %s", large.count, by)
	rows.atMost("passes when one object changes", "", passes.worst(), 1)
	rows.versus("CPU a pass", "ms", costs[1].cpu, small.String(), costs[0].cpu, noTarget)
}

const timerRule = roundRule + `
actions:
  - wait: related.round.data.id != "start" && elapsed(related.round.data.id, 1)
`

// timers sets a timer for the same instant on every Widget, and measures how long after it the last one fires.
func timers(small, large fleet) {
	costs := interleave(timerRule, [2]fleet{small, large}, func(f fleet, e *harness.Engine, c *cost, _ int) {
		passes := e.Passes("job")
		due := time.Now().Add(1500*time.Millisecond + time.Duration(f.count)*200*time.Microsecond).Truncate(time.Second)
		f.beginRound(due.Add(-time.Second).UTC().Format(time.RFC3339))
		f.awaitCount(e, passes+f.count, passesTotal)
		if time.Now().After(due) {
			f.b.Fatal("the moment came before every timer was set")
		}
		time.Sleep(time.Until(due) - 20*time.Millisecond)
		c.measure(f.lab, e, f.count, func() { f.awaitCount(e, passes+2*f.count, passesTotal) })
	})
	results.section("%d timers for one moment", large.count).
		noting("%s of CPU each", figure(costs[1].cpu.median(), "ms")).
		versus("until the last has fired", "s", costs[1].wall, small.String(), costs[0].wall, noTarget)
}

const totalRule = `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: round}
related:
  widgets: {apiVersion: test.example/v1, kind: Widget}
actions:
  - name: total
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: total}
      data:
        replicas: ${sum(related.widgets, .spec.replicas)}
        names: ${join(map(related.widgets, .metadata.name), " ")}
`

// aggregate changes every object once. A change costs the same in both fleets if the work is linear, and ten times as
// much in the large one if it is quadratic. The limit of 3 is about the geometric mean of the two.
func aggregate(small, large fleet) {
	costs := interleave(totalRule, [2]fleet{small, large}, func(f fleet, e *harness.Engine, c *cost, run int) {
		replicas, admin := run+3, f.admin()
		c.measure(f.lab, e, f.count, func() {
			f.each(f.count, func(i int) error {
				return admin.patchWidget(i, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
			})
			f.Await("ConfigMap/total", "data: {replicas: "+strconv.Quote(strconv.Itoa(replicas*f.count))+"}")
		})
	})
	rows := results.section("One ConfigMap from %d changing objects", large.count)
	rows.atMost("requests a change", "", costs[1].requests, 0.1)
	rows.versus("CPU a change", "ms", costs[1].cpu, small.String(), costs[0].cpu, 3)
}
