package bench

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// memoryLimit is the chart's default, in bytes.
const memoryLimit = 512 << 20

// BenchmarkExhaustion gives the engine inputs that could use up its memory, its workers or its requests. Each runs
// under the chart's memory limit, while a Widget in another namespace is edited over and over.
func BenchmarkExhaustion(b *testing.B) {
	workload(b, func() {
		shared := newLab(b)
		// A backoff takes a minute to show, so this part goes on during the others.
		reportFailingList := failingList(shared.beside(b))
		run := func(name string, body func(lab)) { part(b, name, func(b *testing.B) { body(shared.beside(b)) }) }
		run("rendering", hugeRendering)
		run("backlog", hookBacklog)
		run("loop", requestLoop)
		run("deleted", deletedParent)
		run("events", refusedEvents)
		run("trigger", slowTrigger)
		run("mirror", largeMirror)
		part(b, "list", reportFailingList)
	})
}

// strain is an engine under a memory limit, and a bystander that it must go on serving.
type strain struct {
	lab
	engine     *harness.Engine
	bystander  lab
	configMaps observer
	// latencies holds the milliseconds that each edit of the bystander took, and peakMiB the most memory so far.
	latencies samples
	peakMiB   float64
}

// bystanderRule serves the Widgets of a lab and those of its bystander. More actions may be appended.
const bystanderRule = `
watch: {apiVersion: test.example/v1, kind: Widget, selector: lab=$NS}
actions:
  - name: config
    when: object.spec.message != nil
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"},
      data: {message: "${object.spec.message}"}}`

// underStrain starts an engine with bystanderRule, to which it adds some actions, and with further rules.
func underStrain(l lab, actions string, rules ...string) *strain {
	l.b.Helper()
	s := &strain{lab: l, bystander: l.beside(l.b)}
	s.engine = l.NewEngine(append(rules, harness.Rule("job", bystanderRule+actions))...)
	s.engine.Env = []string{fmt.Sprint("GOMEMLIMIT=", memoryLimit*9/10)}
	s.bystander.Put("Widget/bystander", s.labelled("spec: {message: hello}"))
	s.launch()
	s.bystander.Await("ConfigMap/bystander", "data: {message: hello}")
	s.configMaps = s.bystander.observe("ConfigMap")
	return s
}

// labelled adds to the fields of a Widget the label that bystanderRule selects.
func (s *strain) labelled(fields string) string {
	return fmt.Sprintf("metadata: {labels: {lab: %s}}\n%s", s.Namespace, fields)
}

// launch starts the engine under RLIMIT_DATA, which needs no privileges, unlike a cgroup. The kernel refuses
// writable memory beyond it, whether resident or not, and the engine then dies as it would in its container.
func (s *strain) launch() {
	s.b.Helper()
	s.engine.Launch()
	limit := &unix.Rlimit{Cur: memoryLimit, Max: memoryLimit}
	s.Must(unix.Prlimit(s.engine.Process().PID(), unix.RLIMIT_DATA, limit, nil))
	s.awaitRunning(s.engine, 1)
}

func (s *strain) restart() {
	s.b.Helper()
	s.engine.Kill()
	s.launch()
}

// until edits the bystander until a condition is true.
func (s *strain) until(done func() bool) {
	s.b.Helper()
	for began, finished := time.Now(), false; !finished; time.Sleep(100 * time.Millisecond) {
		if !s.engine.Running() || time.Since(began) > 3*standstill {
			s.b.Fatal("the engine has died, or does not finish")
		}
		finished = done()
		s.latencies.add(s.configMaps.timeEdit(s.bystander.editing("Widget/bystander")))
		s.peakMiB = max(s.peakMiB, s.usage(s.engine.Process()).peakMiB)
	}
}

// during edits the bystander while some work runs.
func (s *strain) during(work func() error) {
	s.b.Helper()
	result := make(chan error, 1)
	go func() { result <- work() }()
	s.until(func() bool { return len(result) > 0 })
	s.Must(<-result)
}

// lasting edits the bystander for a time.
func (s *strain) lasting(period time.Duration) {
	s.b.Helper()
	end := time.Now().Add(period)
	s.until(func() bool { return time.Now().After(end) })
}

// counts returns a condition that is true once a metric has reached a count.
func (s *strain) counts(count int, metric string, labels ...string) func() bool {
	return func() bool { return s.engine.Metrics().Sum(metric, labels...) >= float64(count) }
}

// report adds the rows that every part has.
func (s *strain) report(rows section, maxMiB float64) {
	rows.atMost("peak memory", "MiB", samples{s.peakMiB}, maxMiB)
	rows.noting("of %d edits", len(s.latencies)).atMost("another namespace, worst", "ms", s.latencies.worst(), 1000)
}

func hugeRendering(l lab) {
	const parents = 4
	s := underStrain(l, `
  - name: copies
    forEach: object.spec.items
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "c${item}"}, data: {text: "${item}: ${object.spec.text}"}}
`)
	items := make([]string, 5000)
	for i := range items {
		items[i] = nameOf(i)
	}
	spec := fmt.Sprintf("spec: {items: [%s], text: %s}", strings.Join(items, ","), strings.Repeat("x", 300_000))
	for i := range parents {
		l.Put("Widget/"+nameOf(i), s.labelled(spec))
	}
	s.until(s.counts(parents, passesTotal, "result=Failed"))
	s.restart()
	s.until(s.counts(parents, passesTotal, "result=Failed"))
	s.report(results.section("%d parents render 1.5 GB each, and a restart", parents), memoryLimit>>20)
}

func largeMirror(l lab) {
	count, admin := size(500), l.admin()
	l.each(count, func(i int) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "copy-" + nameOf(i)}}
		_, err := admin.typed.CoreV1().Namespaces().Create(l.Context(), namespace, metav1.CreateOptions{})
		return err
	})
	example := l.ReadFile("examples/secret-mirror/rule.yaml")
	s := underStrain(l, "", example)
	const reflector = "reflector.v1.k8s.emberstack.com/reflection-"
	source := metav1.ObjectMeta{
		Namespace: l.NewNamespace("source", `example.com/mirror-source: "true"`),
		Name:      "large",
		Annotations: map[string]string{
			reflector + "allowed": "true", reflector + "auto-enabled": "true", reflector + "auto-namespaces": "copy-.*",
		},
	}
	l.Must(admin.createSecret(source, slices.Repeat([]byte("0123456789"), 50_000)))
	s.until(s.counts(count, "windvane_writes_total", "rule=secret-mirror"))
	s.restart()
	s.until(func() bool {
		metrics := s.engine.Metrics()
		return metrics.Sum(passesTotal, "rule=secret-mirror", "result=Reconciled") > 0 &&
			metrics.Sum("windvane_queue_depth") == 0
	})
	writes := len(l.Requests().Writes().Named("large"))
	// This edit changes every copy and may replace it, so its check reads them all, and holds it.
	s.engine.WriteRule(strings.Replace(example, "type: ${object.type}", "immutable: true", 1))
	s.until(func() bool { return count <= 25 || s.counts(1, "windvane_rule_state", "state=Held")() })
	rows := results.section("Mirror 500 kB to %d namespaces, restart, check an edit", count)
	s.report(rows, 689/4)
	rows.atMost("writes", "", samples{float64(writes)}, float64(count))
}

func hookBacklog(l lab) {
	edits, endpoint := size(567), l.NewEndpoint()
	endpoint.Answer(http.StatusServiceUnavailable, "")
	s := underStrain(l, "", harness.Rule("hook", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: large}
hooks:
  modified:
    - name: tell
      http: {method: POST, url: `+endpoint.URL+`, json: "${object.data}"}
`))
	configMaps := l.admin().typed.CoreV1().ConfigMaps(l.Namespace)
	version := func(i int) *corev1.ConfigMap {
		data := map[string]string{"text": nameOf(i) + strings.Repeat("x", 900_000)}
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Data: data}
	}
	s.during(func() error {
		_, err := configMaps.Create(l.Context(), version(0), metav1.CreateOptions{})
		for i := 1; i <= edits && err == nil; i++ {
			_, err = configMaps.Update(l.Context(), version(i), metav1.UpdateOptions{})
		}
		return err
	})
	s.report(results.section("%d hooks of 900 kB wait for an endpoint", edits), memoryLimit>>20)
}

func requestLoop(l lab) {
	endpoint := l.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"next": %t}`, r.URL.Path != "/true")
	})
	s := underStrain(l, `
  - name: page
    when: object.spec.pages != nil
    http: {method: GET, url: "`+endpoint.URL+`/${actions.page ?? false}", save: response.json.next}
`)
	l.Put("Widget/loop", s.labelled("spec: {pages: true}"))
	s.lasting(5 * time.Second)
	rows := results.section("A GET reads its own save")
	s.report(rows, memoryLimit>>20)
	rows.atMost("requests in 5 s", "", samples{float64(len(endpoint.Calls()))}, 100)
}

func deletedParent(l lab) {
	items := size(100_000)
	s := underStrain(l, `
  - name: refused
    forEach: 1..(object.spec.items ?? 0)
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "Invalid-${item}"}, data: {item: "${item}"}}
`)
	isInvalid := func(r controlplane.Request) bool { return r.Code == http.StatusUnprocessableEntity }
	refused := func() int { return len(l.Requests().Writes().Resource("configmaps").Where(isInvalid)) }
	l.Put("Widget/refused", s.labelled(fmt.Sprintf("spec: {items: %d}", items)))
	s.until(func() bool { return refused() > items/200 })
	l.Delete("Widget/refused")
	before := refused()
	s.lasting(2 * time.Second)
	rows := results.section("A parent with %d refused items is deleted", items)
	s.report(rows, memoryLimit>>20)
	rows.atMost("later writes", "", samples{float64(refused() - before)}, 100)
}

func refusedEvents(l lab) {
	count := size(100)
	l.UseProxy().Inject(harness.On(http.MethodPost, "/events", harness.Refuse(http.StatusTooManyRequests)))
	s := underStrain(l, `
  - name: broken
    when: object.spec.broken != nil
    log: ${int(object.spec.broken)}
`)
	for i := range count {
		l.Put("Widget/"+nameOf(i), s.labelled("spec: {broken: text}"))
	}
	s.until(s.counts(count, passesTotal, "result=Failed"))
	rows := results.section("%d objects fail, and Events get 429", count)
	s.report(rows, memoryLimit>>20)
	rows.atMost("the same namespace", "ms", samples{1000 * seconds(func() {
		l.Put("Widget/healthy", s.labelled("spec: {message: hello}"))
		l.Await("ConfigMap/healthy", "data: {message: hello}")
	})}, 1000)
}

func slowTrigger(l lab) {
	edits := size(50)
	s := underStrain(l, "", harness.Rule("slow", `
watch:
  apiVersion: test.example/v1
  kind: Widget
  selector: slow
  triggers:
    modified: "any(1..object.spec.size, any(1..object.spec.size, # < 0))"
actions: [{name: say, log: hello}]
`))
	l.Put("Widget/"+nameOf(0), "metadata: {labels: {slow: 'yes'}}\nspec: {size: 600}")
	admin := l.admin()
	s.during(func() error {
		return l.spread(edits, func(i int) error { return admin.patchWidget(0, fmt.Sprintf(`{"spec":{"size":%d}}`, 601+i)) })
	})
	s.lasting(2 * time.Second)
	s.report(results.section("%d events meet another rule's slow trigger", edits), memoryLimit>>20)
}

// failingList starts an engine whose lists of Gadgets fail, and returns the function that reports on it.
func failingList(l lab) (report func(*testing.B)) {
	var lists atomic.Int64
	l.UseProxy().Inject(func(r *http.Request) harness.Fault {
		if path.Base(r.URL.Path) != "gadgets" {
			return nil
		}
		lists.Add(1)
		return harness.Refuse(http.StatusInternalServerError)
	})
	s := underStrain(l, "", harness.Rule("unlisted", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
actions: [{name: say, log: hello}]
`))
	period := time.Duration(float64(time.Minute) * min(*scale, 1))
	counted := make(chan int64, 1)
	time.AfterFunc(period, func() { counted <- lists.Load() })
	return func(b *testing.B) {
		s.lab, s.bystander, s.configMaps.lab = l.in(b), s.bystander.in(b), s.bystander.in(b)
		s.until(func() bool { return len(counted) > 0 })
		rows := results.section("A list keeps failing")
		s.report(rows, memoryLimit>>20)
		rows.atMost(fmt.Sprintf("tries in the first %.0f s", period.Seconds()), "", samples{float64(<-counted)}, 15)
	}
}
