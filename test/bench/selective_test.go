package bench

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/process"
)

// oneIn says how many Pods there are for each that the rules of BenchmarkSelective want.
const oneIn = 100

const reportRestarts = `
actions:
  - when: any(object.status.containerStatuses, .restartCount >= 1000)
    log: ${object.metadata.name} keeps restarting on ${object.spec.nodeName}
`

// selection is one way for a rule to want the same few Pods, and the flag that makes the informer select them.
type selection struct{ name, spec, flag string }

var selections = []selection{
	// This one comes first, so that its writes to the Pods are over before the others start.
	{"selector and finalizer", "watch: {apiVersion: v1, kind: Pod, selector: watched}\nfinalizer: {}" + reportRestarts,
		"-labels=watched"},
	{"selector", "watch: {apiVersion: v1, kind: Pod, selector: watched}" + reportRestarts, "-labels=watched"},
	{"fields", "watch: {apiVersion: v1, kind: Pod, fields: {spec.nodeName: node-0}}" + reportRestarts,
		"-fields=spec.nodeName=node-0"},
	{"match", "watch: {apiVersion: v1, kind: Pod}\nmatch: object.status.phase == 'Failed'" + reportRestarts,
		"-fields=status.phase=Failed"},
	{"look-up", `
watch: {apiVersion: test.example/v1, kind: Widget}
related:
  pods: {apiVersion: v1, kind: Pod, selector: {watched: "true", tier: "${object.spec.tier}"}}
actions:
  - when: any(related.pods, any(.status.containerStatuses, .restartCount >= 1000))
    log: a Pod keeps restarting
`, "-labels=watched"},
}

// traffic holds what one program has received and used: to start, and for the updates after that.
type traffic struct{ startKB, updatesKB, cpu samples }

// metered is a program behind a link of its own.
type metered struct {
	link    *harness.Link
	process *process.Process
	// startBytes and startCPU are what it had received and used before the updates.
	startBytes, startCPU float64
}

// behindLink returns a lab whose programs connect through a new link.
func (l lab) behindLink() (lab, *metered) {
	own := l.in(l.b)
	return own, &metered{link: own.UseLink(0)}
}

func (m *metered) beginUpdates(l lab) {
	m.startBytes, m.startCPU = float64(m.link.BytesToClient()), l.usage(m.process).cpuSeconds
}

func (m *metered) finish(l lab, into *traffic) {
	into.startKB.add(m.startBytes / 1000)
	into.updatesKB.add((float64(m.link.BytesToClient()) - m.startBytes) / 1000)
	into.cpu.add(l.usage(m.process).cpuSeconds - m.startCPU)
	m.process.Kill()
}

// BenchmarkSelective updates every Pod while an engine and an informer for each selection watch. The bytes are all that
// each receives, so the engine's include its Lease, its ledger and its status. The API server compresses for none.
func BenchmarkSelective(b *testing.B) {
	workload(b, func() {
		l, informer, count := newLab(b), baseline(b, "informer"), size(10000)
		l.DisableCompression()
		l.seedPods(count)
		l.Widget("reader", "spec: {tier: web}")
		l.each(count/oneIn, func(i int) error { return l.makeWanted(i * oneIn) })

		ours, theirs := make([]traffic, len(selections)), make([]traffic, len(selections))
		for run := range *runs {
			var begin, finish []func()
			for i, s := range selections {
				own, engine := l.behindLink()
				e := own.start(s.spec)
				engine.process = e.Process()
				own, rival := l.behindLink()
				var log string
				rival.process, log = own.launch(informer, s.flag, "-phase=Failed")
				l.awaitOutput(log, "synced")
				begin = append(begin, func() { engine.beginUpdates(l) }, func() { rival.beginUpdates(l) })
				finish = append(finish, func() {
					e.AwaitLog("keeps restarting")
					l.awaitOutput(log, "keeps restarting")
					engine.finish(l, &ours[i])
					rival.finish(l, &theirs[i])
				})
			}
			callAll(begin)
			l.each(count, func(i int) error { return l.setRestarts(i, run+1) })
			l.Must(l.setRestarts(0, 1000))
			callAll(finish)
			l.Must(l.setRestarts(0, 0))
		}
		for i, s := range selections {
			rows := results.section("Update %d Pods, of which a rule wants %d by %s", count, count/oneIn, s.name)
			rows.versus("bytes", "KB", ours[i].updatesKB, "typed informer", theirs[i].updatesKB, 1.5)
			rows.versus("CPU", "s", ours[i].cpu, "typed informer", theirs[i].cpu, noTarget)
			rows.versus("bytes, to start", "KB", ours[i].startKB, "typed informer", theirs[i].startKB, noTarget)
		}
	})
}

func callAll(functions []func()) {
	for _, call := range functions {
		call()
	}
}

// makeWanted gives a Pod on node-0 the label and the phase that the selections ask for.
func (l lab) makeWanted(i int) error {
	pods := l.Cluster.Client().CoreV1().Pods(l.Namespace)
	patch := []byte(`{"metadata": {"labels": {"watched": "true"}}, "status": {"phase": "Failed"}}`)
	_, err := pods.Patch(l.Context(), nameOf(i), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
