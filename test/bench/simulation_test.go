package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/bench/simulated"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

var profiles = flag.String("profiles", "", "an absolute `folder` for the engine's profiles on the simulated server")

// simulation is a lab whose engines run against a simulated API server. Of the lab's methods, those that make requests
// cannot be used.
type simulation struct {
	lab
	server *simulated.Server
}

// simulate runs body with an empty server. It does so in a sub-benchmark, whose end frees the server's memory.
func (l lab) simulate(b *testing.B, count int, body func(simulation)) {
	passed := b.Run(fmt.Sprint(count), func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		s := simulation{lab: l.in(b)}
		s.server = s.startServer()
		s.User = controlplane.Identity{Kubeconfig: s.WriteFile(rand.String(8), string(s.server.Kubeconfig))}
		body(s)
	})
	if !passed {
		b.FailNow()
	}
}

func (s simulation) startServer() *simulated.Server {
	server, err := simulated.Start()
	s.Must(err)
	s.b.Cleanup(server.Close)
	return server
}

func (s simulation) engine(rules ...string) *harness.Engine {
	e := s.lab.engine(rules...)
	e.Flags = []string{"--pprof"}
	return e
}

// perNamespace is how many objects of a simulation share a namespace.
const perNamespace = 100

func namespaceOf(i int) string { return fmt.Sprintf("team-%04d", i/perNamespace) }

// put creates or patches the object of a kind that has an index. metadata and rest hold the members of JSON objects.
func (s simulation) put(apiVersion, kind string, i int, metadata, rest string) {
	s.b.Helper()
	metadata = strings.TrimSuffix(fmt.Sprintf(`"namespace": %q, "name": %q,%s`, namespaceOf(i), nameOf(i), metadata), ",")
	text := fmt.Sprintf(`"apiVersion": %q, "kind": %q, "metadata": {%s},%s`, apiVersion, kind, metadata, rest)
	s.Must(s.server.Put("{" + strings.TrimSuffix(text, ",") + "}"))
}

func (s simulation) putWidget(i int, spec string) {
	s.put("test.example/v1", "Widget", i, "", `"spec": {`+spec+`}`)
}

// putSecret stores a Secret that may also serve as the kubeconfig for the objects of any namespace.
func (s simulation) putSecret(namespace, name string, data map[string][]byte) {
	encoded, err := json.Marshal(data)
	s.Must(err)
	s.Must(s.server.Put(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "data": %s,
		"metadata": {"namespace": %q, "name": %q, "annotations": {"windvane.dev/namespaces": "*"}}}`,
		encoded, namespace, name)))
}

// requestPass does to a Widget what `windvane trigger` does.
func (s simulation) requestPass(i int) {
	s.put("test.example/v1", "Widget", i, `"annotations": {"windvane.dev/requested-at": "`+rand.String(8)+`"}`, "")
}

// expect fails unless the object of a kind that has an index exists, and has a value at a path.
func expect(server *simulated.Server, kind string, i int, value string, path ...string) error {
	found := server.Get(kind, namespaceOf(i), nameOf(i))
	if found == nil {
		return fmt.Errorf("there is no %s %s", kind, nameOf(i))
	}
	if got, _, _ := unstructured.NestedFieldNoCopy(found.Object, path...); fmt.Sprint(got) != value {
		return fmt.Errorf("%s %s has %v at %s, not %s", kind, nameOf(i), got, strings.Join(path, "."), value)
	}
	return nil
}

// phase is what one engine has used for one piece of work.
type phase struct {
	seconds, cpuSeconds, peakMiB float64
	// serverCPUSeconds is that of the benchmark's own process, which holds the simulated servers.
	serverCPUSeconds float64
}

// measure calls begin, and waits until the engine has reconciled count objects and has nothing more to do. If the
// engine is not running, begin must launch it.
func (s simulation) measure(name string, e *harness.Engine, count int, begin func()) phase {
	s.b.Helper()
	var cpuBefore float64
	var before probe.Metrics
	if e.Running() {
		before, cpuBefore = e.Metrics(), s.cpuSecondsOf(e.Process().PID())
	}
	stopProfiling := s.profile(name, e)
	began, serverBefore := time.Now(), s.cpuSecondsOf(os.Getpid())
	begin()
	s.await(name, e, func() error {
		after, err := probe.Scrape(s.Context(), e.Address)
		if err != nil {
			return err
		}
		done := after.Sum(passesTotal, "result=Reconciled") - before.Sum(passesTotal, "result=Reconciled")
		if done < float64(count) || after.Sum("windvane_queue_depth")+after.Sum("windvane_active_workers") > 0 {
			return fmt.Errorf("%v of %d objects are reconciled", done, count)
		}
		return nil
	})
	defer stopProfiling()
	return phase{
		seconds:          time.Since(began).Seconds(),
		cpuSeconds:       s.cpuSecondsOf(e.Process().PID()) - cpuBefore,
		peakMiB:          s.usage(e.Process()).peakMiB,
		serverCPUSeconds: s.cpuSecondsOf(os.Getpid()) - serverBefore,
	}
}

// await polls a check, soon only four times a second, because a scrape costs the engine CPU time. It fails once the
// check's error has stayed the same for too long. Eventually would also search the long logs of the stopped engines.
func (s simulation) await(what string, e *harness.Engine, check func() error) {
	s.b.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	stuck, last := time.AfterFunc(standstill, cancel), ""
	defer stuck.Stop()
	err := process.Await(ctx, func() error {
		err := check()
		if text := fmt.Sprint(err); text != last {
			last = text
			stuck.Reset(standstill)
		}
		return err
	}, e.Process())
	if err != nil {
		s.b.Fatalf("waiting for %s: %v", what, err)
	}
}

// cpuSecondsOf reads the CPU clock of a process. /proc counts only hundredths of a second, too few for a small load.
func (s simulation) cpuSecondsOf(pid int) float64 {
	// This is the id that clock_getcpuclockid returns on Linux.
	clock := int32(^pid<<3 | 2)
	var used unix.Timespec
	s.Must(unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano()).Seconds()
}

// profile saves CPU profiles of an engine until stop is called, and then its heap and its goroutines. A CPU profile
// must be given its length beforehand, so there are many, which `go tool pprof FOLDER/PHASE.cpu.*` adds up.
func (s simulation) profile(phase string, e *harness.Engine) (stop func()) {
	if *profiles == "" {
		return func() {}
	}
	dir := filepath.Join(*profiles, s.b.Name())
	s.Must(os.MkdirAll(dir, 0o750))
	save := func(path, suffix string) error {
		profile, err := probe.Get(s.Context(), e.Address, "/debug/pprof/"+path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, phase+"."+suffix), []byte(profile), 0o600)
	}
	var stopped atomic.Bool
	var profiling sync.WaitGroup
	profiling.Go(func() {
		for i := 0; !stopped.Load() && s.Context().Err() == nil; i++ {
			if save("profile?seconds=2", fmt.Sprint("cpu.", i)) != nil {
				time.Sleep(5 * time.Millisecond) // The engine is not listening yet.
			}
		}
	})
	return func() {
		stopped.Store(true)
		profiling.Wait()
		s.Must(save("heap?gc=1", "heap"))
		s.Must(save("goroutine", "goroutines"))
	}
}
