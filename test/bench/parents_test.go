package bench

import (
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/process"
)

// siteRule does what the package baseline/site does.
const siteRule = messageRule + `
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: ${object.metadata.name}
      spec:
        replicas: ${object.spec.replicas}
        selector:
          matchLabels: ${vars.labels}
        template:
          metadata:
            labels: ${vars.labels}
          spec:
            containers:
              - name: web
                image: ${object.spec.image}
  - name: service
    apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: ${object.metadata.name}
      spec:
        selector: ${vars.labels}
        ports: [{port: 80, targetPort: 8080}]
vars:
  labels:
    app: ${object.metadata.name}
status:
  host: ${object.metadata.name}.${object.metadata.namespace}.svc
  available: ${actions.deployment.status.availableReplicas ?? 0}
`

func BenchmarkParents(b *testing.B) {
	part(b, "near", func(b *testing.B) { nearParents(b, size(1000)) })
	part(b, "far", func(b *testing.B) { farParents(b, size(1000)) })
}

func BenchmarkLargeParents(b *testing.B) {
	onlyByName(b, "10000 parents, and a restart on them")
	workload(b, func() { nearParents(b, size(10000)) })
}

func nearParents(b *testing.B, count int) {
	r := race{count: count}
	r.run(b, lab.DisableCompression, r.restart)
	var bare contender
	binary := baseline(b, "bare")
	r.takeTurn(b, lab.DisableCompression, func(l lab) {
		bare.converge(l, count, func() { l.launch(binary, "sites", "$NS") })
	})
	rows := results.section("%d parents, 3 children and a status each", count)
	r.compare(rows.charted(), 1, 0.5, 1)
	rows.noting("1 run of the client").versus("wall", "s", r.engine.wall, "bare client", bare.wall, noTarget)
	rows.noting("%s of CPU", figure(r.restartCPU.median(), "s")).atMost("restart: writes", "", r.restartWrites, 0)
	rows.atMost("restart: reads of single parents or children", "", r.restartReads, 0)
}

func farParents(b *testing.B, count int) {
	r := race{count: count}
	r.run(b, func(l lab) { l.UseLink(harness.Far) }, func(lab, *harness.Engine) {})
	r.compare(results.section("%d such parents, the API server %s away", count, harness.Far), 0.5, noTarget, noTarget)
}

// race holds the measurements of the engine and of the operator on the same parents.
type race struct {
	count                                   int
	engine                                  contender
	operator                                [2]contender // by cores
	restartWrites, restartReads, restartCPU samples
}

// contender holds the measurements of one implementation: the engine or a baseline.
type contender struct{ wall, cpu, peak, private, requests samples }

// run times each contender from its start until it has written the last status. connect sets up the way to the API
// server, which is the same for all. finish gets the engine of the last run.
func (r *race) run(b *testing.B, connect func(lab), finish func(lab, *harness.Engine)) {
	binary := baseline(b, "operator")
	for run := range *runs {
		for _, on := range []cores{allCores, oneCore} {
			r.takeTurn(b, connect, func(l lab) {
				r.operator[on].measure(l, r.count, func() *process.Process {
					running, _ := l.launchOn(on, binary)
					return running
				}).Kill()
			})
		}
		r.takeTurn(b, connect, func(l lab) {
			e := l.engine(harness.Rule("site", everywhere(siteRule)))
			r.engine.measure(l, r.count, func() *process.Process {
				e.Launch()
				return e.Process()
			})
			if run == *runs-1 {
				finish(l, e)
			}
			e.Kill()
		})
	}
}

// takeTurn gives a contender the parents on a fresh control plane. One that holds the children of others is slower.
func (r *race) takeTurn(b *testing.B, connect, contend func(lab)) {
	l := newLab(b)
	defer l.Cluster.Stop()
	connect(l)
	l.seedWidgets(r.count)
	contend(l)
}

// compare adds the rows of a race, with the targets for wall time, CPU time and peak memory.
func (r *race) compare(rows section, wall, cpu, peak float64) {
	all, one := r.operator[allCores], r.operator[oneCore]
	rows.versusBoth("wall", "s", r.engine.wall, "operator", byCores{all.wall, one.wall}, wall)
	rows.versusBoth("CPU", "s", r.engine.cpu, "operator", byCores{all.cpu, one.cpu}, cpu)
	rows.versusBoth("peak memory", "MiB", r.engine.peak, "operator", byCores{all.peak, one.peak}, peak)
	rows.row.charted = false
	rows.versusBoth("private memory", "MiB", r.engine.private, "operator", byCores{all.private, one.private}, noTarget)
	rows.noting("operator: %s", figure(all.requests.median(), "")).
		atMost("requests a parent", "", r.engine.requests, 4.05)
}

func (c *contender) converge(l lab, count int, start func()) {
	widgets := l.observe("Widget")
	defer widgets.Stop()
	c.wall.add(seconds(func() {
		start()
		widgets.await(count, having("status.host", ""))
	}))
}

// measure starts a contender, records what it has used once it has stopped writing, and checks that every child exists.
func (c *contender) measure(l lab, count int, start func() *process.Process) (running *process.Process) {
	c.converge(l, count, func() { running = start() })
	l.awaitNoWrites()
	used := l.usage(running)
	c.cpu.add(used.cpuSeconds)
	c.peak.add(used.peakMiB)
	c.private.add(used.privateMiB)
	c.requests.add(float64(len(l.since(0))) / float64(count))
	for _, kind := range []string{"ConfigMap", "Deployment", "Service"} {
		if children := len(l.List(kind, "")); children != count {
			l.b.Fatalf("%d parents have %d of kind %s", count, children, kind)
		}
	}
	return running
}

func (r *race) restart(l lab, e *harness.Engine) {
	l.idle(e)
	skip := len(l.Requests())
	e.Stop()
	e.Launch()
	l.awaitCount(e, r.count, passesTotal)
	l.awaitNoWrites()
	requests := l.since(skip)
	r.restartCPU.add(l.usage(e.Process()).cpuSeconds)
	r.restartWrites.count(len(requests.Writes()))
	reads := requests.Verb("get").Resource("widgets", "widgets/status", "configmaps", "deployments", "services")
	r.restartReads.count(len(reads))
}
