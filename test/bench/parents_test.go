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

func BenchmarkParents(b *testing.B) { workload(b, func() { parents(b, size(1000)) }) }

func BenchmarkLargeParents(b *testing.B) {
	onlyByName(b, "10000 parents, and a restart on them")
	workload(b, func() { parents(b, size(10000)) })
}

// contender holds the measurements of one implementation: the engine or a baseline.
type contender struct {
	wall, cpu, peak, requests               samples
	restartWrites, restartReads, restartCPU samples
}

// parents creates the Widgets on a fresh control plane for each contender, and times it from its start until it has
// written the last status.
func parents(b *testing.B, count int) {
	bareBinary, operatorBinary := baseline(b, "bare"), baseline(b, "operator")
	var bare, operator, engine contender
	contenders := []func(lab){
		func(l lab) {
			bare.converge(l, count, func() { l.launch(bareBinary, "sites", "$NS") })
		},
		func(l lab) {
			var running *process.Process
			operator.converge(l, count, func() { running, _ = l.launch(operatorBinary) })
			operator.settled(l, count, running)
			running.Kill()
		},
		func(l lab) {
			e := l.engine(harness.Rule("site", everywhere(siteRule)))
			engine.converge(l, count, e.Launch)
			engine.settled(l, count, e.Process())
			engine.restart(l, count, e)
			e.Kill()
		},
	}
	for range *runs {
		for _, run := range contenders {
			l := newLab(b)
			l.seedWidgets(count)
			run(l)
			l.Cluster.Stop()
		}
	}
	rows := results.section("%d parents, 3 children and a status each", count)
	rows.charted().versus("wall", "s", engine.wall, "operator", operator.wall, 0.85)
	rows.versus("wall", "s", engine.wall, "bare client", bare.wall, noTarget)
	rows.charted().versus("CPU", "s", engine.cpu, "operator", operator.cpu, 0.75)
	rows.charted().versus("peak memory", "MiB", engine.peak, "operator", operator.peak, noTarget)
	rows.noting("operator: %s", figure(operator.requests.median(), "")).
		atMost("requests a parent", "", engine.requests, 4.05)
	rows.noting("%s of CPU", figure(engine.restartCPU.median(), "s")).
		atMost("restart: writes", "", engine.restartWrites.worst(), 0)
	rows.atMost("restart: reads of single parents or children", "", engine.restartReads.worst(), 0)
}

func (c *contender) converge(l lab, count int, start func()) {
	widgets := l.observe("Widget")
	defer widgets.Stop()
	c.wall.add(seconds(func() {
		start()
		widgets.await(count, having("status.host", ""))
	}))
}

// settled records the resource use of a contender once it has stopped writing, and checks that every child exists.
func (c *contender) settled(l lab, count int, running *process.Process) {
	l.awaitNoWrites()
	used := l.usage(running)
	c.cpu.add(used.cpuSeconds)
	c.peak.add(used.peakMiB)
	c.requests.add(float64(len(l.since(0))) / float64(count))
	for _, kind := range []string{"ConfigMap", "Deployment", "Service"} {
		if children := len(l.List(kind, "")); children != count {
			l.b.Fatalf("%d parents have %d of kind %s", count, children, kind)
		}
	}
}

func (c *contender) restart(l lab, count int, e *harness.Engine) {
	l.idle(e)
	skip := len(l.Requests())
	e.Stop()
	e.Launch()
	l.awaitCount(e, count, passesTotal)
	l.awaitNoWrites()
	requests := l.since(skip)
	c.restartCPU.add(l.usage(e.Process()).cpuSeconds)
	c.restartWrites.count(len(requests.Writes()))
	reads := requests.Verb("get").Resource("widgets", "widgets/status", "configmaps", "deployments", "services")
	c.restartReads.count(len(reads))
}
