package bench

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

// lab is a namespace of a control plane, with helpers to populate it and to measure the programs under comparison.
type lab struct {
	*harness.Test
	b *testing.B
}

// workload runs a benchmark's body, and adds a FAILED row to the table if it fails.
func workload(b *testing.B, body func()) {
	b.ReportMetric(0, "ns/op") // the figures are in the table
	before := len(results.rows)
	defer func() {
		// If a sub-benchmark failed, it has already added its own row.
		if b.Failed() && !results.failedSince(before) {
			results.add(row{workload: b.Name(), result: failed})
		}
	}()
	suite.Binary(b) // so that no timing includes the build
	body()
}

// part runs a part of a workload as a sub-benchmark.
func part(b *testing.B, name string, body func(*testing.B)) {
	b.Run(name, func(b *testing.B) { workload(b, func() { body(b) }) })
}

func newLab(b *testing.B) lab {
	b.Helper()
	return lab{suite.Isolated(b, controlplane.Options{NoControllers: true}), b}
}

// beside returns a lab with its own namespace and user, on the same control plane.
func (l lab) beside(b *testing.B) lab { return lab{l.Neighbour(b, "n"+rand.String(8)), b} }

// in returns the same lab for use in a sub-benchmark.
func (l lab) in(b *testing.B) lab { return lab{l.Sub(b), b} }

// baseline builds one of the programs under baseline/.
func baseline(b *testing.B, name string) string {
	b.Helper()
	binary, err := build.Program(b.Context(), "test/bench/baseline/"+name, b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	return binary
}

// launch starts a baseline, and returns it with the path of its output.
func (l lab) launch(binary string, args ...string) (*process.Process, string) {
	l.b.Helper()
	return l.launchOn(allCores, binary, args...)
}

// cores says on how many cores a baseline runs. The engine chooses for itself, and on one core a Go program needs less
// CPU, so a fair comparison tries both.
type cores int

const (
	allCores cores = iota
	oneCore
)

// launchOn is launch with a choice of cores.
func (l lab) launchOn(on cores, binary string, args ...string) (*process.Process, string) {
	l.b.Helper()
	cmd, log := l.Command(binary, args...), filepath.Join(l.Dir, rand.String(8)+".log")
	if on == oneCore {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	running, err := process.StartLogged(cmd, log)
	l.Must(err)
	l.b.Cleanup(func() {
		running.Kill()
		if l.b.Failed() {
			l.b.Log(process.Tail(log, 10))
		}
	})
	return running, log
}

// awaitOutput waits for text in the output of a baseline.
func (l lab) awaitOutput(log, text string) {
	l.b.Helper()
	l.Eventually(text, func() error {
		if output := l.ReadFile(log); !strings.Contains(output, text) {
			return errors.New(output)
		}
		return nil
	})
}

// engine prepares a new instance, with leader election as by default.
func (l lab) engine(rules ...string) *harness.Engine {
	e := l.NewEngine(rules...)
	e.Instance, e.LeaderElect = "bench-"+rand.String(5), true
	return e
}

// start starts a new instance of one rule, and waits until it has nothing to do.
func (l lab) start(spec string) *harness.Engine {
	l.b.Helper()
	e := l.engine(harness.Rule("job", spec))
	// Each scrape costs the engine CPU time, so wait for readiness before the first one.
	e.Start()
	l.awaitRunning(e, 1)
	l.idle(e)
	return e
}

// awaitRunning waits until this many rules are Running.
func (l lab) awaitRunning(e *harness.Engine, rules int) {
	l.b.Helper()
	l.awaitCount(e, rules, "windvane_rule_state", "state=Running")
}

// awaitCount waits until a metric has reached count. Unlike Eventually it polls at a fixed interval, which keeps
// timings accurate.
func (l lab) awaitCount(e *harness.Engine, count int, metric string, labels ...string) {
	l.b.Helper()
	for last, since := -1.0, time.Now(); ; time.Sleep(25 * time.Millisecond) {
		// An engine that is not listening yet counts as zero.
		metrics, _ := probe.Scrape(l.Context(), e.Address)
		switch now := metrics.Sum(metric, labels...); {
		case now >= float64(count):
			return
		case now != last:
			last, since = now, time.Now()
		case time.Since(since) > standstill, !e.Running(), metrics.Sum("windvane_rule_state", "state=Invalid") > 0:
			l.b.Fatalf("%s%v stays at %v of %d", metric, labels, now, count)
		}
	}
}

// standstill is how long a workload may make no progress before it fails.
const standstill = 40 * time.Second

// idle waits until an engine's queue is empty, and it has run no pass for a while.
func (l lab) idle(e *harness.Engine) {
	l.b.Helper()
	passes := -1.0
	l.Eventually("an idle engine", func() error {
		if passes >= 0 {
			time.Sleep(200 * time.Millisecond)
		}
		metrics := e.Metrics()
		before := passes
		passes = metrics.Sum(passesTotal)
		if passes != before || metrics.Sum("windvane_queue_depth") > 0 {
			return fmt.Errorf("it is at %v passes", passes)
		}
		return nil
	})
}

// awaitNoWrites waits until the lab's user has stopped writing. Unlike Settle it does not scrape the engine's metrics,
// which would add to the CPU time that is being measured.
func (l lab) awaitNoWrites() {
	l.b.Helper()
	const quietPeriod = 1500 * time.Millisecond
	lastWrites := -1
	var quietSince time.Time
	l.Eventually("the writes to stop", func() error {
		if writes := len(l.Requests().Writes()); writes != lastWrites {
			lastWrites = writes
			quietSince = time.Now()
		}
		if time.Since(quietSince) < quietPeriod {
			return fmt.Errorf("there have been %d", lastWrites)
		}
		return nil
	})
}

const passesTotal = "windvane_passes_total"

// since returns the requests after the first skip, without those for the lease.
func (l lab) since(skip int) controlplane.Requests { return l.Requests()[skip:].Except("leases") }

// usage is what a process has consumed so far.
type usage struct {
	cpuSeconds, peakMiB float64
	// privateMiB is peakMiB without the pages of the binary, which the kernel shares and can take back.
	privateMiB float64
}

// usage reads /proc, because the peak memory that wait4 reports includes the parent's memory from before exec.
func (l lab) usage(p *process.Process) usage {
	l.b.Helper()
	proc, err := procfs.NewProc(p.PID())
	l.Must(err)
	stat, err := proc.Stat()
	l.Must(err)
	status, err := proc.NewStatus()
	l.Must(err)
	return usage{stat.CPUTime(), float64(status.VmHWM) / (1 << 20), float64(status.VmHWM-status.RssFile) / (1 << 20)}
}

// cost holds the measurements of some work, with one sample for each run.
type cost struct {
	// wall is the total time in seconds. cpu, in milliseconds, and requests are per object.
	wall, cpu, requests samples
}

// measure times work on count objects. CPU time and requests are counted until the engine is idle again.
func (c *cost) measure(l lab, e *harness.Engine, count int, work func()) {
	l.b.Helper()
	before, skip := l.usage(e.Process()), len(l.Requests())
	c.wall.add(seconds(work))
	l.idle(e)
	c.cpu.add((l.usage(e.Process()).cpuSeconds - before.cpuSeconds) * 1000 / float64(count))
	c.requests.add(float64(len(l.since(skip))) / float64(count))
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}
